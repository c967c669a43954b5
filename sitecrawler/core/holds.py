"""Holds a page's row back until more of the site is known, and later releases it.

A feed cannot take a row back. So a plug-in that cannot decide yet adds a `Hold` to the visit, and
the page is committed as `Undecided`, with its items and its HTML. Now and then, and when the queue
is empty, held rows are made due. Each is then leased again, but not fetched: the plug-ins decide on
it, and its items go through the pipelines as any other page's do.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, cast

from scrapy import Request
from scrapy.http import HtmlResponse

from sitecrawler.core.plugin import Plugin
from sitecrawler.core.rows import Row, outline_of, packed_links
from sitecrawler.items import with_variant
from sitecrawler.ledger import plain, results
from sitecrawler.ledger.claims import claim_content
from sitecrawler.ledger.compression import pack_html, unpack_html
from sitecrawler.ledger.packing import pack_held, pack_items, unpack_items
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import UNDECIDED, Content, Entry, Facts
from sitecrawler.page.job import Extraction

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl
    from sitecrawler.core.visit import Visit

STILL_HELD = results.Undecided(Reason.UNDECIDED, UNDECIDED)


class Hold(Enum):
    """Why a row has to wait."""

    DOUBT = auto()  # the page may yet be left out of the feed
    ORDER = auto()  # another page may have to go first
    REFETCH = auto()  # the page may be fetched again, and then give more
    CONTENT = auto()  # more of the site may show that some of its content is boilerplate


@dataclass(slots=True)
class HeldRow:
    """A held page whose turn has come. A plug-in may replace its content."""

    entry: Entry
    content: Content
    parsed: Extraction | None  # if a plug-in asked for that when it made the row due


class Holds:
    """Stores the rows that have to wait, and releases them."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._frontier = crawl.frontier

    async def hold(self, visit: "Visit") -> bool:
        """Commit the page as undecided. Return False if it need not or cannot wait."""
        entry, page, output = visit.entry, visit.page, visit.output
        if not (page and visit.holds) or visit.epoch != self._frontier.epoch:
            return False
        try:
            items = plain.encode(output.items)
        except TypeError:
            return False
        # A page with no items is judged too, since a replay may find some in it.
        if not (items or (output.has_no_items and visit.holds - {Hold.ORDER, Hold.CONTENT})):
            return False
        entry.forget("certain")
        if visit.holds == {Hold.CONTENT}:
            # It claims its content now, so that a copy which comes later does not overtake it.
            own = self._crawl.arguments.scope.within_site(visit.content_hash, entry)
            if not items or await claim_content(self._crawl.ledger, own, entry) == entry.owner:
                entry.facts["certain"] = True
            elif self._crawl.has_standard_rows:
                return False  # it is a duplicate
        entry.facts |= cast(Facts, {**visit.held_facts, "held": visit.content_hash})
        if Hold.DOUBT not in visit.holds:
            entry.facts["sound"] = True
        if Hold.DOUBT not in visit.holds or not items:
            entry.facts["remark"] = visit.result.reason
        html = page.packed_html or pack_html(page.document.base, page.document.html)
        content = Content(pack_held(outline_of(page), items), packed_links(visit, page), html)
        await self._frontier.commit(entry, STILL_HELD, content)
        return True

    async def make_due_before(self, before: float) -> None:
        """Make the rows due whose pages were fetched before that time."""
        if not await self._crawl.plugins.first(Plugin.before_release, before):
            async for entries in self._crawl.ledger.in_group(UNDECIDED):
                await self.make_due(each for each in entries if each.facts["at"] < before)

    async def make_due(self, entries: Iterable[Entry]) -> None:
        await self._frontier.revise((entry, results.Retry(Reason.UNDECIDED)) for entry in entries)

    async def release(self, leased: list[Entry]) -> None:
        """Release due rows. All are loaded first, so that the pool does not decide their order."""
        rows = await asyncio.gather(*map(self._load, leased))
        await asyncio.gather(*map(self._release, rows))

    async def _load(self, entry: Entry) -> HeldRow:
        content, parsed = await self._crawl.ledger.content(entry.id) or Content(), None
        if entry.facts.pop("reparse", False) and content.html:
            parsed = await self._crawl.parser.stored(entry.url, unpack_html(content.html)[1])
        return HeldRow(entry, content, parsed)

    async def _release(self, row: HeldRow) -> None:
        entry, result = row.entry, None
        if any(row.content):  # Redis may have lost its last writes
            result = await self._crawl.plugins.first(Plugin.on_release, row) or results.Stored()
        if result is None or isinstance(result, results.Retry):
            del entry.facts["held"]
            await self._frontier.commit(entry, results.Retry(), Content())
        elif isinstance(result, results.Undecided):
            await self._frontier.commit(entry, result)
        else:
            entry.forget("sound", "certain")
            if isinstance(result, results.Stored):
                entry.facts.pop("clue", None)
                result = results.Stored(Reason(entry.facts.pop("remark", "") or result.reason))
            await self._emit(entry, result, row.content)

    async def _emit(self, entry: Entry, result: results.Result, content: Content) -> None:
        crawl, is_page = self._crawl, isinstance(result, results.Stored)
        outline, items = unpack_items(content.item, held=True)
        base, html = unpack_html(content.html)
        content = content if crawl.config.store_html else content._replace(html=b"")
        keeps_variants = crawl.arguments.keeps_variants
        if entry.facts.pop("was_variant", False) and keeps_variants:  # its row is in the feed
            variant = Reason.NONE if is_page else result.reason
            both = items, unpack_items(content.item, held=True, raw=True)[1]
            items, raw = (plain.encode(with_variant(each, variant)) for each in both)
            content = content._replace(item=pack_items(outline, items, raw))
        elif is_page or keeps_variants:
            url = entry.url
            response = HtmlResponse(url, body=html, encoding="utf-8", request=Request(url))
            row = Row(entry, result, items, response, entry.facts["held"], content)
            row.outline, row.has_no_items, row.base, row.html = outline, not items, base, html
            await crawl.rows.emit(row)
            return
        await self._frontier.commit(entry, result, content)
