"""Says how many URLs to lease, which ones, and how many of them the cap on pages allows."""

import time
from typing import TYPE_CHECKING

from sitecrawler.ledger import ending
from sitecrawler.ledger.records import Entry, Outcome, Tally

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl

# A queue that never empties must not keep sitemaps unread and groups unreviewed.
URLS_BETWEEN_CHORES = 1000
QUEUE_THAT_NEEDS_NO_SITEMAP = 50_000
_RANKS_FOR_A_BLOCKED_HOST = 50


class Queue:
    """The dispatcher's view of the queued URLs: one line, by rank. A plug-in may replace it."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._pacer = crawl.pacer
        self.cap = crawl.arguments.max_pages
        self.at_cap = ending.at_cap(self.cap, crawl.arguments.cap_is_default)
        self.is_cap_full = False

    def room(self) -> int:
        """Return how many to lease: a few more than the hosts take, so that one is always ready."""
        pacer, leases = self._pacer, self._frontier.leases
        busy, sites = len(leases), 1
        if len(pacer.hosts) > 1:
            moving = [each for each in leases.values() if not self._is_held_up(each)]
            busy = max(len(moving), busy - pacer.total_concurrency // 2)
            sites = len({pacer.host(entry.url).pace.name for entry in moving}) or 1
        at_once = min(pacer.total_concurrency, pacer.concurrency * sites)
        spare = max(1, at_once // 2)
        # A lease keeps no host busy while its response waits, in the pool or anywhere else.
        waiting = len(self._frontier.paused) + len(self._crawl.order.waiting)
        room = at_once + spare - busy + waiting + min(self._crawl.pool.waiting, at_once)
        # A call to Redis costs much the same for several leases as for one.
        return room + spare - 1 if room > 0 and self._ledger.fleet else room

    async def lease(self, count: int, level: int | None) -> list[Entry]:
        """Lease up to so many queued URLs. `level` is the highest rank to take, if there is one."""
        return await self._frontier.lease(Outcome.QUEUED, count, level)

    def puts_back(self, entry: Entry, level: int | None) -> bool:
        """Return whether a leased URL goes back to the queue, since its host cannot take it now."""
        if level is not None or len(self._pacer.hosts) == 1 or not self._is_held_up(entry):
            return False
        entry.rank += _RANKS_FOR_A_BLOCKED_HOST
        return True

    async def count_against_cap(self, entries: list[Entry]) -> list[Entry]:
        """Count and return those of the entries for which the cap has room."""
        cap = self.cap and self.cap + sum(self._crawl.opening.room_given_back.values())
        room = await self._ledger.count_against_cap(entries, cap)
        self.is_cap_full |= room < len(entries)
        return entries[:room]

    async def count_hop(self, source: Entry, target: Entry) -> bool:
        """Return whether the cap lets a redirect's target be fetched now. It costs nothing here."""
        return True

    def within_shares(self, tallies: list[Tally]) -> list[Tally]:
        """Return the counts without the URLs that a share of the cap keeps in the queue."""
        return tallies

    async def raise_shares(self) -> bool:
        """Give out what is left of the cap, and return whether that lets more URLs go."""
        return False

    def _is_held_up(self, entry: Entry) -> bool:
        """Whether the entry's host is paused or down while another host could be served."""
        pacer, now = self._pacer, time.time()
        return bool(pacer.host(entry.url).obstacle(now)) and any(
            host.good_urls and not host.obstacle(now) for host in pacer.hosts.values()
        )
