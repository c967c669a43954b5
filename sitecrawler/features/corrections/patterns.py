"""Passes every record through the gate again, with the new patterns and the new scope."""

import asyncio
from collections import Counter
from dataclasses import replace

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import refused
from sitecrawler.features.corrections.records import Rewriter, as_before
from sitecrawler.ledger.lifecycle import is_set_aside
from sitecrawler.ledger.reasons import PATTERN_REASONS, Reason
from sitecrawler.ledger.records import ANY_OTHER_WAY, PENDING, Entry, Outcome, Purpose
from sitecrawler.utils.text import counted

# The reasons that a correction may overturn.
CORRECTED = (*PATTERN_REASONS, Reason.OUTSIDE_FOLDER, Reason.OFF_SITE)
# The penalty of a skipped URL that is now allowed, so that any new verdict on a link replaces it.
_STALE = ANY_OTHER_WAY + 1
# With one of these facts, a URL does not depend on what a page says of its link.
_NO_MERE_LINK = ("start", "line", "request", "earlier")


class PatternReview:
    """Sets aside the URLs that are no longer wanted, and restores or frees those that now are."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._ledger = crawl.ledger
        self._gate = crawl.gate
        self._admission = crawl.admission
        self._rewriter = Rewriter(crawl)
        self._removed: Counter[str] = Counter()
        self._returned: Counter[str] = Counter()
        self._freed = 0

    async def run(self) -> None:
        async for entries in self._ledger.entries():
            await asyncio.gather(*map(self._review, entries))
            await self._ledger.flush()

    @property
    def summary(self) -> str:
        return (
            f"Removed: {_told(self._removed)}. Brought back: {_told(self._returned)}. "
            f"Now allowed: {counted(self._freed, 'skipped URL')}."
        )

    async def _review(self, entry: Entry) -> None:
        if entry.purpose is Purpose.PROBE:
            return
        was = as_before(entry)
        refusal = self._refusal(was)
        if is_set_aside(entry) and refusal in PATTERN_REASONS:
            if refusal is not entry.reason:
                await self._rewriter.save(replace(entry, reason=refusal))
            return
        if is_set_aside(entry):
            entry = await self._rewriter.restore(entry)
            self._returned[_kind(entry)] += 1
        if entry.outcome is Outcome.SKIPPED and entry.reason in CORRECTED:
            if entry.purpose is not Purpose.CHECK:  # the checks go over their own
                await self._review_skipped(entry, refusal)
        elif refusal in PATTERN_REASONS and entry.reason not in (
            Reason.NOT_FOLLOWED,
            Reason.INVALID_URL,
        ):
            await self._rewriter.set_aside(entry, refusal)
            self._removed[_kind(entry)] += 1

    def _refusal(self, entry: Entry) -> Reason:
        if entry.purpose is not Purpose.CHECK:
            return self._admission.refusal(entry)
        return self._gate.refusal(entry.url, waived=(Reason.OFF_SITE, Reason.NOT_INCLUDED))

    async def _review_skipped(self, entry: Entry, refusal: Reason) -> None:
        if refusal is entry.reason and entry.penalty != _STALE:
            return
        is_new = entry.penalty != _STALE
        entry.forget("detail")
        if not refusal and not entry.facts.keys().isdisjoint(_NO_MERE_LINK):
            await self._rewriter.fetch_again(entry)
        elif refusal and refusal is not Reason.ACTION:  # which depends on the link
            queued = replace(entry, outcome=Outcome.QUEUED, penalty=0)
            await self._rewriter.save(refused(queued, refusal))
            return
        else:
            # This stands only if no page, sitemap or redirect that is still wanted leads to it.
            entry.facts["detail"] = "it is allowed now, but only what is left out leads to it"
            await self._rewriter.save(replace(entry, reason=Reason.EXCLUDED, penalty=_STALE))
        self._freed += is_new


def _kind(entry: Entry) -> str:
    if entry.outcome in PENDING or entry.outcome is Outcome.UNDECIDED:
        return "queued URL"
    return "row" if entry.outcome is Outcome.PAGE else "other URL"


def _told(counts: Counter[str]) -> str:
    return ", ".join(counted(counts[kind], kind) for kind in ("row", "queued URL", "other URL"))
