"""Gives a URL its check's record, unless the ledger already knows enough of it."""

import asyncio
from collections.abc import Container

from sitecrawler.core.frontier import LONGEST_STORED_URL, Frontier, due, skipped
from sitecrawler.core.gate import Gate
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.features.checks.rules import names_a_file
from sitecrawler.ledger import results
from sitecrawler.ledger.link_resolution import ResolvedLink, resolve_link_async
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome, Purpose
from sitecrawler.ledger.references import Check, Kind, Need
from sitecrawler.page.actions import acts
from sitecrawler.utils.url_keys import check_id
from sitecrawler.utils.urls import parse_url

# These choose pages. A page in the folder still needs its pictures from outside it.
_ONLY_FOR_PAGES = (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER)
# To `external`, a link to such a page is like one to another site.
_BEYOND_THE_CRAWL = (*_ONLY_FOR_PAGES, Reason.NOT_FOLLOWED)
_SECONDS_A_LOOK = 0.05


class Orders:
    def __init__(
        self,
        frontier: Frontier,
        records: Records,
        gate: Gate,
        checks: Container[Check],
        max_hops: int,
    ) -> None:
        self._frontier = frontier
        self._records = records
        self._gate = gate
        self._checks = checks
        self._max_hops = max_hops

    async def place(
        self, url: str, kind: Kind, need: Need, source: Entry, does_act: bool = False
    ) -> None:
        """Returns once it is in the ledger. A redirect's `source` has that hop in its facts."""
        while True:
            trail = await resolve_link_async(url, self._records.get)
            end = trail.end
            if trail.is_cycle or (end and end.id == source.id) or _is_enough(end, need):
                return
            if not end or end.purpose is not Purpose.CHECK or end.outcome is Outcome.SKIPPED:
                await self._add(trail, kind, need, source, does_act)
                return
            if end.outcome is Outcome.LEASED:
                await asyncio.sleep(_SECONDS_A_LOOK)
                continue
            end.facts["need"] = need
            if await self._frontier.requeue([end]):
                return

    async def _add(
        self, trail: ResolvedLink, kind: Kind, need: Need, source: Entry, does_act: bool
    ) -> None:
        url = parse_url(trail.url).without_fragment
        is_hop = source.purpose is Purpose.CHECK and "hops" in source.facts
        hops = len(trail.hops) + (facts_of(source).get("passed", 0) + 1) * is_hop
        is_checks_own = is_hop or any(each.purpose is Purpose.CHECK for each in trail.passed)
        left_out_for = trail.unasked.reason if trail.unasked else Reason.NONE
        is_beyond = left_out_for in _BEYOND_THE_CRAWL or url not in self._gate.scope
        if kind is Kind.LINK and not (is_beyond or is_checks_own):
            return  # the crawl has left it out, and says why
        if hops > self._max_hops:
            return
        entry = Entry(check_id(url), url[:LONGEST_STORED_URL], counted=True)
        entry.purpose, entry.referrer = Purpose.CHECK, source.url
        entry.depth = source.depth + (not is_hop)
        facts_of(entry).update({"use": kind, "need": need, "passed": hops, "verbatim": True})
        known = source.facts
        if policy := known.get("linked_under") if is_hop else known.get("referrer_policy"):
            entry.facts["linked_under"] = policy
        if url not in self._gate.scope:
            facts_of(entry)["external"] = True
        if realms := [
            facts_of(each)["realm"] for each in (source, *trail.passed) if "realm" in each.facts
        ]:
            facts_of(entry)["limit"] = min(realms)
        does_act = does_act or left_out_for is Reason.ACTION or acts(url)
        if kind is Kind.LINK and not does_act:
            does_act = bool(trail.unasked and "may_act" in trail.unasked.facts)
        refusal = self._refusal(url, does_act and not (kind.is_loaded and names_a_file(url)))
        if trail.end and trail.end.purpose is Purpose.CHECK:
            if not refusal:
                trail.end.facts = entry.facts
                await self._frontier.requeue([trail.end])
            return
        if refusal and trail.unasked and trail.unasked.reason is refusal:
            return
        self._frontier.enqueue(skipped(entry, results.Skipped(refusal)) if refusal else due(entry))
        await self._frontier.flush()

    def _refusal(self, url: str, does_act: bool) -> Reason:
        """robots.txt has its say when the URL is asked for, so that it is listed as unverified."""
        waived = _ONLY_FOR_PAGES + (Reason.OFF_SITE,) * (Check.EXTERNAL in self._checks)
        return self._gate.refusal(url, does_act=does_act, waived=(*waived, Reason.ROBOTS))


def _is_enough(end: Entry | None, need: Need) -> bool:
    if end is None:
        return False
    if end.purpose is not Purpose.CHECK:
        return not (need is Need.RULES and end.reason is Reason.NOT_HTML)
    if end.outcome in (Outcome.BROKEN, Outcome.UNVERIFIED):
        return True
    return end.outcome is not Outcome.SKIPPED and end.facts["need"] >= need
