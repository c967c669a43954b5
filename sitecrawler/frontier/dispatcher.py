"""Keeps the downloader supplied from the ledger, and knows when the crawl is over."""

import time
from collections.abc import Callable

from scrapy import Request

from sitecrawler.frontier.frontier import Run
from sitecrawler.frontier.review import review
from sitecrawler.model import ending
from sitecrawler.model.reasons import TRAP_REASONS, Outcome
from sitecrawler.model.records import Entry, total
from sitecrawler.traps.leads import RANKS_A_FILTER, Kind

# A queue that never empties must not keep sitemaps unread and shelves unreviewed.
_URLS_BETWEEN_CHORES = 1000
_QUEUE_THAT_NEEDS_NO_SITEMAP = 50_000
_RANKS_FOR_A_BLOCKED_HOST = 50


class Dispatcher:
    def __init__(self, run: Run, send: Callable[[Request], None]) -> None:
        self._run = run
        self._send = send
        self._cap_is_full = False
        self._reading_sitemaps = False
        self._sitemap_at = self._review_at = _URLS_BETWEEN_CHORES
        # With max_depth a level is finished before the next begins, so that depths are exact.
        self._level: int | None = None if run.arguments.max_depth is None else 0

    async def step(self) -> None:
        run, ledger = self._run, self._run.ledger
        if run.settled >= self._sitemap_at and self._level is None:
            await self._do_chores()
        room = self._room()
        if room <= 0:
            return
        entries = await ledger.lease(Outcome.WAITING, room)
        if len(entries) < room and not self._cap_is_full:
            entries += await ledger.lease(Outcome.QUEUED, room - len(entries), self._level)
        if entries:
            await self._dispatch(entries)
        elif not run.in_hand:
            await self._at_rest()
        elif self._reading_sitemaps:
            await self._read_a_sitemap()

    def _room(self) -> int:
        """A little more than the hosts take at once, so that the next request is always ready."""
        run, config = self._run, self._run.config
        busy, sites = len(run.in_hand), 1
        if len(run.pacer.hosts) > 1:
            moving = [each for each in run.in_hand.values() if not self._is_held_up(each)]
            busy = max(len(moving), busy - config.total_concurrency // 2)
            sites = len({run.pacer.host(entry.url).pace.name for entry in moving}) or 1
        at_once = min(config.total_concurrency, config.concurrency * sites)
        return at_once + max(1, at_once // 2) - busy

    def _is_held_up(self, entry: Entry) -> bool:
        """Whether its host is blocked while another could be served."""
        pacer, now = self._run.pacer, time.time()
        return bool(pacer.host(entry.url).obstacle(now)) and any(
            host.good_urls and not host.obstacle(now) for host in pacer.hosts.values()
        )

    def _is_early(self, entry: Entry, ready: list[Entry]) -> bool:
        """Filters wait for plainer listings even when there is room, as those may find it all."""
        if entry.facts.get("lead", {}).get("kind") != Kind.FILTER:
            return False
        others = (*self._run.in_hand.values(), *ready)
        return any(other.rank < entry.rank - RANKS_A_FILTER // 2 for other in others)

    async def _dispatch(self, entries: list[Entry]) -> None:
        run = self._run
        ready: list[Entry] = []
        put_back: list[Entry] = []
        for entry in entries:
            if entry.id in run.in_hand:
                continue  # our own lease ran out, and has come back to us
            if entry.counted:
                ready.append(entry)
            elif "start" not in entry.facts and await run.traps.hold_at_turn(entry):
                await run.ledger.commit(entry)
                run.changed.set()
            elif self._level is None and len(run.pacer.hosts) > 1 and self._is_held_up(entry):
                entry.rank += _RANKS_FOR_A_BLOCKED_HOST
                put_back.append(entry)
            elif self._is_early(entry, ready):
                put_back.append(entry)
            else:
                ready.append(entry)
        new = [entry for entry in ready if not entry.counted]
        room = await run.ledger.count_against_cap(new, run.arguments.max_pages) if new else 0
        for entry in new[:room]:
            entry.counted = True
        if room < len(new):
            self._cap_is_full = True
            run.changed.set()
        for entry in put_back + new[room:]:
            await run.ledger.commit(entry.conclude(Outcome.QUEUED))
        for entry in ready:
            if entry.counted:
                run.rank = entry.rank if "sitemap" not in entry.facts else run.rank
                self._send(run.request_for(entry))

    async def _read_a_sitemap(self) -> bool:
        if self._cap_is_full or any("sitemap" in each.facts for each in self._run.in_hand.values()):
            return False
        entries = await self._run.ledger.lease(Outcome.UNREAD, 1)
        self._reading_sitemaps = bool(entries)
        await self._dispatch(entries)
        return bool(entries)

    async def _do_chores(self) -> None:
        run = self._run
        self._sitemap_at = run.settled + _URLS_BETWEEN_CHORES
        if total(run.tallies, Outcome.QUEUED) < _QUEUE_THAT_NEEDS_NO_SITEMAP:
            await self._read_a_sitemap()
        if run.settled >= self._review_at:
            held = sum(tally.urls for tally in run.tallies if tally.reason in TRAP_REASONS)
            self._review_at = run.settled + max(_URLS_BETWEEN_CHORES, held // 4, run.settled // 10)
            await review(run)

    async def _at_rest(self) -> None:
        """Nothing is in hand here, and the queue gave nothing."""
        run = self._run
        if self._level is not None:
            level = (await run.ledger.notes()).get("level", 0)
            if level != self._level:
                self._level = level
                run.changed.set()
                return
        if await self._is_busy():
            return
        queued = total(run.tallies, Outcome.QUEUED)
        if self._cap_is_full and (queued or total(run.tallies, Outcome.UNREAD)):
            run.stop(ending.at_cap(run.arguments))
        elif queued:
            if self._level is not None and self._level < (run.arguments.max_depth or 0):
                self._level += 1
                await run.ledger.note("level", self._level)
                run.changed.set()
        elif not await self._read_a_sitemap():
            await review(run)
            await self._finish_if_done()

    async def _is_busy(self) -> bool:
        self._run.tallies = await self._run.ledger.tally()
        return bool(total(self._run.tallies, Outcome.LEASED, Outcome.WAITING))

    async def _finish_if_done(self) -> None:
        run = self._run
        if await self._is_busy() or total(run.tallies, Outcome.QUEUED, Outcome.UNREAD):
            run.changed.set()
        elif total(run.tallies, Outcome.PAGE):
            run.stop(ending.FINISHED)
        elif run.tallies:
            run.stop(ending.start_failed((await run.ledger.notes()).get("start_failure")))
