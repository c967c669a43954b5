"""Runs a row's items through the item pipelines.

Each item waits at `StorePipeline`, which follows the user's pipelines, until all have come that far
and their URL is committed. So the feed only ever sees what the ledger has.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import xxhash
from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.http import Response
from twisted.python.failure import Failure

from sitecrawler.items import Page, with_variant
from sitecrawler.ledger import plain, results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.net.failures import is_interruption
from sitecrawler.utils.log import logger


@dataclass(slots=True)
class Emission:
    """The items of one response, on their way through the pipelines."""

    entry: Entry  # of the response
    content_hash: str  # for items that have none
    slots: asyncio.Semaphore
    # A variant's items claim no hash, or a page could be left out as the variant's duplicate.
    claims: bool = True
    raw: Sequence[Any] = ()  # all of them as plain data, from before the pipelines, if asked for
    new: dict[int, Any] = field(default_factory=dict)  # those that passed deduplication
    kept: dict[int, Any] = field(default_factory=dict)  # as plain data, by their place
    original: str = ""  # the id of the page that a dropped item repeats
    error: BaseException | None = None
    is_accepted: bool = False
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def items(self) -> list[Any]:
        """The items that were kept, in the spider's order."""
        return [item for _, item in sorted(self.kept.items())]

    def left_out(self, entry: Entry) -> results.Result:
        """Return the result for a URL none of whose items reached the store."""
        if self.original:
            entry.facts.update({"original": self.original, "similarity": 1.0})
            return results.Duplicate(Reason.DUPLICATE_CONTENT)
        entry.penalty = 0  # it has had its turn
        return results.Skipped(Reason.DROPPED)


@dataclass(slots=True)
class Ticket:
    """One item's way to the store. A pipeline may replace the item, but not its task."""

    emission: Emission
    place: int
    ended: asyncio.Future[None]

    def end(self) -> None:
        if not self.ended.done():
            self.ended.set_result(None)

    async def store(self, item: Any) -> None:
        emission = self.emission
        emission.kept[self.place] = plain.encode(item, str)
        self.end()
        emission.slots.release()
        try:
            await emission.decided.wait()
        finally:
            await emission.slots.acquire()
        if not emission.is_accepted:
            raise DropItem("Its page was not committed by this worker", log_level="DEBUG")


_ticket: ContextVar[Ticket | None] = ContextVar("ticket", default=None)


def current_ticket() -> Ticket | None:
    """Return the ticket of the item in this task, unless it has none or is already stored."""
    ticket = _ticket.get()
    return ticket if ticket and not ticket.ended.done() else None


def hash_of(page: Page, items: Sequence[Any]) -> str:
    """Hash a page with its items, since look-alike pages may differ in what a spider reads."""
    adapters = map(ItemAdapter, items)
    unhashed = [dict(each) for each in adapters if not each.get("content_hash")]
    if not unhashed:
        return page.document.content_hash
    values = _without_url(plain.encode(unhashed, str), page)
    return xxhash.xxh3_128_hexdigest(ascii([page.document.content_hash, values]).encode())


def _without_url(value: Any, page: Page) -> Any:
    if isinstance(value, dict):
        return {key: _without_url(each, page) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_url(each, page) for each in value]
    if not isinstance(value, str):
        return value
    # A value that the URL has too is still the page's own if the page shows it, or it is a number.
    url, document = page.entry.url, page.document
    if value not in url:
        return value.replace(url, "")
    is_shown = value in (document.title, *document.blocks, *document.links.values())
    return value.replace(url, "") if is_shown or value.isdigit() else ""


class Emitter:
    """Starts each item in the pipelines, and lets it pass the store once its URL is committed."""

    def __init__(self, crawler: Crawler, concurrent_items: int, keeps_variants: bool) -> None:
        self._keeps_variants = keeps_variants
        self._crawler = crawler
        self._concurrent_items = concurrent_items
        crawler.signals.connect(self._item_failed, signals.item_error)

    @asynccontextmanager
    async def emit(
        self,
        entry: Entry,
        content_hash: str,
        items: Sequence[Any],
        response: Response | None,
        variant: Reason = Reason.NONE,
        keeps_raw: bool = False,
    ) -> AsyncIterator[Emission]:
        """Enter once each item has reached the store or was dropped. The block may accept them."""
        items = with_variant(items, variant) if self._keeps_variants else items
        slots = asyncio.Semaphore(self._concurrent_items)
        emission = Emission(entry, content_hash, slots, claims=not variant)
        if keeps_raw:
            with suppress(Exception):  # the store reports such an item, unless a pipeline mends it
                emission.raw = plain.encode(list(items), str)
        loop = asyncio.get_running_loop()
        tickets = [Ticket(emission, place, loop.create_future()) for place in range(len(items))]
        tasks = [
            loop.create_task(self._process(ticket, item, response))
            for ticket, item in zip(tickets, items, strict=True)
        ]
        try:
            for ticket in tickets:
                await ticket.ended
            yield emission
        finally:
            emission.decided.set()
            for task in tasks:
                await task

    async def _process(self, ticket: Ticket, item: Any, response: Response | None) -> None:
        _ticket.set(ticket)
        try:
            async with ticket.emission.slots:
                await self._crawler.engine.scraper.start_itemproc_async(item, response=response)
        except BaseException as error:  # Scrapy catches any Exception
            if is_interruption(error):
                raise
            logger.exception("Error in an item pipeline")
            self._item_failed(Failure())  # type: ignore[no-untyped-call]
        finally:
            ticket.end()

    def _item_failed(self, failure: Failure) -> None:
        if ticket := current_ticket():
            ticket.emission.error = failure.value
