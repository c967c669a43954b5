"""Puts the start URLs and those of the user's list into the ledger, before any is fetched."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from sitecrawler.config.inputs.url_list import Line, UrlList
from sitecrawler.config.scope import Site, site_of
from sitecrawler.core.frontier import refused
from sitecrawler.ledger.lifecycle import can_be_requeued
from sitecrawler.ledger.notes import FAILED_START, map_in
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import PENDING, Entry, Outcome, total
from sitecrawler.ledger.redirect_map import MapRow, store_map
from sitecrawler.utils.url_keys import digest, spelling_id, url_id

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


_BATCH = 1000
# Beyond so many origins, `explain` does not say whether a URL that was never met is in the scope.
_MOST_NOTED = 500


class Seeding:
    """Queues the start URLs and the URLs of the user's list."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._arguments = crawl.arguments
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._admission = crawl.admission
        self._discovery = crawl.discovery
        self._starts: list[Entry] = []
        self._list: UrlList | None = None
        # Servers treat spellings differently, and a check of URLs has to see that.
        self._is_verbatim = crawl.arguments.has_map or not crawl.arguments.follow
        self._turns: Counter[Site] = Counter()
        self.waits_for_start = crawl.arguments.spider.has_own_start
        # A plug-in adds work here that queues further URLs, once the given ones are queued.
        self.further: list[Callable[[], Awaitable[None]]] = []

    @property
    def is_due(self) -> bool:
        return bool(self._starts or self._list or self.further)

    async def open(self, notes: Notes) -> None:
        """Find the start URLs that are new, and requeue any that gave no page."""
        has_nothing = not total(self._frontier.tallies, Outcome.PAGE, *PENDING)
        for url in self._arguments.start_urls:
            start = Entry(url_id(url), url, facts={"start": True})
            if self._arguments.has_map:  # it may be one of the old URLs
                start.facts["verbatim"] = True
            if not (known := await self._ledger.get(start.id)):
                self._starts.append(start)
            elif can_be_requeued(known) and (has_nothing or notes.get(FAILED_START + start.id)):
                await self._frontier.requeue([replace(start, outcome=known.outcome, counted=True)])
        listed = self._arguments.url_list
        is_queued = listed and notes.get("url list") and map_in(notes) == listed.map_mark
        self._list = None if is_queued else listed

    async def run(self) -> None:
        await self._discovery.submit(self._starts)
        if listed := self._list:
            lines = iter(listed)
            while batch := list(islice(lines, _BATCH)):
                await self._discovery.submit_list(map(self._entry_for, batch))
                await asyncio.sleep(0)
            origins = list(listed.origins) if len(listed.origins) <= _MOST_NOTED else None
            note: dict[str, object] = {"warning": listed.warning, "origins": origins}
            if mark := listed.map_mark:
                parts = await store_map(self._ledger, mark, map(self._map_row_for, listed))
                note |= {"map": mark, "parts": parts}
            await self._ledger.note("url list", note)
            await self._ledger.flush()
        for work in self.further:
            await work()
        self._starts, self._list, self.further = [], None, []

    def id_for(self, line: Line) -> str:
        """Return the id of a line's record. In a map, or with no links, each spelling has one."""
        if line.is_bad:
            return digest(f"line {line.number}")
        url = self._arguments.credentials.tokens.hidden(line.text)
        return spelling_id(url) if self._is_verbatim else url_id(url)

    def _map_row_for(self, line: Line) -> MapRow:
        hidden = self._arguments.credentials.tokens.hidden
        return self.id_for(line), hidden(line.text), hidden(line.expected)

    def _entry_for(self, line: Line) -> Entry:
        if line.is_bad:
            entry = Entry(self.id_for(line), line.text, facts={"line": line.number})
            entry.facts["detail"] = f"line {line.number} of the list"
            return refused(entry, Reason.INVALID_URL)
        url = self._arguments.credentials.tokens.hidden(line.text)
        entry = Entry(self.id_for(line), url, facts={"line": line.number, "given": True})
        if self._is_verbatim:
            entry.facts["verbatim"] = True
        if refusal := self._admission.refusal(entry):
            return refused(entry, refusal)
        if not self._arguments.follow and self._arguments.max_depth is None:
            # The sites take turns, so that a list which is sorted by site is no slower.
            self._turns[site := site_of(entry.url)] += 1
            entry.rank = self._turns[site]
        return entry
