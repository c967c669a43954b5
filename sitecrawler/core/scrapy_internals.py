"""All that we use of the engine's private parts. Scrapy has no setting or signal for any of it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pydispatch import dispatcher
from scrapy import Request
from scrapy.core.engine import ExecutionEngine
from scrapy.exceptions import StopDownload
from scrapy.http import Response
from scrapy.signalmanager import SignalManager
from twisted.python.failure import Failure

from sitecrawler.utils.log import logger

Scrape = Callable[[Response | Failure, Request], Awaitable[None]]


def wake(engine: ExecutionEngine) -> None:
    """Have the engine ask the scheduler now. By itself it does so every five seconds."""
    if engine._slot and not engine._slot.closing:
        engine._slot.nextcall.schedule()


def is_closing(engine: ExecutionEngine) -> bool:
    """Whether the engine has begun to close. It sends no signal then, but waits for requests."""
    return not engine.running or not engine._slot or bool(engine._slot.closing)


def has_read_start(engine: ExecutionEngine) -> bool:
    return engine._start is None


def start_has_died(engine: ExecutionEngine) -> bool:
    """Whether start() raised a BaseException, after which the engine would wait for ever."""
    task = engine._start_request_processing_awaitable
    return isinstance(task, asyncio.Future) and task.done() and engine._start is not None


@contextmanager
def processing_items(engine: ExecutionEngine) -> Iterator[None]:
    """Keep the pipelines open for items that belong to no response.

    A closing scraper waits for all items, but looks again only when it is done with a response.
    """
    slot = engine.scraper.slot
    assert slot
    slot.itemproc_size += 1
    try:
        yield
    finally:
        slot.itemproc_size -= 1
        if slot.closing and not slot.closing.called:
            engine.scraper._check_if_closing()


def scrape_with(
    engine: ExecutionEngine, scrape: Scrape, applies: Callable[[Request], bool]
) -> None:
    """Take over a response's way through the callback and the pipelines.

    Scrapy does not say when all of that is done, and hangs if any of it raises a BaseException.
    """
    stock = engine.scraper._scrape

    async def either(result: Response | Failure, request: Request) -> None:
        await (scrape if applies(request) else stock)(result, request)

    engine.scraper._scrape = either  # type: ignore[method-assign]


_Results = list[tuple[Any, Any]]


class GuardedSignals(SignalManager):
    """Scrapy's signals, with a handler's panic logged like any other of its errors.

    Scrapy catches only an `Exception`. Any other error skips the remaining handlers and escapes
    into the downloader or the engine, which then wait for ever. But it also catches whatever
    `dont_log` names, so we name everything there and do the logging ourselves.
    """

    def has_handler(self, signal: object) -> bool:
        for sender in (self.sender, dispatcher.Any):
            by_signal = dispatcher.connections.get(id(sender), {})
            if by_signal.get(signal) or by_signal.get(dispatcher.Any):
                return True
        return False

    def send_catch_log(self, signal: Any, dont_log: Any = (), **kwargs: Any) -> _Results:
        if not self.has_handler(signal):  # as for most of the six that each request sends
            return []
        results = super().send_catch_log(signal, dont_log=(BaseException,), **kwargs)
        for handler, result in results:
            if isinstance(result, Failure):
                _report(handler, result.value, dont_log)
        return results

    async def send_catch_log_async(
        self, signal: Any, dont_log: Any = (), **kwargs: Any
    ) -> _Results:
        results = await super().send_catch_log_async(signal, dont_log=(BaseException,), **kwargs)
        for handler, result in results:
            if isinstance(result, BaseException):
                _report(handler, result, dont_log)
        return results


def _report(handler: object, error: Any, expected: Any) -> None:
    if isinstance(error, KeyboardInterrupt):  # a real cancellation passes by itself
        raise error
    expected = expected if isinstance(expected, type) else tuple(expected)
    if not isinstance(error, (StopDownload, expected)):
        logger.error("Error caught on signal handler: %s", handler, exc_info=error)
