"""A URL's way from the downloader's response to its commit, which it reaches whatever is raised."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.callbacks import Callbacks, Output, current
from sitecrawler.core.emitter import hash_of
from sitecrawler.core.holds import Hold
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.reader import Reader
from sitecrawler.core.rows import content_of
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason, Trait
from sitecrawler.ledger.records import Content, Entry, Link
from sitecrawler.net.failures import RedirectedError, ends_the_run, exception_failure
from sitecrawler.page.summary import ResponseSummary
from sitecrawler.utils.log import logger

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


@dataclass(slots=True)
class Visit:
    """What is known of one leased URL on its way. Each step and each plug-in adds to it."""

    entry: Entry
    request: Request
    download: Response | BaseException  # a plug-in may replace the response
    epoch: int  # the ledger's, when the visit began
    # It takes effect only when the frontier commits it.
    result: results.Result = field(default_factory=results.Leased)
    has_failed: bool = False  # the URL gave nothing, and will not be tried again
    onward: Entry | None = None  # a redirect's target, which is leased and fetched next

    is_page: bool = False  # the response is an HTML page for the spider's `parse`
    is_error: bool = False  # its status is not 2xx, and the spider has not asked for it
    page: Page | None = None
    summary: ResponseSummary | None = None  # of the page, once a plug-in has made it
    links: Sequence[Link] = ()
    has_all_links: bool = True
    refusals: Mapping[str, Reason] = field(default_factory=dict)  # of its links, by URL
    new_links: Sequence[Link] = ()  # those that the ledger has not heard of lately
    linked: list[Entry] = field(default_factory=list)  # the entries of the new links
    discovered: Iterable[Entry] = ()  # any other URLs to queue

    # It goes to the request's callback or, if it is an exception, to its errback.
    delivery: Response | BaseException | None = None
    output: Output = field(default_factory=Output)
    content_hash: str = ""  # of the page with its items
    content: Content | None = None  # what is stored of a response that is not a page

    holds: set[Hold] = field(default_factory=set)  # why its row has to wait
    held_facts: dict[str, Any] = field(default_factory=dict)  # stored only if the row does wait

    @property
    def response(self) -> Response:
        assert isinstance(self.download, Response)
        return self.download

    @property
    def redirect(self) -> RedirectedError:
        assert isinstance(self.download, RedirectedError)
        return self.download

    def remark(self, reason: Reason) -> None:
        """Give a page's result a reason, unless it has a more important one."""
        if reason and self.result.reason in (Reason.NONE, Reason.WRONG_LENGTH):
            self.result = replace(self.result, reason=reason)


class Visitor:
    """Takes each visit through its steps."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._callbacks = Callbacks(crawl.crawler)
        self._reader = Reader(crawl, self._callbacks)

    async def visit(self, visit: Visit) -> None:
        """Take a URL from its response to its commit. The first step that returns a result wins."""
        crawl, reader, plugins = self._crawl, self._reader, self._crawl.plugins
        with self._dead_letter_on_error(visit):
            result = (
                await reader.check_download(visit)
                or await plugins.first(Plugin.on_response, visit)
                or await reader.check_status(visit)
                or await reader.parse(visit)
                or await reader.judge_page(visit)
                or await reader.admit_links(visit)
            )
            await reader.retry_or_accept(visit, result)
            await plugins.run(Plugin.on_links, visit)
        await self._call_spider(visit)
        await self._enqueue_links(visit)
        await self._review_items(visit)
        if not await crawl.holds.hold(visit):
            await crawl.rows.emit_visit(visit)

    async def _call_spider(self, visit: Visit) -> None:
        if visit.delivery is not None:
            current.set((visit.entry, visit.page))
            visit.output = await self._callbacks.run(visit.request, visit.delivery)

    async def _enqueue_links(self, visit: Visit) -> None:
        """Queue before the commit, so that a committed URL never outlives what it led to."""
        discovery, output, requests = self._crawl.discovery, visit.output, []
        if output.requests:
            with _error_kept_in(output):
                requests = discovery.prepare(output.requests, visit.entry, visit.linked)
        with _error_kept_in(output):
            await discovery.submit(chain(visit.linked, visit.discovered), requests)
        # Otherwise the entries of all pages under way would be in memory at once.
        visit.linked, visit.discovered = [], ()

    async def _review_items(self, visit: Visit) -> None:
        output = visit.output
        if visit.page and isinstance(visit.result, results.Stored):
            with _error_kept_in(output):
                visit.content_hash = hash_of(visit.page, output.items)
            if output.has_no_items and Trait.GAP not in visit.result.reason.traits:
                visit.result = results.Stored(Reason.NO_ITEM)
        if output.error:
            content = content_of(visit, visit.page) if visit.page else None  # for a replay
            self._make_dead_letter(visit, output.error)
            visit.content = content
        with self._dead_letter_on_error(visit):
            await self._crawl.plugins.run(Plugin.on_items, visit)
            await self._crawl.plugins.run(Plugin.before_hold, visit)
        if visit.entry.id in self._crawl.order:  # no plug-in has had it wait for its turn
            self._crawl.order.ended(visit.entry.id)

    @contextmanager
    def _dead_letter_on_error(self, visit: Visit) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if ends_the_run(error):
                raise
            logger.debug("Error while reading %s", visit.entry.url, exc_info=True)
            self._make_dead_letter(visit, error)

    def _make_dead_letter(self, visit: Visit, error: BaseException) -> None:
        visit.result = self._crawl.retries.final(visit.entry, exception_failure(error))
        visit.page = visit.delivery = visit.content = None
        if visit.onward is visit.entry:  # any other target has a lease of its own, and goes on
            visit.onward = None
        visit.links, visit.linked, visit.discovered = (), [], ()
        visit.output = Output()


@contextmanager
def _error_kept_in(output: Output) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if ends_the_run(error):
            raise
        output.error = error
