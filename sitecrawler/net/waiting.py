"""How a request waits, and how the end of the run or its sender cuts the wait short."""

import asyncio
import math
import time

from scrapy.exceptions import IgnoreRequest

from sitecrawler.net.failures import StoppingError
from sitecrawler.net.hosts import Host


class Waiting:
    """A condition that waiters sleep on until it is woken. It raises once the run is ending.

    Each waiter names its site by `Scope.key_of`, so that a response wakes no other site's requests.
    """

    def __init__(self) -> None:
        self.is_closed = False
        self._waiters: dict[str, list[asyncio.Future[None]]] = {}

    async def for_change(self, seconds: float = math.inf, site: str = "") -> None:
        if self.is_closed:
            raise StoppingError
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.setdefault(site, []).append(waiter)
        await asyncio.wait([waiter], timeout=None if seconds == math.inf else seconds)

    async def sleep(self, seconds: float, host: Host | None = None) -> None:
        """Sleep for so long, or until the host is given up."""
        until = time.time() + seconds
        while (left := until - time.time()) > 0 and not (host and host.given_up):
            await self.for_change(left, host.pace.site if host else "")

    def wake(self, site: str) -> None:
        for waiter in self._waiters.pop(site, ()):
            waiter.set_result(None)

    def close(self) -> None:
        self.is_closed = True
        for site in list(self._waiters):
            self.wake(site)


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
