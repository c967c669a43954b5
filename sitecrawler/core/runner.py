"""The tasks behind the scheduler: they keep its queue supplied, and end the run."""

import asyncio
import contextlib
from collections.abc import Callable

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from sitecrawler.core import scrapy_internals as internals
from sitecrawler.core.closing import Closer
from sitecrawler.core.dispatcher import Dispatcher
from sitecrawler.core.exchange import Exchange
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.housekeeping import Housekeeper
from sitecrawler.core.opening import Opening
from sitecrawler.core.seeding import Seeding
from sitecrawler.features.outages.detector import OutageDetector
from sitecrawler.ledger import ending
from sitecrawler.net.meta import LEASE
from sitecrawler.net.pacing import Pacer

_TICK = 0.1
_TICKS_A_SYNC = 3


class Runner:
    def __init__(
        self,
        crawler: Crawler,
        opening: Opening,
        seeding: Seeding,
        dispatcher: Dispatcher,
        exchange: Exchange,
        housekeeper: Housekeeper,
        frontier: Frontier,
        pacer: Pacer,
        spells: OutageDetector,
        closer: Closer,
    ) -> None:
        self._crawler = crawler
        self._opening = opening
        self._seeding = seeding
        self._dispatcher = dispatcher
        self._exchange = exchange
        self._housekeeper = housekeeper
        self._frontier = frontier
        self._pacer = pacer
        self._spells = spells
        self._closer = closer
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def is_done(self) -> bool:
        """Whether the whole crawl is. Scrapy then sends `spider_idle`, and closes the spider."""
        return self._is_at_rest and not self._seeding.is_due

    @property
    def _is_at_rest(self) -> bool:
        return self._dispatcher.ending is not None and not self._frontier.discovered

    async def open(self, deliver: Callable[[Request], None]) -> None:
        """`deliver` takes each leased request."""
        crawler = self._crawler
        internals.scrape_with(crawler.engine, self._exchange.receive, _is_leased)
        crawler.signals.connect(self._idle, signals.spider_idle)
        with self._closer.on_error():
            await self._opening.open()
            await self._housekeeper.sync()
        jobs = (self._supply(deliver), self._keep_house(), self._close_when_ended())
        self._tasks = list(map(asyncio.create_task, jobs))

    async def close(self, reason: str) -> None:
        closer, reached = self._closer, self._dispatcher.ending
        if not (reached and reached.reason == reason and self.is_done):
            reached = ending.from_scrapy(reason)
            if not closer.ending:  # with no request open, it is here before the watch sees it
                self._housekeeper.stop_waiting()
        closer.stop(closer.ending or reached)
        self._pacer.close()
        self._spells.close()
        for task in self._tasks[:2]:  # the last may be the caller
            task.cancel()
        await self._exchange.close()
        with closer.on_error():
            assert closer.ending
            await self._housekeeper.close(closer.ending)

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
                for request in await self._exchange.requests_for(entries):
                    deliver(request)
                if (reached := self._dispatcher.ending) and reached.reason == "page_cap":
                    self._closer.stop(reached)  # whatever start() or an idle handler still has
                elif entries or self.is_done > was_done:
                    internals.wake(engine)
                await asyncio.sleep(0)
                await changed.wait()

    async def _seed_when_due(self) -> None:
        """A spider's own start() goes first, with all that it leads to, since it may sign in."""
        if self._seeding.is_due and (
            not self._seeding.waits_for_start
            or (self._is_at_rest and internals.has_read_start(self._crawler.engine))
        ):
            await self._seeding.run()
            self._dispatcher.ending = None

    async def _keep_house(self) -> None:
        with self._closer.on_error():
            while True:
                for _ in range(_TICKS_A_SYNC):
                    await asyncio.sleep(_TICK)
                    self._frontier.changed.set()
                await self._housekeeper.sync()

    async def _close_when_ended(self) -> None:
        engine, closer = self._crawler.engine, self._closer
        await self._started()
        while not closer.ending and not internals.is_closing(engine):
            if internals.start_has_died(engine):
                closer.stop(ending.START_ERROR)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(closer.stopped.wait(), _TICK)
        self._pacer.close()
        self._spells.close()
        self._tasks[0].cancel()
        if not closer.ending:
            self._housekeeper.stop_waiting()
        elif not internals.is_closing(engine):
            await engine.close_spider_async(reason=closer.ending.reason)

    async def _started(self) -> None:
        engine = self._crawler.engine
        while not engine.running and engine.spider:
            await asyncio.sleep(0.001)


def _is_leased(request: Request) -> bool:
    return LEASE in request.meta
