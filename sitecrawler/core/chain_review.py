"""Reconsiders redirect chains whose end was not known when they were committed."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sitecrawler.core.redirects import sets_cookie
from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import (
    JOINED_CHAINS,
    PENDING,
    Entry,
    Outcome,
)
from sitecrawler.net.hops import warn_of_chain
from sitecrawler.net.redirects import PERMANENT_STATUSES

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


_LONGEST_WALK = 100


class ChainReview:
    """Settles the chains that ran into another chain, or that were too long from their origin."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._frontier = crawl.frontier
        self._records = crawl.ledger
        self._chains = crawl.chains
        self._refusal = crawl.admission.refusal
        self._max_hops = crawl.config.max_hops

    async def __call__(self) -> None:
        groups = {tally.group for tally in await self._frontier.tally()}
        reviews = {JOINED_CHAINS: self._joined, Reason.REDIRECT_LIMIT: self._cut_short}
        for group, review in reviews.items():
            if group in groups:
                async for entries in self._records.in_group(group):
                    for entry in entries:
                        await review(entry)

    async def _joined(self, entry: Entry) -> None:
        """Settle a chain that stopped at a URL of another chain, by how that one ended."""
        path = [entry]
        end = await self._records.get(entry.facts["target"])
        while end and end.outcome is Outcome.REDIRECT and len(path) < _LONGEST_WALK:
            if any(end.id == step.id for step in path):
                break
            path.append(end)
            end = await self._records.get(end.facts["target"])
        if end and (end.outcome in PENDING or await self._requeue_off_site(path, end)):
            return
        is_cycle = end is not None and end.outcome is Outcome.REDIRECT and len(path) < _LONGEST_WALK
        hops = entry.facts["hops"]
        is_temporary = hops[-1]["status"] not in PERMANENT_STATUSES
        may_be_bounce = is_temporary and any(map(sets_cookie, path[1:]))
        may_be_bounce |= is_cycle and any(map(sets_cookie, path))
        may_be_bounce |= end is not None and end.reason is Reason.UNAVAILABLE
        if may_be_bounce and "again" not in entry.facts and entry.method == "GET":
            entry.facts.update({"again": True, "hops": hops[:-1]})
            await self._frontier.requeue([entry])
        elif is_cycle or (end and end.reason is Reason.REDIRECT_LOOP):
            onward = [each.facts["hops"][-1] for each in path[1:]]
            warn_of_chain([*hops, *onward], Reason.REDIRECT_LOOP)
            await self._chains.mark(entry, hops, Reason.REDIRECT_LOOP)
        else:
            await self._frontier.revise([(entry, results.Redirected(entry.reason))])
            if end and end.reason is Reason.REDIRECT_LIMIT and len(path) > 1:
                way_in = path[1]
                way_in.linked = True  # from which the limit counts anew
                unchanged = results.Redirected(way_in.reason, way_in.group)
                await self._frontier.revise([(way_in, unchanged)])

    async def _requeue_off_site(self, path: list[Entry], end: Entry) -> bool:
        """Requeue an end that was skipped as off the site, if this chain may leave the site.

        A link, or the redirect of a link, may have met it before a listed URL's chain did.
        """
        if end.reason is not Reason.OFF_SITE or not self._refusal(end):
            return False
        hops = [*path[0].facts["hops"], *(each.facts["hops"][-1] for each in path[1:])]
        wanted = replace(end, url=hops[-1]["to"], counted=True, facts={**end.facts, "hops": hops})
        wanted.copy_facts(path[0], ("given", "verbatim"))
        return not self._refusal(wanted) and bool(await self._frontier.requeue([wanted]))

    async def _cut_short(self, entry: Entry) -> None:
        """Requeue the end of a chain that is too long from its origin, but not from a later hop."""
        hops = entry.facts["hops"]
        for first in range(len(hops) - 1, max(0, len(hops) - self._max_hops) - 1, -1):
            way_in = await self._records.get(entry.id_of(hops[first]["url"]))
            if way_in and (first == 0 or way_in.is_named):
                if way_in.outcome is Outcome.BROKEN and way_in.reason is Reason.REDIRECT_LIMIT:
                    await self._frontier.revise([(way_in, results.Redirected(Reason.REDIRECTED))])
                entry.facts["hops"], entry.penalty = hops[first:], 0
                await self._frontier.requeue([entry])
                return
