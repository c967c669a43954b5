"""Emit, second half: an answer's items in the item pipelines.

Each item waits at `StorePipeline` until all have come that far and their URL is committed. So the
later pipelines and the feed only ever see what the ledger has.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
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

# Takes a page that is about to be a row: its record, base URL, HTML and items.
Publish = Callable[[Entry, str, str, Sequence[Any]], Awaitable[None]]


@dataclass(slots=True)
class Emission:
    """The items of one answer."""

    owner: str  # the id of the page that they are from, or that their request is from
    content_hash: str  # for items that have none
    slots: asyncio.Semaphore
    claims: bool = True  # a variant's do not, or a page could be left out as its duplicate
    kept: dict[int, Any] = field(default_factory=dict)  # as plain data, by their place
    original: str = ""  # the id of the page that a dropped item repeats
    error: BaseException | None = None
    is_accepted: bool = False
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def items(self) -> list[Any]:
        """Those that were kept, in the spider's order."""
        return [item for _, item in sorted(self.kept.items())]

    def left_out(self, entry: Entry) -> results.Result:
        """Why none of the items reached the store."""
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
    """That of the item in the pipelines, unless it comes from no answer or is already stored."""
    ticket = _ticket.get()
    return ticket if ticket and not ticket.ended.done() else None


def hash_of(page: Page, items: Sequence[Any]) -> str:
    """Pages that look alike may differ in what a spider reads, such as JSON in a script."""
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
    # What the page shows is its own even if the URL has it too, and so may a mere number be.
    url, document = page.entry.url, page.document
    if value not in url:
        return value.replace(url, "")
    is_shown = value in (document.title, *document.blocks, *document.links.values())
    return value.replace(url, "") if is_shown or value.isdigit() else ""


class Emitter:
    def __init__(self, crawler: Crawler, concurrent_items: int, keeps_variants: bool) -> None:
        self._keeps_variants = keeps_variants
        self._crawler = crawler
        self._concurrent_items = concurrent_items
        crawler.signals.connect(self._item_failed, signals.item_error)

    @asynccontextmanager
    async def emit(
        self,
        owner: str,
        content_hash: str,
        items: Sequence[Any],
        response: Response | None,
        variant: Reason = Reason.NONE,
    ) -> AsyncIterator[Emission]:
        """Enters when no item is short of the store. If the block accepts them, they go on."""
        items = with_variant(items, variant) if self._keeps_variants else items
        slots = asyncio.Semaphore(self._concurrent_items)
        emission = Emission(owner, content_hash, slots, claims=not variant)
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
