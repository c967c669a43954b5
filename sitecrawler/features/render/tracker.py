"""Joins the kinds of page to the ledger, and goes back over those that turn out to need a browser.

A feed cannot take a row back. So a page with scripts that is not rendered waits, undecided.
"""

import math
import uuid
from collections import Counter

from sitecrawler.core.frontier import Frontier
from sitecrawler.features.render.facts import facts_of
from sitecrawler.features.render.notes import (
    MISSES,
    NEEDS_BROWSER,
    RENDERS,
    UNSAMPLED,
    WRITTEN_AS_SERVED,
    Why,
)
from sitecrawler.features.render.templates import Kind, Kinds, Sample
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import UNDECIDED, Entry
from sitecrawler.utils.log import logger

_MOST_NOTED = 1000
_MOST_KINDS = 10_000


class Rendering:
    def __init__(self, frontier: Frontier, ledger: Ledger) -> None:
        self.kinds = Kinds()
        self.renders = Counter[str]()  # this run's, by `Why`
        self._frontier = frontier
        self._ledger = ledger
        self._run = uuid.uuid4().hex[:8]
        self._written: set[Kind] = set()
        self._misses: set[Reason] = set()

    def restore(self, notes: Notes) -> None:
        names = (name for name in notes if name.startswith(NEEDS_BROWSER))
        self.kinds.proven.update(Kind.read(name.removeprefix(NEEDS_BROWSER)) for name in names)

    async def count(self, why: Why) -> None:
        self.renders[why] += 1
        await self._ledger.note(RENDERS + self._run, dict(self.renders))

    async def learn(self, kind: Kind, sample: Sample) -> None:
        was_proven = kind in self.kinds.proven
        self.kinds.learn(kind, sample)
        if kind in self.kinds.proven and not was_proven:
            logger.info(
                "Rendering pages like %s (%s), as scripts add to them", sample.url, kind.family
            )
            await self._ledger.note(NEEDS_BROWSER + str(kind), sample.url)

    async def note_written(self, kind: Kind) -> None:
        """Some of its pages have gone to the feed as they were served, with the crawl under way."""
        if kind not in self._written and len(self._written) < _MOST_NOTED:
            self._written.add(kind)
            await self._ledger.note(WRITTEN_AS_SERVED + str(kind), True)

    async def note_miss(self, reason: Reason, text: str) -> None:
        if reason not in self._misses:
            self._misses.add(reason)
            await self._ledger.note(MISSES + reason, text)

    async def send_to_browser(self, before: float) -> bool:
        """Requeue the held pages that are to be rendered. Return True if all others must wait."""
        self.restore(await self._ledger.notes())
        waiting: Counter[Kind] = Counter()
        latest: dict[Kind, Entry] = {}
        sampled: set[Kind] = set()  # also by other workers, and before a resume
        sent_back = 0
        async for entries in self._ledger.in_group(UNDECIDED):
            due = []
            for entry in entries:
                if "kind" not in entry.facts:
                    continue
                kind = Kind.read(facts_of(entry)["kind"])
                if "rendered" in entry.facts:
                    if len(sampled) < _MOST_KINDS:
                        sampled.add(kind)
                    if "passed_over" in entry.facts and kind in self.kinds.proven:
                        due.append(entry)
                elif self.kinds.needs_browser(kind):
                    due.append(entry)
                elif entry.facts["at"] < before and (kind in waiting or len(waiting) < _MOST_KINDS):
                    waiting[kind] += 1
                    latest[kind] = max(latest.get(kind, entry), entry, key=lambda e: e.facts["at"])
            sent_back += await self._send_back(due, Why.KIND)
        if before < math.inf:
            for kind in waiting:
                await self.note_written(kind)
        elif sent_back or await self._send_back(
            [latest[kind] for kind in self.kinds.last_samples(waiting)], Why.SAMPLE
        ):
            return True  # they may lead to more pages, and to more such kinds
        elif left := [each for each in waiting if not (each in sampled or self.kinds.knows(each))]:
            example = latest[max(left, key=waiting.__getitem__)].url
            await self._ledger.note(UNSAMPLED, [sum(waiting[kind] for kind in left), example])
        return False

    async def _send_back(self, entries: list[Entry], why: Why) -> int:
        for entry in entries:
            facts_of(entry)["to_render"] = why
        return await self._frontier.revise((entry, results.Retry()) for entry in entries)
