"""Lowers the depths of the URLs to which a correction has opened a shorter way."""

import heapq

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.corrections.records import Rewriter
from sitecrawler.ledger import plain
from sitecrawler.ledger.packing import pack_held, pack_items, unpack_items, unpack_links
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import READ, Entry, Outcome, Purpose


class Depths:
    """Walks the stored links breadth first. With `rewrites_rows`, rows get the new depths too."""

    def __init__(self, crawl: SiteCrawl, rewrites_rows: bool) -> None:
        self._ledger = crawl.ledger
        self._rewrites_rows = rewrites_rows and crawl.has_standard_rows
        self._rewriter = Rewriter(crawl)
        self._depths: dict[str, int] = {}

    async def lower(self) -> None:
        due: list[tuple[int, str, str]] = []  # each with its depth first and its referrer last
        async for entries in self._ledger.entries():
            for entry in entries:
                if entry.purpose is Purpose.PAGE and entry.reason is not Reason.OFF_SITE:
                    is_given = entry.is_start or "line" in entry.facts
                    self._depths[entry.id] = depth = 0 if is_given else entry.depth
                    if is_given or entry.outcome in READ or entry.outcome is Outcome.REDIRECT:
                        due.append((depth, entry.id, "" if is_given else entry.referrer))
        heapq.heapify(due)
        while due:
            depth, entry_id, referrer = heapq.heappop(due)
            if len(due) % 100 == 0:
                await self._ledger.flush()
            if depth == self._depths[entry_id] and (found := await self._ledger.get(entry_id)):
                for way in await self._visit(found, depth, referrer):
                    if way[0] < self._depths.get(way[1], 0):
                        self._depths[way[1]] = way[0]
                        heapq.heappush(due, way)

    async def _visit(self, entry: Entry, depth: int, referrer: str) -> list[tuple[int, str, str]]:
        """Give a record its depth, and return the ways that lead on from it."""
        if depth < entry.depth:
            entry.depth, entry.referrer = depth, referrer
            await self._save(entry)
        if entry.outcome is Outcome.REDIRECT:
            return [(depth, entry.facts["target"], referrer)]
        content = await self._ledger.content(entry.id) if entry.outcome in READ else None
        links = unpack_links(content.links)[1] if content else []
        return [(depth + 1, link.id, entry.url) for link in links]

    async def _save(self, entry: Entry) -> None:
        has_row = self._rewrites_rows and entry.outcome in READ - {Outcome.DUPLICATE}
        if has_row and (content := await self._ledger.content(entry.id)):
            is_held = entry.outcome is not Outcome.PAGE
            outline, items = unpack_items(content.item, is_held)
            if outline:
                way = {"depth": entry.depth, "referrer": entry.referrer}
                both = items, unpack_items(content.item, is_held, raw=True)[1]
                items, raw = (plain.encode([item | way for item in each]) for each in both)
                pack = pack_held if is_held else pack_items
                item = pack(outline._replace(depth=entry.depth), items, raw)
                await self._ledger.replace(entry, content._replace(item=item))
                return
        await self._rewriter.save(entry)
