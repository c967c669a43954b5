"""Scrapy's scheduler, with the ledger as its queue."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Iterator
from typing import Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from sitecrawler.fetch.failures import StoppingError
from sitecrawler.frontier.dispatcher import Dispatcher
from sitecrawler.frontier.frontier import Run, run_of
from sitecrawler.frontier.opening import open_run
from sitecrawler.model import ending
from sitecrawler.model.errors import CrawlError, ExitCode
from sitecrawler.model.reasons import Outcome
from sitecrawler.utils.log import logger

_TICK = 0.1
_TICKS_A_SYNC = 3


class LedgerScheduler(BaseScheduler):
    """Holds only the few requests that are about to be sent."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = run_of(crawler)
        self._ready: deque[Request] = deque()
        self._tasks: list[asyncio.Task[None]] = []
        self._closing: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open(self._run))

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(self._run, reason))

    def enqueue_request(self, request: Request) -> bool:
        self._ready.append(request)
        return True

    def next_request(self) -> Request | None:
        return self._ready.popleft() if self._ready else None

    def has_pending_requests(self) -> bool:
        """A run ends itself, since other workers may yet give it work."""
        return True

    async def _open(self, run: Run) -> None:
        try:
            await open_run(run)
        except CrawlError as error:
            run.stop(ending.from_error(error))
        self._tasks = [asyncio.create_task(job(run)) for job in (self._feed, self._keep_house)]
        self._closing = asyncio.create_task(self._close_when_ended(run))

    async def _feed(self, run: Run) -> None:
        engine = self._crawler.engine
        feeder = Dispatcher(run, engine.crawl)
        with _ending_on_error(run):
            while not engine.running:
                await asyncio.sleep(0.001)
            while not run.ending:
                run.changed.clear()
                await feeder.step()
                await asyncio.sleep(0)
                await run.changed.wait()

    async def _keep_house(self, run: Run) -> None:
        with _ending_on_error(run):
            while True:
                for _ in range(_TICKS_A_SYNC):
                    await asyncio.sleep(_TICK)
                    run.changed.set()
                await run.traps.sync()
                await run.ledger.flush()
                run.tallies = await run.ledger.tally()

    async def _close_when_ended(self, run: Run) -> None:
        engine = self._crawler.engine
        while not engine.running:
            await asyncio.sleep(0.001)
        # Scrapy sends no signal when it begins to close, and waits for requests that wait here.
        while not run.ending and engine.running and not (engine._slot and engine._slot.closing):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(run.stopped.wait(), _TICK)
        run.pacer.close()
        if run.ledger.fleet and not run.ending:
            run.ledger.fleet.stop_waiting()
        self._tasks[0].cancel()
        if run.ending and engine.running:
            await engine.close_spider_async(reason=run.ending.reason)

    async def _close(self, run: Run, reason: str) -> None:
        run.ending = run.ending or ending.from_scrapy(reason)
        run.pacer.close()
        for task in self._tasks:
            task.cancel()
        await run.side_parser.close()
        with _ending_on_error(run):
            for entry in list(run.in_hand.values()):
                entry.due = 0
                await run.ledger.commit(entry.conclude(Outcome.WAITING))
            await run.traps.sync()
            await _note_ending(run, run.ending)
            run.tallies = await run.ledger.tally()
        with _ending_on_error(run):
            await run.ledger.close()


async def _note_ending(run: Run, end: ending.Ending) -> None:
    if warnings := run.symptoms.warnings():
        await run.ledger.note("warnings", warnings)
    # A worker that leaves has not ended the fleet's crawl.
    if not run.ledger.fleet or end.reason in ("finished", "page_cap", "start_failed", "site_down"):
        await run.ledger.note(
            "ended", {"reason": end.reason, "message": end.message, "at": time.time()}
        )


@contextlib.contextmanager
def _ending_on_error(run: Run) -> Iterator[None]:
    try:
        yield
    except StoppingError:
        pass
    except CrawlError as error:
        run.stop(ending.from_error(error))
    except Exception as error:
        logger.exception("Internal error")
        run.stop(ending.Ending("internal_error", ExitCode.FAILED, f"Internal error: {error!r}"))
