"""The tasks behind the scheduler: they keep its queue supplied, and end the run."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.exceptions import CloseSpider

from sitecrawler.core import scrapy_internals as internals
from sitecrawler.core.housekeeping import Housekeeper
from sitecrawler.ledger import ending
from sitecrawler.net.meta import LEASE

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


_TICK = 0.1
_TICKS_A_SYNC = 3


class Runner:
    """Runs three tasks: one supplies leases, one keeps the ledger current, one ends the run."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._crawler = crawl.crawler
        self._seeding = crawl.seeding
        self._dispatcher = crawl.dispatcher
        self._exchange = crawl.exchange
        self._frontier = crawl.frontier
        self._closer = crawl.closer
        self._tasks: list[asyncio.Task[None]] = []
        self._spawned: set[asyncio.Task[None]] = set()
        self.housekeeper = Housekeeper(crawl)
        # These are called when the run begins to end, to wake whatever is still waiting.
        self.on_stop: list[Callable[[], None]] = [crawl.pacer.close]

    @property
    def is_done(self) -> bool:
        """Whether the whole crawl is done, so that Scrapy may send `spider_idle` and close."""
        return self._is_at_rest and not self._seeding.is_due

    @property
    def _is_at_rest(self) -> bool:
        return self._dispatcher.ending is not None and not self._frontier.discovered

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a plug-in's work as a task, which is cancelled before the leases are given back."""
        self._spawned.add(task := asyncio.create_task(work))
        task.add_done_callback(self._spawned.discard)

    async def open(self, deliver: Callable[[Request], None]) -> None:
        """Open the crawl and start the tasks. `deliver` takes each leased request."""
        crawler = self._crawler
        internals.scrape_with(crawler.engine, self._exchange.receive, _is_leased)
        crawler.signals.connect(self._idle, signals.spider_idle)
        with self._closer.on_error():
            await self._crawl.opening.open()
            await self.housekeeper.sync()
        jobs = (self._supply(deliver), self._keep_house(), self._close_when_ended())
        self._tasks = list(map(asyncio.create_task, jobs))

    async def close(self, reason: str) -> None:
        closer, reached = self._closer, self._dispatcher.ending
        if not (reached and reached.reason == reason and self.is_done):
            reached = ending.from_scrapy(reason)
            if not closer.ending:  # with no request open, this may come before any task sees it
                self.housekeeper.stop_waiting()
        closer.stop(closer.ending or reached)
        self._stop_waiting()
        for task in self._tasks[:2]:  # the third task may be the caller
            task.cancel()
        for task in self._spawned:
            task.cancel()
        await asyncio.gather(*self._spawned, return_exceptions=True)
        with closer.on_error():
            assert closer.ending
            await self.housekeeper.close(closer.ending)

    def _stop_waiting(self) -> None:
        for callback in self.on_stop:
            callback()

    def _idle(self) -> None:
        if (reached := self._dispatcher.ending) and reached != ending.FINISHED:
            raise CloseSpider(reached.reason)

    async def _supply(self, deliver: Callable[[Request], None]) -> None:
        engine, changed = self._crawler.engine, self._frontier.changed
        with self._closer.on_error():
            await self._started()
            while not self._closer.ending:
                changed.clear()
                await self._seed_when_due()
                was_done, entries = self.is_done, await self._dispatcher.step()
                if internals.is_closing(engine):  # the pipelines may be closed to held rows
                    return
                for request in await self._exchange.requests_for(entries):
                    deliver(request)
                if (reached := self._dispatcher.ending) and reached.reason == "page_cap":
                    await self._end_at_cap(reached)
                elif entries or self.is_done > was_done:
                    internals.wake(engine)
                await asyncio.sleep(0)
                await changed.wait()

    async def _seed_when_due(self) -> None:
        """Queue the start URLs after all that a spider's own start() leads to: it may sign in."""
        if self._seeding.is_due and (
            not self._seeding.waits_for_start
            or (self._is_at_rest and internals.has_read_start(self._crawler.engine))
        ):
            await self._seed()

    async def _seed(self) -> None:
        await self._seeding.run()
        self._dispatcher.ending = None

    async def _end_at_cap(self, reached: ending.Ending) -> None:
        """Stop whatever start() or an idle handler still has, unless other sites have not begun."""
        if self._seeding.is_due and not self._dispatcher.queue.is_cap_full:
            await self._seed()
            self._frontier.changed.set()
        else:
            self._closer.stop(reached)

    async def _keep_house(self) -> None:
        with self._closer.on_error():
            while True:
                for _ in range(_TICKS_A_SYNC):
                    await asyncio.sleep(_TICK)
                    self._frontier.changed.set()
                await self.housekeeper.sync()

    async def _close_when_ended(self) -> None:
        engine, closer = self._crawler.engine, self._closer
        await self._started()
        while not closer.ending and not internals.is_closing(engine):
            if internals.start_has_died(engine):
                closer.stop(ending.START_ERROR)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(closer.stopped.wait(), _TICK)
        self._stop_waiting()
        self._tasks[0].cancel()
        if not closer.ending:
            self.housekeeper.stop_waiting()
        elif not internals.is_closing(engine):
            await engine.close_spider_async(reason=closer.ending.reason)

    async def _started(self) -> None:
        engine = self._crawler.engine
        while not engine.running and engine.spider:
            await asyncio.sleep(0.001)


def _is_leased(request: Request) -> bool:
    return LEASE in request.meta
