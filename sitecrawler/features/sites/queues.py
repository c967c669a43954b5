"""Gives each site a queue of its own, so that none waits for another.

A queued URL is in its site's group of the ledger, and so is an unread sitemap. A site is leased
from only while it has room: one that is slow, down or at its cap keeps a few leases, and the rest
of its URLs stay where they are. A site's sitemaps are read when its own queue runs out.

A site's first URL has no group. Those are leased when the sites that have begun leave room, so a
long list is crawled about a hundred sites at a time. That bounds the idle connections, and keeps
what the trap learner knows of each in its memory. Only robots.txt is requested earlier, of the last
sites, since the crawl would otherwise end with a wait for those among them that are down.
"""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.queue import QUEUE_THAT_NEEDS_NO_SITEMAP, URLS_BETWEEN_CHORES, Queue
from sitecrawler.features.sites.shares import Shares
from sitecrawler.ledger import results
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.records import Entry, Outcome, Purpose, Tally, total
from sitecrawler.net.hosts import Host
from sitecrawler.utils.tasks import together

_T = TypeVar("_T")

_PREFIXES = {Outcome.QUEUED: "queue of ", Outcome.UNREAD: "sitemaps of "}
# Leases that wait for their hosts take no room from the others, up to this many.
_MOST_WAITING = 2000
_LAST_SITES = 500  # of a long list, whose robots.txt is requested early
# With max_depth, most queues have only deeper URLs, and are not asked again for so many seconds.
_SECONDS_AT_A_LEVEL = 3.0


