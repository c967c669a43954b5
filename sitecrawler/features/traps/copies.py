"""Chooses which of several exact copies is the row: the best-named, whichever came first.

A feed cannot take a row back. So a page stays undecided if a URL that is still to come may be a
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
# The record of an undecided page may lack a claim.
_NO_CLAIM = Claim(titles=[], by_title=False, prefers=[], has_language=False)
_SITES_REMEMBERED = 200


class Copies:
    """Holds a page while a better-named copy may come, and orders the copies at their release."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._scope = crawl.arguments.scope
        self._names: dict[str, Names] = {}  # by site, the latest last
        self._order = crawl.order
        self._holds = crawl.holds
        self._records = crawl.ledger
        self._waiting: dict[str, str] = {}  # by content hash, the URL of an undecided page

    def names_at(self, entry: Entry) -> Names:
        """Return the names that were seen on a record's site."""
        site = self._scope.site_of(entry)
        names = self._names[site] = self._names.pop(site) if site in self._names else Names()
        if len(self._names) > _SITES_REMEMBERED:
            del self._names[next(iter(self._names))]
        return names

    def note_no_candidate(self, entry: Entry) -> None:
        """Note a response that gave no page, or a page that never yields to a copy."""
        if entry.purpose is Purpose.PAGE:
            self.names_at(entry).note_response(entry.id, entry.url)

    async def has_to_wait(self, entry: Entry, claim: Claim, content_hash: str, waits: bool) -> bool:
        """Return whether a parsed page stays undecided. `waits` says that it is held anyway."""
        await self._order.turn_of(entry.id)
        names, content_hash = self.names_at(entry), self._scope.within_site(content_hash, entry)
        names.note_response(entry.id, entry.url)
        if copy := self._waiting.get(content_hash):
            names.note_copies(copy, entry.url)
            return True
        if waits or names.may_be_outranked(entry.id, entry.url, entry.referrer, claim):
            self._waiting[content_hash] = entry.url
            return True
        return False

    async def make_verdicts_due(self, before: float) -> None:
        """Ask for the verdicts on the undecided pages that were fetched before that time."""
        counts: Counter[str] = Counter()
        async for entries in self._records.in_group(UNDECIDED):
            counts.update(map(self._hash_of, entries))
        copies: defaultdict[str, list[Entry]] = defaultdict(list)
        async for entries in self._records.in_group(UNDECIDED):
            due = []
            for entry in entries:
                if counts[content_hash := self._hash_of(entry)] > 1:
                    copies[content_hash].append(entry)
                elif self._is_due(entry, before):
                    due.append(entry)
            await self._make_due(due)
        for entries in copies.values():
            best = self._best_of(entries)
            if self._is_due(best, before):
                for entry in entries:
                    facts_of(entry)["copy_of"] = best.id
                del facts_of(best)["copy_of"]
                await self._make_due([best, *(each for each in entries if each is not best)])

    def _hash_of(self, held: Entry) -> str:
        return self._scope.within_site(held.facts["held"], held)

    def _is_due(self, entry: Entry, before: float) -> bool:
        """Return whether a verdict is due. In mid-crawl it waits for URLs of the same name."""
        is_early = before < math.inf and self.names_at(entry).has_namesake(entry.url)
        return entry.facts["at"] < before and not is_early

    async def _make_due(self, due: list[Entry]) -> None:
        for entry in due:
            self._waiting.pop(self._hash_of(entry), None)
            if entry.facts.keys().isdisjoint(_NEEDS_NO_PARSING):
                entry.facts["reparse"] = True
        await self._holds.make_due(due)

    def _best_of(self, copies: list[Entry]) -> Entry:
        claims = {entry.id: facts_of(entry).get("claim", _NO_CLAIM) for entry in copies}
        votes = Counter(to for id_, claim in claims.items() for to in {*claim["prefers"]} - {id_})
        return min(
            copies,
            key=lambda each: self.names_at(each).sort_key(
                each.id, each.url, each.depth, claims[each.id], votes[each.id]
            ),
        )
