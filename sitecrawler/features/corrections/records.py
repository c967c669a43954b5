"""Rewrites single records: sets one aside, restores it, or has its URL fetched again."""

from dataclasses import replace
from typing import cast

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.corrections.facts import facts_of
from sitecrawler.ledger import results
from sitecrawler.ledger.compression import compress, decompress
from sitecrawler.ledger.lifecycle import is_set_aside
from sitecrawler.ledger.link_resolution import own_hops
from sitecrawler.ledger.packing import pack_held, pack_links, unpack_items
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import ANY_OTHER_WAY, Content, Entry, Facts, Outcome

# The facts that say how a URL was found, and nothing of its response.
_WAY_IN = {
    "start",
    "line",
    "given",
    "as_guest",
    "may_act",
    "verbatim",
    "in_sitemap",
    "earlier",
    "linked_under",
    "site",
    "request",
    "fingerprint",
    "page",
    "position",
    "use",
    "need",
}


class Rewriter:
    """Makes each change in one write, so that a kill never parts a record from its content."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._ledger = crawl.ledger
        self._frontier = crawl.frontier

    async def set_aside(self, entry: Entry, reason: Reason) -> None:
        """Skip a URL, and hide what was stored of it from the feed, the tables and the report."""
        outcome = Outcome.WAITING if entry.outcome is Outcome.LEASED else entry.outcome
        aside = replace(entry, outcome=Outcome.SKIPPED, reason=reason, group="")
        aside.penalty, aside.facts = ANY_OTHER_WAY, _way_in(entry)
        facts_of(aside)["before"] = outcome, entry.reason, entry.group, entry.penalty, entry.facts
        hidden = Content()
        if entry.counted and (content := await self._ledger.content(entry.id)):
            parts = [decompress(part).decode() if part else "" for part in content]
            hidden = Content(pack_held(None, parts), pack_links(entry.url, []))
        await self._ledger.replace(aside, hidden)

    async def restore(self, aside: Entry) -> Entry:
        """Give a URL that was set aside its earlier state and content, and return its record."""
        entry = as_before(aside)
        if entry.outcome is Outcome.QUEUED:
            entry = replace(entry, outcome=Outcome.SKIPPED)
            await self._frontier.revise([(entry, results.Deferred())])
            return entry
        hidden = await self._ledger.content(entry.id) if entry.counted else None
        parts = unpack_items(hidden.item, held=True)[1] if hidden else []
        content = Content(*(compress(part.encode()) if part else b"" for part in parts))
        await self._ledger.replace(entry, content)
        return entry

    async def fetch_again(self, entry: Entry, **facts: object) -> None:
        """Drop a URL's response, and make it due with these further facts."""
        again = replace(entry, facts=_way_in(entry) | cast(Facts, facts), due=0)
        again.copy_facts(entry, ["clue"])
        if not entry.counted:
            again.penalty = min(again.penalty, 0)
            await self._frontier.requeue([again])
            return
        again = replace(again, outcome=Outcome.WAITING, reason=Reason.NONE, group="")
        again.penalty = 0 if again.penalty >= ANY_OTHER_WAY else again.penalty
        await self._ledger.replace(again, Content())

    async def save(self, entry: Entry) -> None:
        """Write a record whose outcome and content stay as they are. If it waits, it is due."""
        await self._ledger.revise([replace(entry, due=0)], entry.outcome)


def as_before(entry: Entry) -> Entry:
    """Return the record as it would be if it had not been set aside."""
    if not is_set_aside(entry):
        return entry
    outcome, reason, group, penalty, facts = facts_of(entry)["before"]
    before = replace(entry, outcome=Outcome(outcome), reason=Reason(reason), facts=facts.copy())
    return replace(before, group=group, penalty=penalty)


def _way_in(entry: Entry) -> Facts:
    facts = cast(Facts, {name: each for name, each in entry.facts.items() if name in _WAY_IN})
    hops = entry.facts.get("hops", [])
    if led_here := hops[: len(hops) - len(own_hops(entry))]:
        facts["hops"] = led_here
    return facts
