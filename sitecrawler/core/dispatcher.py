"""Leases URLs as the downloader has room for them, and knows when the crawl is over."""

import math
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from sitecrawler.core.chain_review import ChainReview
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.queue import QUEUE_THAT_NEEDS_NO_SITEMAP, URLS_BETWEEN_CHORES, Queue
from sitecrawler.core.retries import give_last_tries
from sitecrawler.ledger import ending, results
from sitecrawler.ledger.reasons import TRAP_REASONS
from sitecrawler.ledger.records import PENDING, Entry, Outcome, Purpose, Tally, total

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


class Dispatcher:
    """Chooses the URLs to fetch next and, when there are none, what else is left to do.

    With nothing leased and nothing queued it tries, in order: the next sitemap, the reviews,
    larger shares of the cap, a last try for dead letters, the plug-ins' `on_idle`, releasing held
    rows, and a final `on_idle`. The crawl has reached its end when none of these gives more work.
    """

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._plugins = crawl.plugins
        self._arguments = crawl.arguments
        self._review_chains = ChainReview(crawl)
        self._reviewed_at = time.time()
        self.queue = Queue(crawl)
        self._most_leased = sys.maxsize
        self._reading_sitemaps = False
        self._sitemap_at = self._review_at = URLS_BETWEEN_CHORES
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

    async def restart_levels(self) -> None:
        """Go back to the first level, since URLs of any depth may have become due."""
        if self._level is not None:
            self._level = 0
            await self._ledger.note("level", 0)

    async def _step(self) -> list[Entry]:
        frontier = self._frontier
        if frontier.discovered:
            self.ending = None
            await frontier.flush()
        if frontier.committed >= self._sitemap_at and self._level is None:
            frontier.changed.set()
            return await self._do_chores()
        room = self.queue.room()
        if room <= 0 or await self._plugins.first(Plugin.before_lease):
            return []
        entries = await frontier.lease(Outcome.WAITING, room)
        if len(entries) < room and not self.queue.is_cap_full:
            room = min(room - len(entries), self._most_leased)
            entries += await self.queue.lease(room, self._level)
        if entries:
            self.ending = None
            return await self._choose(entries)
        if not frontier.leases:
            return [] if self.ending else await self._at_rest()
        return await self._next_sitemap() if self._reading_sitemaps else []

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
            elif self.queue.puts_back(entry, self._level):
                put_back.append(entry)
            elif result:
                was_deferred = True
                put_back.append(entry)
            else:
                ready.append(entry)
        # While plug-ins defer the head of the queue, leasing more would only put more back.
        self._most_leased = 2 * len(ready) + 1 if was_deferred else sys.maxsize
        new = [entry for entry in ready if not entry.counted]
        for entry in await self.queue.count_against_cap(new) if new else ():
            entry.counted = True
        if beyond_cap := [entry for entry in new if not entry.counted]:
            frontier.changed.set()
        for entry in put_back + beyond_cap:
            await frontier.commit(entry, results.Deferred())
        ready = [entry for entry in ready if entry.counted]
        ranks = [entry.rank for entry in ready if entry.purpose is Purpose.PAGE]
        frontier.rank = ranks[-1] if ranks else frontier.rank
        return ready

    async def _next_sitemap(self) -> list[Entry]:
        leases = self._frontier.leases.values()
        if self.queue.is_cap_full or any(each.purpose is Purpose.SITEMAP for each in leases):
            return []
        entries = await self._frontier.lease(Outcome.UNREAD, 1)
        self._reading_sitemaps = bool(entries)
        return entries

    async def _do_chores(self) -> list[Entry]:
        done, tallies = self._frontier.committed, self._frontier.tallies
        self._sitemap_at = done + URLS_BETWEEN_CHORES
        if done >= self._review_at:
            held = sum(tally.urls for tally in tallies if tally.reason in TRAP_REASONS)
            self._review_at = done + max(URLS_BETWEEN_CHORES, held // 4, done // 10)
            await self._review()
            await self._crawl.holds.make_due_before(self._reviewed_at)
            self._reviewed_at = time.time()
        needs_more = total(tallies, Outcome.QUEUED) < QUEUE_THAT_NEEDS_NO_SITEMAP
        return await self._next_sitemap() if needs_more else []

    async def _review(self) -> None:
        await self._review_chains()
        await self._plugins.run(Plugin.review)

    async def _at_rest(self) -> list[Entry]:
        """Find what is left to do when this worker has no lease and the queue gave nothing."""
        frontier = self._frontier
        if self._level is not None:
            level = await self._ledger.read_note("level") or 0
            if level != self._level:
                self._level = level
                frontier.changed.set()
                return []
        tallies = self.queue.within_shares(await frontier.tally())
        if total(tallies, Outcome.LEASED, Outcome.WAITING):
            return []
        queued = total(tallies, Outcome.QUEUED)
        if self.queue.is_cap_full and (queued or total(tallies, Outcome.UNREAD)):
            if not (await self._has_last_tries(tallies) or await self._has_final_work(tallies)):
                self.ending = self.queue.at_cap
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
        if total(self.queue.within_shares(tallies), *PENDING) or await self.queue.raise_shares():
            self._frontier.changed.set()
        elif (
            await self._has_last_tries(tallies)
            or await self._plugins.first(Plugin.on_idle, final=False)
            or await self._has_final_work(tallies)
        ):
            return
        elif total(tallies, *PENDING):
            self.ending = self.queue.at_cap
        elif total(tallies, Outcome.PAGE):
            self.ending = ending.FINISHED
        else:
            # A site that gave its start page has not failed, even if the user's code kept nothing.
            notes = await self._ledger.notes()
            failure = ending.start_failed(notes.get("start_failure"))
            has_responded = notes.get("start_page") or "a listed URL answered" in notes
            self.ending = ending.FINISHED if has_responded else failure
