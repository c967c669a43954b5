"""Finds the records whose verdict rests on a page that a correction has removed or brought back."""

import asyncio
from collections import Counter
from dataclasses import replace

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.corrections.facts import facts_of
from sitecrawler.features.corrections.patterns import CORRECTED
from sitecrawler.features.corrections.records import Rewriter, as_before
from sitecrawler.ledger.lifecycle import is_set_aside
from sitecrawler.ledger.notes import FAILED_START
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import READ, Entry, Outcome, Purpose
from sitecrawler.utils.url_keys import url_id
from sitecrawler.utils.urls import parse_url

_SAMPLES = 3


class Dependents:
    """Has copies, variants and redirects judged again, and counts what has been set aside."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._ledger = crawl.ledger
        self._frontier = crawl.frontier
        self._admission = crawl.admission
        self._rewriter = Rewriter(crawl)
        self.gone: set[str] = set()  # the ids of the URLs that had their turn and are set aside
        self.back: set[str] = set()  # the ids of returned pages, for which others have stood in
        self.room: Counter[str] = Counter()  # by origin, what is set aside of the cap
        self.copies = 0  # the pages that are fetched again

    async def run(self) -> None:
        for step in (self._count, self._review):
            async for entries in self._ledger.entries():
                await asyncio.gather(*map(step, entries))
                await self._ledger.flush()
        if self.copies:
            await self._sample_traps()

    async def _count(self, entry: Entry) -> None:
        if not is_set_aside(entry):
            return
        was = as_before(entry)
        if was.counted:
            self.gone.add(entry.id)
        if was.counted and was.purpose is not Purpose.CHECK and not await self._led_on(was):
            self.room[parse_url(entry.url).origin] += 1

    async def _led_on(self, entry: Entry) -> bool:
        """Return whether a redirect's target has its place in the cap. A chain has only one."""
        if entry.outcome is not Outcome.REDIRECT or entry.reason is not Reason.REDIRECTED:
            return False
        target = await self._ledger.get(entry.facts["target"])
        return target is not None and target.first_url == entry.first_url

    async def _review(self, entry: Entry) -> None:
        if entry.outcome is Outcome.REDIRECT:
            await self._review_redirect(entry)
        elif entry.outcome in READ or entry.outcome is Outcome.CALLBACK:
            await self._review_copy(entry)
        elif entry.reason is Reason.SESSION_ID and entry.facts.get("target") in self.gone:
            await self._sample([entry])

    async def _review_copy(self, entry: Entry) -> None:
        original, claimants = entry.facts.get("original", ""), entry.facts.get("claimants", {})
        changed = {each for each, was_away in claimants.items() if was_away != (each in self.gone)}
        self.back |= changed - self.gone
        if original in self.gone and entry.outcome is Outcome.VARIANT:
            clue = entry.facts.get("clue", {})
            await self._rewriter.fetch_again(entry, claimants={original: True}, variant_clue=clue)
        elif changed or (original in self.gone and entry.outcome is Outcome.DUPLICATE):
            if clue := facts_of(entry).get("variant_clue", {}):
                entry.facts["clue"] = clue
            await self._rewriter.fetch_again(entry)
        else:
            if original in self.gone and entry.reason is Reason.NEAR_DUPLICATE:
                entry.forget("original", "similarity")
                await self._rewriter.save(replace(entry, reason=Reason.NONE))
            return
        self.copies += 1

    async def _review_redirect(self, source: Entry) -> None:
        """Follow a redirect whose target is now wanted, and say of the others why it is not."""
        if source.reason not in (Reason.REDIRECTED, *CORRECTED):
            return
        target, hops = await self._ledger.get(source.facts["target"]), source.facts["hops"]
        if target is None:
            return
        reason = Reason.REDIRECTED
        if target.outcome is Outcome.SKIPPED and target.reason in CORRECTED:
            led_to = Entry(target.id, hops[-1]["to"], depth=source.depth, purpose=target.purpose)
            led_to.copy_facts(source, ("start", "given", "verbatim", "request"))
            led_to.facts["hops"] = hops
            if not (reason := self._admission.refusal(led_to)):
                if target.facts.get("hops") != hops or is_set_aside(target):
                    await self._rewriter.fetch_again(source)
                    return
                await self._rewriter.fetch_again(target)
        if (reason := reason or Reason.REDIRECTED) is not source.reason:
            if source.is_start and reason is Reason.REDIRECTED:  # it no longer leads off the site
                await self._ledger.note(FAILED_START + url_id(source.first_url), None)
            await self._rewriter.save(replace(source, reason=reason))

    async def _sample_traps(self) -> None:
        """Fetch a few URLs of each trap, which may have repeated only pages that have now left."""
        tallies = await self._frontier.tally()
        for trap in sorted({tally.group for tally in tallies if tally.reason in TRAP_REASONS}):
            async for entries in self._ledger.in_group(trap):
                await self._sample(
                    [each for each in entries if "target" not in each.facts][:_SAMPLES]
                )
                break

    async def _sample(self, held: list[Entry]) -> None:
        for entry in held:
            entry.facts["clue"] = entry.link_context | {"sample": entry.group}
        await self._frontier.requeue(held)
