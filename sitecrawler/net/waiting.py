"""How a request waits, and how the end of the run or its sender cuts the wait short."""

import asyncio
import math
import time

from scrapy.exceptions import IgnoreRequest

from sitecrawler.net.failures import StoppingError


class Waiting:
    """A condition that waiters sleep on until it is woken. It raises once the run is ending."""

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
    """The request was abandoned through its `Cancellation`."""


class Cancellation:
    """A handle by which a sender abandons its request, as a browser page does on closing."""

    def __init__(self) -> None:
        self.is_abandoned = False
        self.deadline: asyncio.Timeout | None = None  # set while the request is in flight

    def abandon(self) -> None:
        """End the request at once, or a response that never comes would hold a host's slot."""
        self.is_abandoned = True
        if self.deadline and not self.deadline.expired():
            self.deadline.reschedule(0)
