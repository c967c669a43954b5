"""`stream`, which yields a crawl's rows while the crawl runs in a child process.

The rows of this run come through a spool, from `features.stream`. Those of earlier runs and of
other workers are read from the ledger. Like `api`, this module imports the rest when it is used.
"""

import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, Self

from sitecrawler.api import Crawl
from sitecrawler.utils.errors import CrawlError, CrawlWarning, StateError

if TYPE_CHECKING:
    from sitecrawler.cli.child import Child
    from sitecrawler.cli.job import Job
    from sitecrawler.spiders.site import SiteSpider

_Row = dict[str, Any]
_POLL_SECONDS = 0.02
# A row is the same row if only these have changed, as when a variant becomes a page.
_MAY_CHANGE = ("variant", "fetched_at")


class _Source:
    """A crawl's rows, each given once however often the crawl is stopped and resumed."""

    def __init__(self, job: "Job") -> None:
        from sitecrawler.utils.scratch import Scratch

        self.job = job
        self.name = ""  # of the crawl, once it is open
        self._given = Scratch()
        self._is_closed = False

    def rows(self) -> Generator[_Row, None, None]:
        """Run the crawl, and stop it when the generator is closed."""
        from sitecrawler.cli.child import Child

        if self._is_closed:
            return
        with closing(Child(self.job, streams=True)) as child:
            try:
                has_all = yield from self._while_running(child)
            except GeneratorExit:
                child.close_quietly()
                raise
            self.name = child.finish()
        if not has_all:
            yield from self._stored()
        self.close()
        crawl = Crawl(self.name, self.job.store)
        for warning in [crawl.verdict] * (not crawl.complete) + crawl.warnings:
            # With the name, since Python shows the same text from one line only once.
            warnings.warn(CrawlWarning(f"{self.name}: {warning}"), stacklevel=4)

    def close(self) -> None:
        self._is_closed = True
        self._given.close()

    def _while_running(self, child: "Child") -> Generator[_Row, None, bool]:
        """Yield rows until the child has ended. Return False if the ledger may have more."""
        from sitecrawler.ledger import plain

        messages = _messages_from(child)
        if not (first := next(messages, None)):
            return False
        self.name, is_resumed = self.job.full_name(first[0]), first[1]
        has_all = not is_resumed
        if is_resumed:
            with suppress(StateError):  # a network file system allows no reading until the end
                yield from self._stored()
                has_all = True
        for entry_id, items in messages:
            yield from self._new(entry_id, plain.decode(items))
        return has_all and not self.job.is_shared

    def _stored(self) -> Iterator[_Row]:
        from sitecrawler.ledger.stores import reading
        from sitecrawler.output.tables import stored_items

        with reading(self.job.store, self.name) as archive:
            keeps_variants = archive.notes().get("keeps_variants", False)
            for entry_id, _, items, _ in stored_items(archive, keeps_variants):
                yield from self._new(entry_id, items)

    def _new(self, entry_id: str, items: Iterable[Any]) -> Iterator[_Row]:
        """Yield the rows that have not been given. A URL that is retried may bring other ones."""
        from sitecrawler.output.tables import as_row
        from sitecrawler.utils.url_keys import digest

        for place, row in enumerate(map(as_row, items)):
            values = [value for name, value in row.items() if name not in _MAY_CHANGE]
            if (key := digest(ascii([entry_id, place, values]))) not in self._given:
                self._given[key] = True
                self.job.resume(self.name)
                yield row


def _messages_from(child: "Child") -> Iterator[Any]:
    from sitecrawler.utils.spool import Spool

    spool, has_ended = Spool(child.folder), False
    while not has_ended:
        has_ended = child.wait(_POLL_SECONDS)
        yield from spool.read()


class Stream:
    """The rows of a crawl, as `stream` returns them.

    The crawl starts when the first row is asked for. It stops when a loop over the stream is left,
    and is resumed if more rows are asked for.
    """

    def __init__(self, job: "Job") -> None:
        # The generator has no reference to this object, so dropping it stops the crawl at once.
        self._source = _Source(job)
        self._rows: Generator[_Row, None, None] | None = None

    @property
    def crawl(self) -> Crawl:
        """The stored crawl, with its name and its verdict."""
        if not self._source.name:
            raise CrawlError("The crawl has not started. It does when a row is asked for.")
        return Crawl(self._source.name, self._source.job.store)

    def __next__(self) -> _Row:
        return self._take()

    def __iter__(self) -> Iterator[_Row]:
        # Only the loop holds this generator, so Python closes it when the loop is left.
        try:
            yield from iter(self._take, None)
        finally:
            self._stop()

    def close(self) -> None:
        """Stop the crawl, and yield no more."""
        self._stop()
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self) -> _Row:
        self._rows = self._rows or self._source.rows()
        try:
            return next(self._rows)
        except BaseException:
            self._stop()
            raise

    def _stop(self) -> None:
        rows, self._rows = self._rows, None
        if rows:
            rows.close()


def stream(
    start_url: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    spider: "str | type[SiteSpider] | None" = None,
    **arguments: Any,
) -> Stream:
    """Crawl a site as `crawl` does, and yield each row once it is stored.

    A resumed crawl's stored rows come first. Leaving the loop stops the crawl. A failure raises
    `CrawlError`, and a crawl that ends incomplete gives a `CrawlWarning`.
    """
    from sitecrawler.cli.job import Job

    return Stream(Job(spider, {"start_url": start_url, **arguments}, settings or {}))