class SiteQueues(Queue):
    """The dispatcher's view of the queued URLs in a crawl of several sites."""

    def __init__(self, crawl: SiteCrawl, at_site_cap: Ending) -> None:
        super().__init__(crawl)
        self._at_whole_cap, self._at_site_cap = self.at_cap, at_site_cap
        self.shares = Shares(crawl)
        self._scope = crawl.arguments.scope
        self._begun: set[str] = set()
        self._not_begun = 0  # as last counted
        is_long = len(self._scope.site_names) > crawl.pacer.total_concurrency
        self._looks_ahead = is_long and crawl.config.obey_robots and crawl.pacer.shortens_outages
        self._full: set[str] = set()  # the sites that have had their share
        # The sites that may have URLs in each state, the oldest first, with their last counts.
        self._ready: dict[Outcome, dict[str, int]] = {source: {} for source in _PREFIXES}
        self._tallies: list[Tally] = []
        self._counted_at: tuple[int | None, float] = None, 0.0  # the level, and the time
        self._places: dict[str, tuple[str, Host]] = {}  # of the leases, by id
        self._leased = Counter[str]()  # by site
        self._room: dict[str, int] = {}  # of the sites that have leases
        self._since_sitemap = Counter[str]()
        self._usual_room = self._room_at(None)
        crawl.frontier.group_for = self._group_for

    def room(self) -> int:
        frontier, pacer, now = self._frontier, self._pacer, time.time()
        places = self._places = {
            key: self._places.get(key) or self._place_of(entry)
            for key, entry in frontier.leases.items()
        }
        # A lease keeps no host busy while its response waits.
        idle = frontier.paused | self._crawl.order.waiting
        hosts, sent = {}, Counter[tuple[str, str]]()
        for key, (site, host) in places.items():
            hosts[host.origin] = host
            sent[site, host.origin] += key not in idle
        self._leased, self._room, busy = Counter(), {}, 0
        for (site, origin), count in sent.items():
            most = self._room_at(hosts[origin]) if site else count
            self._leased[site] += count
            self._room[site] = self._room.get(site, 0) + most - count
            busy += 0 if hosts[origin].obstacle(now) else min(count, most)
        at_once = pacer.total_concurrency
        busy = max(busy - min(self._crawl.pool.waiting, at_once), len(places) - _MOST_WAITING)
        room = at_once + max(1, at_once // 2) - busy
        # Looking over all sites costs much the same for several leases as for one.
        return room if room > at_once // 8 else 0

    async def lease(self, count: int, level: int | None) -> list[Entry]:
        self._read_tallies(level)
        if self._looks_ahead and 0 < self._not_begun <= _LAST_SITES:
            await self._look_ahead()
        entries = await self._lease_sitemaps(count)
        while (left := count - len(entries)) > 0 and (turns := self._turns(left)):
            leases = [self._lease_from(site, size, level) for site, size in turns.items()]
            entries += (entry for batch in await self._all(leases) for entry in batch)
        if (left := count - len(entries)) > 0:
            entries += await self._begin_sites(left, level)
        return entries

    def puts_back(self, entry: Entry, level: int | None) -> bool:
        return False

    async def count_against_cap(self, entries: list[Entry]) -> list[Entry]:
        by_site = defaultdict[str, list[Entry]](list)
        for entry in entries:
            by_site[self._scope.site_of(entry)].append(entry)
        rooms = await self._all([self.shares.take(site, own) for site, own in by_site.items()])
        counted = []
        for (site, own), room in zip(by_site.items(), rooms, strict=True):
            counted += own[:room]
            if room < len(own):
                self._begun.add(site)
                self._full.add(site)
                for ready in self._ready.values():
                    ready.pop(site, None)
        return counted

    async def count_hop(self, source: Entry, target: Entry) -> bool:
        """Count a URL that another site redirects to against the share of its own."""
        is_free = target.purpose not in (Purpose.PAGE, Purpose.REQUEST)
        if is_free or self._scope.site_of(target) == self._scope.site_of(source):
            return True
        known = await self._ledger.get(target.id)
        if known and (known.counted or known.outcome is Outcome.LEASED):
            return True
        return bool(await self.count_against_cap([target]))

    def within_shares(self, tallies: list[Tally]) -> list[Tally]:
        return [each for each in tallies if _site_of(each) not in self._full]

    async def raise_shares(self) -> bool:
        wanting = {
            _site_of(each) for each in self._frontier.tallies if each.outcome == Outcome.QUEUED
        }
        if is_raised := await self.shares.divide_among(wanting):
            await self.go_on()
        has_site_cap = self._crawl.arguments.get("max_pages_per_site")
        is_whole = self.shares.is_spent or not has_site_cap
        self.at_cap = self._at_whole_cap if is_whole else self._at_site_cap
        return is_raised

    async def go_on(self) -> None:
        """Lease again from the sites that had had their share."""
        self._full.clear()
        self._tallies, self._counted_at = [], (None, 0.0)
        await self._crawl.dispatcher.restart_levels()

    async def _all(self, calls: Sequence[Awaitable[_T]]) -> list[_T]:
        """Await calls of the ledger. In a fleet they go together, to share their round trips."""
        if self._ledger.fleet:
            return await together(calls)
        return [await call for call in calls]

    def _group_for(self, entry: Entry) -> str:
        site = self._scope.site_of(entry)
        if site in self._begun or entry.depth or entry.outcome is Outcome.UNREAD:
            if site not in self._full:
                self._ready[entry.outcome].setdefault(site, 0)
            return _PREFIXES[entry.outcome] + site
        self._begun.add(site)
        return ""

    def _read_tallies(self, level: int | None) -> None:
        """Learn of the URLs that earlier runs and other workers have queued."""
        earlier_level, at = self._counted_at
        is_early = (
            level is not None and level == earlier_level and time.time() < at + _SECONDS_AT_A_LEVEL
        )
        if (self._tallies is self._frontier.tallies and level == earlier_level) or is_early:
            return
        self._tallies, self._counted_at = self._frontier.tallies, (level, time.time())
        self._not_begun = total([each for each in self._tallies if not each.group], Outcome.QUEUED)
        for tally in self._tallies:
            if (site := _site_of(tally)) and site not in self._full:
                self._ready[Outcome(tally.outcome)][site] = tally.urls

    def _turns(self, count: int) -> dict[str, int]:
        """Return how many to lease from which sites. Those with the fewest leases come first."""
        with_room = (site for site in self._ready[Outcome.QUEUED] if self._room_of(site) > 0)
        sites = sorted(
            islice(with_room, self._pacer.total_concurrency), key=self._leased.__getitem__
        )
        turns = {}
        for site in sites:
            if count > 0:
                turns[site] = min(count, self._room_of(site), max(2, count // len(sites)))
                count -= turns[site]
        return turns

    async def _lease_from(self, site: str, count: int, level: int | None) -> list[Entry]:
        group, ready = _PREFIXES[Outcome.QUEUED] + site, self._ready[Outcome.QUEUED]
        entries = await self._frontier.lease(Outcome.QUEUED, count, level, group)
        self._note_leased(site, len(entries))
        self._since_sitemap[site] += len(entries)
        if len(entries) < count:
            ready.pop(site, None)
        return entries

    async def _begin_sites(self, count: int, level: int | None) -> list[Entry]:
        """Lease URLs that have no group. One whose site has no room goes to that site's queue."""
        entries = []
        for entry in await self._frontier.lease(Outcome.QUEUED, count, level):
            self._begun.add(site := self._scope.site_of(entry))
            if self._room_of(site) > 0:
                self._note_leased(site, 1)
                entries.append(entry)
            else:
                await self._frontier.commit(entry, results.Deferred())
                self._frontier.changed.set()
        return entries

    async def _look_ahead(self) -> None:
        """Request the last sites' robots.txt, so that the wait for any that are down starts now."""
        self._looks_ahead = False
        for entry in await self._frontier.lease(Outcome.QUEUED, _LAST_SITES):
            self._crawl.runner.spawn(self._load_robots(entry.url))
            self._begun.discard(self._scope.site_of(entry))  # it keeps its place in the list
            await self._frontier.commit(entry, results.Deferred())

    async def _load_robots(self, url: str) -> None:
        with suppress(Exception):  # the URL's own request meets the same error
            await self._crawl.robots.rules_for(url)

    async def _lease_sitemaps(self, count: int) -> list[Entry]:
        entries: list[Entry] = []
        for site in list(islice(self._wanting_sitemaps(), count)):
            del self._since_sitemap[site]
            group = _PREFIXES[Outcome.UNREAD] + site
            if leased := await self._frontier.lease(Outcome.UNREAD, 1, None, group):
                self._note_leased(site, 1)
                entries += leased
            else:
                self._ready[Outcome.UNREAD].pop(site, None)
        return entries

    def _wanting_sitemaps(self) -> Iterator[str]:
        queues = self._ready[Outcome.QUEUED]
        for site in self._ready[Outcome.UNREAD]:
            is_done = site not in queues and site not in self._room
            is_due = self._since_sitemap[site] >= URLS_BETWEEN_CHORES
            if is_done or (is_due and queues.get(site, 0) < QUEUE_THAT_NEEDS_NO_SITEMAP):
                yield site

    def _place_of(self, entry: Entry) -> tuple[str, Host]:
        """Return a lease's site and host. Checks keep a pace of their own, and so have no site."""
        site = "" if entry.purpose is Purpose.CHECK else self._scope.site_of(entry)
        return site, self._pacer.host(entry.url)

    def _room_of(self, site: str) -> int:
        return self._room.get(site, self._usual_room)

    def _note_leased(self, site: str, count: int) -> None:
        if count:
            self._room[site] = self._room_of(site) - count
            self._leased[site] += count

    def _room_at(self, host: Host | None) -> int:
        """Return how many leases a host may have: a few more than it takes, or a second's worth."""
        at_once = host.pace.throttle.limit if host else self._pacer.concurrency
        spacing = host.pace.spacing if host else self._crawl.config.delay
        most = at_once + max(1, at_once // 2)
        return min(most, math.ceil(1 / spacing)) if spacing else most


def _site_of(tally: Tally) -> str:
    """Return the site whose queued URLs or unread sitemaps are counted, or "" for any others."""
    prefix = _PREFIXES.get(Outcome(tally.outcome))
    return tally.group.removeprefix(prefix) if prefix else ""
