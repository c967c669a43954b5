"""Of exact copies, makes the one that a person would name the row, whichever came first.

A feed cannot take a row back. So a page waits, undecided, if a URL that is still to come may be a
better name for it, and its copies wait with it. They are compared when their verdicts are due.
"""

import math
from collections import Counter, defaultdict

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.traps.facts import facts_of
from sitecrawler.features.traps.names import Claim, Names
from sitecrawler.ledger.records import UNDECIDED, Entry, Purpose

# With any of these facts, a held page gets its verdict without being parsed again.
_NEEDS_NO_PARSING = ("sound", "verdict", "copy_of")
# For a page that an earlier release has left undecided.
_NO_CLAIM = Claim(titles=[], by_title=False, prefers=[], has_language=False)


class Copies:
    """Holds a page while a better-named copy may come, and orders the copies at their release."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self.names = Names()
        self._order = crawl.order
        self._holds = crawl.holds
        self._records = crawl.ledger
        self._waiting: dict[str, str] = {}  # by content hash, the URL of an undecided page

    def pass_over(self, entry: Entry) -> None:
        """Its answer gave no page, or one that never yields to a copy."""
        if entry.purpose is Purpose.PAGE:
            self.names.answered(entry.id, entry.url)

    async def has_to_wait(self, entry: Entry, claim: Claim, content_hash: str, waits: bool) -> bool:
        """Whether a page that has been read stays undecided. It does if it `waits` anyway."""
        await self._order.turn_of(entry.id)
        self.names.answered(entry.id, entry.url)
        if copy := self._waiting.get(content_hash):
            self.names.hear_of_copies(copy, entry.url)
            return True
        if waits or self.names.may_be_outranked(entry.id, entry.url, entry.referrer, claim):
            self._waiting[content_hash] = entry.url
            return True
        return False

    async def call_for_verdicts(self, before: float) -> None:
        """Undecided pages that were fetched before that time become due for their verdicts."""
        counts: Counter[str] = Counter()
        async for entries in self._records.in_group(UNDECIDED):
            counts.update(entry.facts["held"] for entry in entries)
        copies: defaultdict[str, list[Entry]] = defaultdict(list)
        async for entries in self._records.in_group(UNDECIDED):
            due = []
            for entry in entries:
                if counts[entry.facts["held"]] > 1:
                    copies[entry.facts["held"]].append(entry)
                elif self._is_due(entry, before):
                    due.append(entry)
            await self._call(due)
        for entries in copies.values():
            best = self._best_of(entries)
            if self._is_due(best, before):
                for entry in entries:
                    facts_of(entry)["copy_of"] = best.id
                del facts_of(best)["copy_of"]
                await self._call([best, *(each for each in entries if each is not best)])

    def _is_due(self, entry: Entry, before: float) -> bool:
        """In mid-crawl, not while a URL of the same name is still to be fetched."""
        is_early = before < math.inf and self.names.has_namesake(entry.url)
        return entry.facts["at"] < before and not is_early

    async def _call(self, due: list[Entry]) -> None:
        for entry in due:
            self._waiting.pop(entry.facts["held"], None)
            if entry.facts.keys().isdisjoint(_NEEDS_NO_PARSING):
                entry.facts["reparse"] = True
        await self._holds.make_due(due)

    def _best_of(self, copies: list[Entry]) -> Entry:
        claims = {entry.id: facts_of(entry).get("claim", _NO_CLAIM) for entry in copies}
        votes = Counter(to for id_, claim in claims.items() for to in {*claim["prefers"]} - {id_})
        return min(
            copies,
            key=lambda each: self.names.standing(
                each.id, each.url, each.depth, claims[each.id], votes[each.id]
            ),
        )
