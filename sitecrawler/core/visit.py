"""A lease from the downloader's answer to its commit, which it reaches whatever is raised."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.callbacks import Callbacks, Output, current
from sitecrawler.core.discovery import Discovery
from sitecrawler.core.emitter import Emission, Emitter, Publish, hash_of
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.read import Reader, Reading
from sitecrawler.core.retries import Retries
from sitecrawler.features.traps.copies import Copies
from sitecrawler.items import Page
from sitecrawler.ledger import plain, results
from sitecrawler.ledger.compression import pack_html
from sitecrawler.ledger.packing import Outline, pack_held, pack_items, pack_links
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import UNDECIDED, Content, Entry
from sitecrawler.net.failures import (
    StoppingError,
    ends_the_run,
    exception_failure,
)
from sitecrawler.net.retry import Failure
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.log import logger

_SUCCESSES = (results.Stored, results.Answered)


class Visitor:
    def __init__(
        self,
        frontier: Frontier,
        reader: Reader,
        callbacks: Callbacks,
        discovery: Discovery,
        emitter: Emitter,
        attempts: Retries,
        copies: Copies,
        publish: Publish | None,
    ) -> None:
        self._copies = copies
        self._publish = publish
        self._frontier = frontier
        self._reader = reader
        self._callbacks = callbacks
        self._discovery = discovery
        self._emitter = emitter
        self._attempts = attempts

    async def visit(
        self, entry: Entry, request: Request, answer: Response | BaseException
    ) -> Entry | None:
        """Returns a redirect's leased target, if there is one. What it raises ends the run."""
        if isinstance(answer, CrawlError | StoppingError):
            raise answer
        epoch, output = self._frontier.epoch, Output()
        reading = await self._read(entry, request, answer)
        if reading.delivery is not None:
            current.set((entry, reading.page))
            output = await self._callbacks.run(request, reading.delivery)
        await self._submit(entry, reading, output)
        reading.discovered = ()  # or the entries of all pages under way would be in memory at once
        content_hash = ""
        if reading.page and isinstance(reading.result, results.Stored):
            with _kept_in(output):
                if reading.compare_rows:
                    reading.compare_rows(output.items)
                content_hash = hash_of(reading.page, output.items)
        if output.error:
            reading, output = self._dead(entry, output.error), Output()

        waits = reading.is_doubtful or reading.yields or "kind" in entry.facts
        if content_hash and reading.page and "claim" in entry.facts:
            waits = await self._copies.has_to_wait(entry, content_hash, waits)
        else:
            self._copies.pass_over(entry)
        if waits and epoch == self._frontier.epoch and (held := _held(reading, output)):
            entry.facts["held"] = content_hash
            if not (reading.is_doubtful and output.items):
                remark = reading.result.reason if output.items else Reason.NO_ITEM
                entry.facts |= {"sound": True, "remark": remark}
            await self._frontier.commit(entry, results.Undecided(Reason.UNDECIDED, UNDECIDED), held)
            return None

        entry.facts.pop("claim", None)
        response = reading.delivery if isinstance(reading.delivery, Response) else None
        async with self._emitter.emit(
            entry.owner, content_hash, output.items, response
        ) as emission:
            if isinstance(emission.error, CrawlError):
                raise emission.error
            if emission.error:
                reading = self._dead(entry, emission.error, " in a pipeline")
                await self._frontier.commit(entry, reading.result)
                return None
            is_row = isinstance(reading.result, results.Stored) and _is_kept(output, emission)
            if self._publish and reading.page and is_row:
                document = reading.page.document
                await self._publish(entry, document.base, document.html, emission.items)
            if epoch != self._frontier.epoch and not reading.onward:
                # What it discovered may have been lost, so it is done again.
                await self._frontier.commit(entry, results.Retry())
            else:
                result = _after_the_spider(entry, reading, output, emission)
                content = _content(entry, reading, result, emission)
                emission.is_accepted = await self._frontier.commit(entry, result, content)
        is_lost = reading.onward is entry and not emission.is_accepted
        return None if is_lost else reading.onward

    async def abandon(self, entry: Entry, failure: Failure) -> None:
        """End a lease whose request was never sent."""
        self._copies.pass_over(entry)
        await self._frontier.commit(entry, self._attempts.final(entry, failure))

    async def _read(
        self, entry: Entry, request: Request, answer: Response | BaseException
    ) -> Reading:
        try:
            if not isinstance(answer, Response):
                return await self._reader.error(entry, request, answer)
            is_handled = answer.status >= 300 and self._callbacks.handles(entry, answer.status)
            rank = self._frontier.rank + 1
            return await self._reader.response(entry, request, answer, rank, is_handled)
        except BaseException as error:
            if ends_the_run(error):
                raise
            logger.debug("Error while reading %s", entry.url, exc_info=True)
            return self._dead(entry, error)

    async def _submit(self, entry: Entry, reading: Reading, output: Output) -> None:
        """Before the commit, so that a committed URL never outlives what it led to."""
        requests = []
        if output.requests:
            with _kept_in(output):
                requests = self._discovery.prepare(output.requests, entry, reading.discovered)
        with _kept_in(output):
            await self._discovery.submit(reading.discovered, requests)

    def _dead(self, entry: Entry, error: BaseException, place: str = "") -> Reading:
        return Reading(self._attempts.final(entry, exception_failure(error, place)))


