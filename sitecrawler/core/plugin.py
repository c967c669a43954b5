"""The hooks at which a feature takes part in a crawl, and the object that calls them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from inspect import isfunction
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.items import Page
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import Entry
from sitecrawler.ledger.results import Result
from sitecrawler.net.retry import Failure
from sitecrawler.output.counts import Counts
from sitecrawler.page.job import PageTask

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl
    from sitecrawler.core.holds import HeldRow
    from sitecrawler.core.rows import Row
    from sitecrawler.core.visit import Visit

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Plugin:
    """A feature's part in one run. It overrides only the hooks that it needs.

    Plug-ins are called in the order of `features.ORDER`. Where a hook returns a value, the first
    plug-in that returns one decides, and the later ones are not called.
    """

    # The run.

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        """Raise `RefusedError` if the run cannot work. The ledger is not open yet."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self.crawl = crawl

    async def before_open(self, notes: Notes) -> None:
        """Raise `RefusedError` if the stored crawl cannot be resumed. Write nothing."""

    async def open(self, notes: Notes) -> None:
        """Take up the state that earlier runs left in their notes."""

    async def on_correction(self, gone: Container[str], back: Iterable[str]) -> None:
        """See the ids of the pages that are set aside, and of the originals that have returned."""

    async def sync(self) -> None:
        """Exchange state with the ledger. This is called a few times a second, and at the end."""

    async def close(self) -> None:
        """Note what the verdict and the reports need, once the run has ended."""

    def progress(self, counts: Counts) -> Mapping[str, int]:
        """Return figures for the progress display."""
        return {}

    def progress_lines(self) -> Iterable[str]:
        """Return short lines to show below those figures. This is called several times a second."""
        return ()

    def summary(self) -> Iterable[str]:
        """Return lines for the closing summary, about the files that this run wrote."""
        return ()

    # The queue.

    async def before_lease(self) -> bool:
        """Return True to take no new lease for now. This is asked again several times a second."""
        return False

    async def on_lease(self, entry: Entry, under_way: Sequence[Entry]) -> Result | None:
        """Skip or defer a URL whose turn has come, before it counts against the cap."""
        return None

    async def before_fetch(self, entry: Entry) -> bool:
        """Return True to take a lease over. The plug-in then commits it, and nothing is sent."""
        return False

    async def review(self) -> None:
        """Reconsider earlier decisions. This is called now and then, and on an empty queue."""

    async def on_idle(self, final: bool) -> bool:
        """Return True after queueing more work. `final` is set once no row is held any more."""
        return False

    # A visit.

    async def on_redirect(self, visit: "Visit", target: Entry) -> Result | None:
        """See a redirect before it is followed, or return a result in its place."""
        return None

    async def on_response(self, visit: "Visit") -> Result | Failure | None:
        """See or replace any other response, before its status is looked at."""
        return None

    async def on_file(self, visit: "Visit") -> Result | Failure | None:
        """Read a successful response that is not a page of the site."""
        return None

    def page_tasks(self) -> Mapping[str, PageTask]:
        """Return functions to run on the next page's tree in the process pool, by result name."""
        return {}

    async def on_parse(self, visit: "Visit", page: Page) -> Page | None:
        """Return another version of the page to go on with."""
        return None

    async def on_page(self, visit: "Visit", page: Page) -> Result | None:
        """Judge a parsed page, before its links are admitted."""
        return None

    async def on_links(self, visit: "Visit") -> None:
        """Change or add to the URLs that any visit is about to queue, or hold its row."""

    async def on_items(self, visit: "Visit") -> None:
        """See what the spider's callback yielded, or hold the row."""

    async def before_hold(self, visit: "Visit") -> None:
        """Hold the row for a reason that has no bearing on any verdict, and so comes last."""

    async def on_row(self, row: "Row", items: Sequence[Any]) -> None:
        """See a page that the pipelines have kept, just before its commit."""

    async def on_stored(self, entry: Entry, items: Sequence[Any]) -> None:
        """See the items of any response, as plain data, just after their commit."""

    def on_failure(self, entry: Entry, failure: Failure) -> None:
        """See a failure after which the URL is not tried again."""

    async def on_dead_end(self, entry: Entry, target: Entry | None) -> None:
        """See a URL that gave no page of its own. `target` is where it is followed to, if so."""

    # Held rows.

    async def before_release(self, before: float) -> bool:
        """Return True to choose, in the core's place, among the rows held since before then."""
        return False

    async def on_release(self, row: "HeldRow") -> Result | None:
        """Decide what becomes of a held row. By default it is stored as a page."""
        return None


class Plugins:
    """The plug-ins of a run, in order. Each hook is called only on those that override it."""

    def __init__(self) -> None:
        self._by_name: dict[str, Plugin] = {}
        self._methods: defaultdict[str, list[Callable[..., Any]]] = defaultdict(list)

    def add(self, name: str, plugin: Plugin) -> None:
        self._by_name[name] = plugin
        for hook, default in vars(Plugin).items():
            if isfunction(default) and getattr(type(plugin), hook) is not default:
                self._methods[hook].append(getattr(plugin, hook))

    def get(self, name: str) -> Any:
        """Return the plug-in of the named feature, or None if that is off."""
        return self._by_name.get(name)

    def collect(
        self, hook: Callable[Concatenate[Plugin, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> list[_T]:
        """Call a plain hook on every plug-in, and return their results."""
        return [method(*args, **kwargs) for method in self._methods[hook.__name__]]

    async def first(
        self,
        hook: Callable[Concatenate[Plugin, _P], Awaitable[_T]],
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> _T | None:
        """Await a hook on each plug-in in turn, until one returns a true value."""
        for method in self._methods[hook.__name__]:
            result: _T = await method(*args, **kwargs)
            if result:
                return result
        return None

    async def run(
        self,
        hook: Callable[Concatenate[Plugin, _P], Awaitable[None]],
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> None:
        """Await a hook on every plug-in in turn."""
        for method in self._methods[hook.__name__]:
            await method(*args, **kwargs)
