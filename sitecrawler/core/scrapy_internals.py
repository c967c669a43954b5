"""All that we use of the engine's private parts. Scrapy has no setting or signal for any of it."""

import asyncio
from collections.abc import Awaitable, Callable

from scrapy import Request
from scrapy.core.engine import ExecutionEngine
from scrapy.http import Response
from twisted.python.failure import Failure

Scrape = Callable[[Response | Failure, Request], Awaitable[None]]


def wake(engine: ExecutionEngine) -> None:
    """Have it ask the scheduler now. By itself it does so every five seconds."""
    if engine._slot and not engine._slot.closing:
        engine._slot.nextcall.schedule()


def is_closing(engine: ExecutionEngine) -> bool:
    """It sends no signal when it begins to close, and waits for requests that wait for a host."""
    return not engine.running or not engine._slot or bool(engine._slot.closing)


def has_read_start(engine: ExecutionEngine) -> bool:
    return engine._start is None


def start_has_died(engine: ExecutionEngine) -> bool:
    """After a BaseException in start(), it would wait for ever for the next request."""
    task = engine._start_request_processing_awaitable
    return isinstance(task, asyncio.Future) and task.done() and engine._start is not None


def scrape_with(
    engine: ExecutionEngine, scrape: Scrape, applies: Callable[[Request], bool]
) -> None:
    """Take over an answer's way through the callback and the pipelines.

    Scrapy does not say when all of that is done, and hangs if any of it raises a BaseException.
    """
    stock = engine.scraper._scrape

    async def either(result: Response | Failure, request: Request) -> None:
        await (scrape if applies(request) else stock)(result, request)

    engine.scraper._scrape = either  # type: ignore[method-assign]
