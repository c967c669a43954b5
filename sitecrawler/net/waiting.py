"""Waits that end when something changes, and raise once the run is ending."""

import asyncio
import math
import time

from scrapy.exceptions import IgnoreRequest

from sitecrawler.net.failures import StoppingError


class Waiting:
    def __init__(self) -> None:
        self.is_closed = False
        self._waiters: list[asyncio.Future[None]] = []

    async def for_change(self, seconds: float = math.inf) -> None:
        if self.is_closed:
            raise StoppingError
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        await asyncio.wait([waiter], timeout=None if seconds == math.inf else seconds)

    async def sleep(self, seconds: float) -> None:
        until = time.time() + seconds
        while (left := until - time.time()) > 0:
            await self.for_change(left)

    def wake(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            waiter.set_result(None)


class AbandonedError(IgnoreRequest):
    pass


class Cancellation:
    def __init__(self) -> None:
        self.is_abandoned = False
        self.deadline: asyncio.Timeout | None = None  # while it is on the wire

    def abandon(self) -> None:
        """An answer that never comes would otherwise hold one of its host's few places."""
        self.is_abandoned = True
        if self.deadline and not self.deadline.expired():
            self.deadline.reschedule(0)
