"""Leases URLs as the downloader has room for them, and knows when the crawl is over."""

import math
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from sitecrawler.core.chain_review import ChainReview
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.retries import give_last_tries
from sitecrawler.ledger import ending, results
from sitecrawler.ledger.reasons import TRAP_REASONS
from sitecrawler.ledger.records import PENDING, Entry, Outcome, Purpose, Tally, total

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


# A queue that never empties must not keep sitemaps unread and groups unreviewed.
_URLS_BETWEEN_CHORES = 1000
_QUEUE_THAT_NEEDS_NO_SITEMAP = 50_000
_RANKS_FOR_A_BLOCKED_HOST = 50


class Dispatcher:
    """Chooses the URLs to fetch next and, when there are none, what else is left to do.

    With nothing leased and nothing queued it tries, in order: the next sitemap, the reviews, a
    last try for dead letters, the plug-ins' `on_idle`, releasing held rows, and a final `on_idle`.
    The crawl has reached its end when none of these gives more work.
    """

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._pacer = crawl.pacer
        self._plugins = crawl.plugins
        self._arguments = crawl.arguments
        self._review_chains = ChainReview(crawl)
        self._reviewed_at = time.time()
        self._cap_is_full = False
        self._most_leased = sys.maxsize
        self._reading_sitemaps = False
        self._sitemap_at = self._review_at = _URLS_BETWEEN_CHORES
        # With max_depth a level is finished before the next begins, so that depths are exact.
        self._level: int | None = None if crawl.arguments.max_depth is None else 0
        # These are called each time that all possible leases have been taken.
        self.after_step: list[Callable[[], None]] = []
        # It is set while no worker has anything left that it may do.
        self.ending: ending.Ending | None = None

    async def step(self) -> list[Entry]:
        """Lease and return the entries to fetch now."""
        entries = await self._step()
        for callback in self.after_step:
            callback()
        return entries

    async def _step(self) -> list[Entry]:
        frontier = self._frontier
        if frontier.discovered:
            self.ending = None
            await frontier.flush()
        if frontier.committed >= self._sitemap_at and self._level is None:
            frontier.changed.set()
            return await self._do_chores()
        room = self._room()
        if room <= 0:
            return []
        entries = await frontier.lease(Outcome.WAITING, room)
        if len(entries) < room and not self._cap_is_full:
            room = min(room - len(entries), self._most_leased)
            entries += await frontier.lease(Outcome.QUEUED, room, self._level)
        if entries:
            self.ending = None
            return await self._choose(entries)
        if not frontier.leases:
            return [] if self.ending else await self._at_rest()
        return await self._next_sitemap() if self._reading_sitemaps else []

    def _room(self) -> int:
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

    def _is_held_up(self, entry: Entry) -> bool:
        """Whether the entry's host is paused or down while another host could be served."""
        pacer, now = self._pacer, time.time()
        return bool(pacer.host(entry.url).obstacle(now)) and any(
            host.good_urls and not host.obstacle(now) for host in pacer.hosts.values()
        )

    async def _choose(self, entries: list[Entry]) -> list[Entry]:
        """Return those of the leased entries that are to be fetched, and commit the others."""
        frontier = self._frontier
        ready: list[Entry] = []
        put_back: list[Entry] = []
        was_deferred = False
        batch = {entry.id for entry in entries}
        under_way = [each for each in frontier.leases.values() if each.id not in batch]
        for entry in entries:
            if entry.counted:
                ready.append(entry)
                continue
            result = await self._plugins.first(Plugin.on_lease, entry, [*under_way, *ready])
            if result and not isinstance(result, results.Deferred):
                await frontier.commit(entry, result)
            elif self._level is None and len(self._pacer.hosts) > 1 and self._is_held_up(entry):
                entry.rank += _RANKS_FOR_A_BLOCKED_HOST
                put_back.append(entry)
            elif result:
                was_deferred = True
                put_back.append(entry)
            else:
                ready.append(entry)
        # While plug-ins defer the head of the queue, leasing more would only put more back.
        self._most_leased = 2 * len(ready) + 1 if was_deferred else sys.maxsize
        new = [entry for entry in ready if not entry.counted]
        cap = self._arguments.max_pages
        cap += sum(self._crawl.opening.room_given_back.values()) if cap else 0
        room = await self._ledger.count_against_cap(new, cap) if new else 0
        for entry in new[:room]:
            entry.counted = True
        if room < len(new):
            self._cap_is_full = True
            frontier.changed.set()
        for entry in put_back + new[room:]:
            await frontier.commit(entry, results.Deferred())
        ready = [entry for entry in ready if entry.counted]
        ranks = [entry.rank for entry in ready if entry.purpose is Purpose.PAGE]
        frontier.rank = ranks[-1] if ranks else frontier.rank
        return ready

    async def _next_sitemap(self) -> list[Entry]:
        leases = self._frontier.leases.values()
        if self._cap_is_full or any(each.purpose is Purpose.SITEMAP for each in leases):
            return []
        entries = await self._frontier.lease(Outcome.UNREAD, 1)
        self._reading_sitemaps = bool(entries)
        return entries

    async def _do_chores(self) -> list[Entry]:
        done, tallies = self._frontier.committed, self._frontier.tallies
        self._sitemap_at = done + _URLS_BETWEEN_CHORES
        if done >= self._review_at:
            held = sum(tally.urls for tally in tallies if tally.reason in TRAP_REASONS)
            self._review_at = done + max(_URLS_BETWEEN_CHORES, held // 4, done // 10)
            await self._review()
            await self._crawl.holds.make_due_before(self._reviewed_at)
            self._reviewed_at = time.time()
        needs_more = total(tallies, Outcome.QUEUED) < _QUEUE_THAT_NEEDS_NO_SITEMAP
        return await self._next_sitemap() if needs_more else []

    async def _review(self) -> None:
        await self._review_chains()
        await self._plugins.run(Plugin.review)

    async def _at_rest(self) -> list[Entry]:
        """Find what is left to do when this worker has no lease and the queue gave nothing."""
        frontier = self._frontier
        if self._level is not None:
            level = (await self._ledger.notes()).get("level", 0)
            if level != self._level:
                self._level = level
                frontier.changed.set()
                return []
        tallies = await frontier.tally()
        if total(tallies, Outcome.LEASED, Outcome.WAITING):
            return []
        queued = total(tallies, Outcome.QUEUED)
        if self._cap_is_full and (queued or total(tallies, Outcome.UNREAD)):
            if not (await self._has_last_tries(tallies) or await self._has_final_work(tallies)):
                cap = self._arguments.max_pages, self._arguments.cap_is_default
                self.ending = ending.at_cap(*cap)
        elif queued:
            if self._level is not None and self._level < (self._arguments.max_depth or 0):
                self._level += 1
                await self._ledger.note("level", self._level)
                frontier.changed.set()
        elif sitemaps := await self._next_sitemap():
            return sitemaps
        else:
            await self._review()
            await self._finish_if_done()
        return []

    async def _has_last_tries(self, tallies: list[Tally]) -> bool:
        if not total(tallies, Outcome.DEAD):
            return False
        await give_last_tries(self._frontier, self._ledger)
        if has_some := bool(total(await self._frontier.tally(), Outcome.WAITING, Outcome.LEASED)):
            self._frontier.changed.set()
        return has_some

    async def _has_final_work(self, tallies: list[Tally]) -> bool:
        """Start the work that is due even at the cap, and return whether there is any."""
        if not total(tallies, Outcome.UNDECIDED):
            return bool(await self._plugins.first(Plugin.on_idle, final=True))
        await self._crawl.holds.make_due_before(math.inf)
        self._frontier.changed.set()
        return True

    async def _finish_if_done(self) -> None:
        tallies = await self._frontier.tally()
        if total(tallies, *PENDING):
            self._frontier.changed.set()
        elif (
            await self._has_last_tries(tallies)
            or await self._plugins.first(Plugin.on_idle, final=False)
            or await self._has_final_work(tallies)
        ):
            return
        elif total(tallies, Outcome.PAGE):
            self.ending = ending.FINISHED
        else:
            # A site that gave its start page has not failed, even if the user's code kept nothing.
            notes = await self._ledger.notes()
            failure = ending.start_failed(notes.get("start_failure"))
            has_responded = notes.get("start_page") or "a listed URL answered" in notes
            self.ending = ending.FINISHED if has_responded else failure
