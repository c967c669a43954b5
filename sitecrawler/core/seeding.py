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
from sitecrawler.ledger.notes import FAILED_START
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import PENDING, Entry, Outcome, total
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
            if not (known := await self._ledger.get(start.id)):
                self._starts.append(start)
            elif can_be_requeued(known) and (has_nothing or notes.get(FAILED_START + start.id)):
                await self._frontier.requeue([replace(start, outcome=known.outcome, counted=True)])
        self._list = None if notes.get("url list") else self._arguments.url_list

    async def run(self) -> None:
        await self._discovery.submit(self._starts)
        if listed := self._list:
            lines = iter(listed)
            while batch := list(islice(lines, _BATCH)):
                await self._discovery.submit_list(map(self._entry_for, batch))
                await asyncio.sleep(0)
            origins = list(listed.origins) if len(listed.origins) <= _MOST_NOTED else None
            await self._ledger.note("url list", {"warning": listed.warning, "origins": origins})
        for work in self.further:
            await work()
        self._starts, self._list, self.further = [], None, []

    def id_for(self, line: Line) -> str:
        """Return the id of a line's record. If no links are followed, each spelling has its own."""
        if line.is_bad:
            return digest(f"line {line.number}")
        url = self._arguments.credentials.tokens.hidden(line.text)
        return url_id(url) if self._arguments.follow else spelling_id(url)

    def _entry_for(self, line: Line) -> Entry:
        if line.is_bad:
            entry = Entry(self.id_for(line), line.text, facts={"line": line.number})
            entry.facts["detail"] = f"line {line.number} of the list"
            return refused(entry, Reason.INVALID_URL)
        url = self._arguments.credentials.tokens.hidden(line.text)
        entry = Entry(self.id_for(line), url, facts={"line": line.number, "given": True})
        if not self._arguments.follow:
            entry.facts["verbatim"] = True
        if refusal := self._admission.refusal(entry):
            return refused(entry, refusal)
        if not self._arguments.follow and self._arguments.max_depth is None:
            # The sites take turns, so that a list which is sorted by site is no slower.
            self._turns[site := site_of(entry.url)] += 1
            entry.rank = self._turns[site]
        return entry