@contextmanager
def _kept_in(output: Output) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if ends_the_run(error):
            raise
        output.error = error


def _outline(page: Page) -> Outline:
    return Outline(page.entry.url, page.document.title, page.entry.depth, page.size)


def _held(reading: Reading, output: Output) -> Content | None:
    """What is kept until the verdict. None if there is nothing to wait for, or no way to."""
    page = reading.page
    with suppress(TypeError):
        # A spider may find its items only once the page is rendered.
        may_gain = (
            page and "kind" in page.entry.facts and output.was_called and not output.had_items
        )
        if page and ((items := plain.encode(output.items)) or may_gain):
            entry, document = page.entry, page.document
            html = page.packed_html or pack_html(document.base, document.html)
            held = pack_held(_outline(page), items)
            return Content(held, pack_links(entry.url, reading.links, document.references), html)
    return None


def _is_kept(output: Output, emission: Emission) -> bool:
    """A page is, unless it was refused or all its items were."""
    return bool(emission.kept) or (output.was_called and not (output.had_items or output.items))


def _after_the_spider(
    entry: Entry, reading: Reading, output: Output, emission: Emission
) -> results.Result:
    """A URL none of whose items was kept is not in the feed, and says why."""
    result = reading.result
    if emission.original and not emission.kept and isinstance(result, _SUCCESSES):
        return emission.left_out(entry)
    if emission.kept or not isinstance(result, results.Stored):
        return result
    if not _is_kept(output, emission):
        return emission.left_out(entry)
    return result if result.reason is Reason.TOO_MANY_LINKS else results.Stored(Reason.NO_ITEM)


def _content(
    entry: Entry, reading: Reading, result: results.Result, emission: Emission
) -> Content | None:
    page, items = reading.page, emission.items
    if reading.listed:  # in the place of a page's HTML, as a sitemap of plain text
        listed = pack_html(entry.url, "\n".join(reading.listed))
        return Content(links=pack_links(entry.url, []), html=listed)
    if not page and not items:
        return None
    entry.facts.pop("clue", None)
    outline, html = None, b""
    if page and isinstance(result, results.Stored):
        outline = _outline(page)
    # A duplicate reads like its original, but its anchors, scripts and head may be its own.
    if page and isinstance(result, results.Stored | results.Duplicate):
        html = page.packed_html
    links = pack_links(entry.url, reading.links, page.document.references if page else None)
    return Content(pack_items(outline, items), links, html)
