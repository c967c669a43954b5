"""Takes URLs through the gate and into the ledger."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice

from sitecrawler.frontier.frontier import Run
from sitecrawler.model.reasons import SETTINGS_BEHIND, Outcome, Reason
from sitecrawler.model.records import ANY_OTHER_WAY, Entry, Link
from sitecrawler.policy.turns import Turns
from sitecrawler.policy.urls import sitemap_id, url_id
from sitecrawler.traps.judgement import Judgement
from sitecrawler.traps.leads import Lead, delay_of, lane_of

_REMEMBERED = 20_000
_BATCH = 1000
_LONGEST_STORED_URL = 20_000
# These refuse one way to a URL, or one spelling: /a?utm_source=x may be forbidden, and /a not.
_NOT_FOR_GOOD = frozenset(
    {Reason.MAX_DEPTH, Reason.NOT_NEXT, Reason.NOT_FORWARD, Reason.REDIRECT_LIMIT}
    | {Reason.ROBOTS, Reason.EXCLUDED, Reason.NOT_INCLUDED, Reason.URL_TOO_LONG}
)


class Offers:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._turns = Turns()
        # The best (depth, doubt) at which each recent URL was offered, to spare the ledger.
        self._recent: dict[str, tuple[int, int]] = {}
        self._epoch = run.ledger.epoch
        self.check = lru_cache(maxsize=8192)(self._check)

    def _check(self, url: str) -> tuple[str, str, Reason]:
        """Its id, the spelling to ask for, and the gate's verdict on that."""
        url = self._run.gate.spelling(url)
        return url_id(url), url, self._run.gate.refusal(url)

    def is_settled_for(self, page: Entry, link_id: str) -> bool:
        """Whether nothing that this page could say of the link would be news."""
        depth, penalty = self._recent.get(link_id, (0, 1))
        return not penalty and depth <= page.depth + 1 and self._epoch == self._run.ledger.epoch

    async def links(
        self,
        page: Entry,
        links: Iterable[Link],
        refusals: Mapping[str, Reason],
        judgement: Judgement,
    ) -> None:
        if self._epoch != self._run.ledger.epoch:
            self._epoch = self._run.ledger.epoch
            self._recent.clear()
        depth, lane = page.depth + 1, lane_of(judgement.shape, judgement.new_links)
        entries: dict[str, Entry] = {}
        for link in links:
            earlier = entries.get(link.id)
            if link.id == page.id or (earlier and earlier.penalty < ANY_OTHER_WAY):
                continue
            lead = judgement.leads.get(link.url) or Lead()
            entry = Entry(link.id, link.url, depth=depth, referrer=page.url, linked=True)
            if self._admit(entry, refusals.get(link.url, Reason.NONE), lead):
                shape = judgement.links[link.url]
                entry.rank = page.rank + 1
                if self._run.arguments.max_depth is not None:
                    entry.rank = depth
                elif self._run.traps.learner.enabled:
                    delay = delay_of(lead, shape)
                    entry.rank += delay
                    if link.url in judgement.new_links:
                        entry.rank = self._turns.rank(f"{lane(shape)} {delay}", entry.rank)
            known = self._recent.get(link.id)
            if not known or depth < known[0] or entry.penalty < known[1]:
                entries[link.id] = entry
        await self._offer(entries.values())
        for entry in entries.values():
            self._recent[entry.id] = (entry.depth, entry.penalty)
        if len(self._recent) > _REMEMBERED:
            self._recent = dict(islice(self._recent.items(), len(self._recent) // 2, None))

    async def listed(self, sitemap: Entry, urls: Iterable[str]) -> None:
        """A sitemap's pages stand one step from the start."""

        def entry_for(url: str) -> Entry:
            entry_id, url, refusal = self._check(url)
            entry = Entry(entry_id, url, depth=1, referrer=sitemap.url, rank=1)
            entry.facts["in_sitemap"] = True
            admitted = self._admit(entry, refusal, Lead())
            if admitted and self._run.arguments.max_depth is None:
                entry.rank = self._turns.rank("sitemap", self._run.rank + 1)
            return entry

        await self._offer(map(entry_for, urls))

    async def sitemaps(self, urls: Iterable[str], referrer: str, depth: int) -> None:
        await self._offer(unread_sitemap(url, referrer, depth) for url in urls)

    def _admit(self, entry: Entry, refusal: Reason, lead: Lead) -> bool:
        max_depth = self._run.arguments.max_depth
        if not refusal and max_depth is not None and entry.depth > max_depth:
            refusal = Reason.MAX_DEPTH
        if refusal:
            turn_away(entry, refusal)
            return False
        if lead:
            entry.facts["lead"] = lead
            entry.penalty = lead.get("doubt", 0)
        self._run.traps.hold_on_sight(entry)
        return True

    async def _offer(self, entries: Iterable[Entry]) -> None:
        remaining = iter(entries)
        while batch := list(islice(remaining, _BATCH)):
            await self._run.ledger.enqueue(batch)
        self._run.changed.set()


def turn_away(entry: Entry, reason: Reason) -> Entry:
    entry.url = entry.url[:_LONGEST_STORED_URL]
    if reason in _NOT_FOR_GOOD:
        entry.penalty = ANY_OTHER_WAY
    has_shelf = reason in SETTINGS_BEHIND or reason is Reason.REDIRECT_LIMIT
    return entry.conclude(Outcome.SKIPPED, reason, reason if has_shelf else "")


def unread_sitemap(url: str, referrer: str = "", depth: int = 0) -> Entry:
    """With no referrer it is a guess, and no finding if it is not there."""
    entry = Entry(sitemap_id(url), url, Outcome.UNREAD, depth=depth, referrer=referrer)
    entry.counted, entry.facts["sitemap"] = True, True
    return entry


async def offer_usual_sitemap(run: Run, failed: Entry) -> None:
    """When a sitemap that robots.txt names is of no use, /sitemap.xml may be."""
    if "sitemap" in failed.facts and failed.referrer.endswith("/robots.txt"):
        usual = failed.referrer.removesuffix("robots.txt") + "sitemap.xml"
        await run.ledger.enqueue([unread_sitemap(usual)])
