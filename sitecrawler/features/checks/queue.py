"""Queues a check for a URL, unless the ledger already knows enough about it."""

import asyncio
from collections.abc import Container

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import LONGEST_STORED_URL, due, skipped
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.features.checks.rules import names_a_file
from sitecrawler.ledger import results
from sitecrawler.ledger.link_resolution import ResolvedLink, resolve_link_async
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome, Purpose
from sitecrawler.ledger.references import Check, Kind, Need
from sitecrawler.page.actions import acts
from sitecrawler.utils.url_keys import check_id
from sitecrawler.utils.urls import parse_url

# These refusals only select pages. A page in the folder still needs its images from outside it.
_ONLY_FOR_PAGES = (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER)
# The check `external` treats a link to such a page like one to another site.
_BEYOND_THE_CRAWL = (*_ONLY_FOR_PAGES, Reason.NOT_FOLLOWED)
_POLL_SECONDS = 0.05


class CheckQueue:
    """Adds check records to the ledger, and requeues those of which more must be seen."""

    def __init__(self, crawl: SiteCrawl, checks: Container[Check]) -> None:
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._gate = crawl.gate
        self._max_hops = crawl.config.max_hops
        self._checks = checks

    async def add(
        self, url: str, kind: Kind, need: Need, source: Entry, does_act: bool = False
    ) -> None:
        """Make sure that the ledger has, or will get, what `need` asks of a URL.

        If the URL is a redirect's target, `source` must already have that hop in its facts.
        """
        while True:
            link = await resolve_link_async(url, self._ledger.get)
            end = link.end
            if link.is_cycle or (end and end.id == source.id) or _is_enough(end, need):
                return
            if end and end.reason is Reason.WRONG_GUESS and kind is Kind.POSSIBLE_MODULE:
                return
            if not end or end.purpose is not Purpose.CHECK or end.outcome is Outcome.SKIPPED:
                await self._add_record(link, kind, need, source, does_act)
                return
            if end.outcome is Outcome.LEASED:
                await asyncio.sleep(_POLL_SECONDS)
                continue
            end.facts["need"] = need
            if need is Need.RULES:  # so that it is read as what it is
                end.facts["use"] = kind
                end.copy_facts(source, ["loaded_by"])
            if await self._frontier.requeue([end]):
                return

    async def _add_record(
        self, link: ResolvedLink, kind: Kind, need: Need, source: Entry, does_act: bool
    ) -> None:
        url = parse_url(link.url).without_fragment
        is_hop = source.purpose is Purpose.CHECK and "hops" in source.facts
        hops = len(link.hops) + (facts_of(source).get("passed", 0) + 1) * is_hop
        is_via_check = is_hop or any(each.purpose is Purpose.CHECK for each in link.passed)
        left_out_for = link.unasked.reason if link.unasked else Reason.NONE
        is_beyond = left_out_for in _BEYOND_THE_CRAWL or url not in self._gate.scope
        if kind is Kind.LINK and not (is_beyond or is_via_check):
            return  # the crawl skipped it, and its record says why
        if hops > self._max_hops:
            return
        entry = Entry(check_id(url), url[:LONGEST_STORED_URL], counted=True)
        entry.purpose, entry.referrer = Purpose.CHECK, source.url
        entry.depth = source.depth + (not is_hop)
        facts_of(entry).update({"use": kind, "need": need, "passed": hops, "verbatim": True})
        if kind.is_script:
            entry.copy_facts(source, ["loaded_by"])
        known = source.facts
        if policy := known.get("linked_under") if is_hop else known.get("referrer_policy"):
            entry.facts["linked_under"] = policy
        if url not in self._gate.scope:
            facts_of(entry)["external"] = True
        if realms := [
            facts_of(each)["realm"] for each in (source, *link.passed) if "realm" in each.facts
        ]:
            facts_of(entry)["limit"] = min(realms)
        does_act = does_act or left_out_for is Reason.ACTION or acts(url)
        if kind is Kind.LINK and not does_act:
            does_act = bool(link.unasked and "may_act" in link.unasked.facts)
        refusal = self._refusal(url, does_act and not (kind.is_loaded and names_a_file(url)))
        if link.end and link.end.purpose is Purpose.CHECK:
            if not refusal:
                link.end.facts = entry.facts
                await self._frontier.requeue([link.end])
            return
        if refusal and link.unasked and link.unasked.reason is refusal:
            return
        self._frontier.enqueue(skipped(entry, results.Skipped(refusal)) if refusal else due(entry))
        await self._frontier.flush()

    def _refusal(self, url: str, does_act: bool) -> Reason:
        """Return the gate's refusal. robots.txt applies later, so that its URLs are unverified."""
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
