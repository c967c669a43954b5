"""Rate limits that hold for all workers together, on Redis's clock."""

import asyncio
import contextlib
import time
from typing import Any

from sitecrawler.config.values import Config
from sitecrawler.ledger.protocols import Permit
from sitecrawler.ledger.redis.connection import Connection
from sitecrawler.ledger.redis.keys import Keys
from sitecrawler.ledger.redis.scripts import COMMON
from sitecrawler.utils.errors import StateError

# Seconds for which a finished request's release waits, to share a batch with the next call.
_RELEASE_DELAY = 0.005


class RedisFleet:
    """The `Fleet` in Redis. The ledger's other calls to common.lua also go through it."""

    def __init__(self, connection: Connection, keys: Keys, config: Config) -> None:
        self._connection = connection
        self._keys = keys
        self._config = config
        self.open_requests: set[str] = set()
        self._released: list[tuple[str, str]] = []

    @property
    def trouble(self) -> str:
        return self._connection.trouble

    def stop_waiting(self) -> None:
        self._connection.interrupted_at = time.monotonic()

    def call(self, *arguments: Any) -> asyncio.Future[Any]:
        self._send_releases()
        return self._connection.call(COMMON, self._keys.common.values(), *arguments)

    async def permit(
        self, site: str, origin: str, ticket: str, spacing: float, crawl_delay: float, probe: bool
    ) -> Permit:
        limits = self._config.fleet_concurrency, self._config.lease_timeout
        wait, is_down = await self.call(
            "permit", site, origin, ticket, spacing, crawl_delay, int(probe), *limits
        )
        if not float(wait):
            self.open_requests.add(f"{site} {ticket}")
        return Permit(float(wait), bool(is_down))

    async def release(self, site: str, ticket: str) -> None:
        self.open_requests.discard(f"{site} {ticket}")
        self._released.append((site, ticket))
        asyncio.get_running_loop().call_later(_RELEASE_DELAY, self._send_releases)

    async def pause(self, site: str, seconds: float) -> None:
        await self.call("pause", site, seconds)

    async def report(self, origin: str, cooldown: float | None) -> None:
        await self.call("report", origin, "" if cooldown is None else cooldown)

    def _send_releases(self) -> None:
        released, self._released = self._released, []
        with contextlib.suppress(StateError):  # the next call raises it
            for request in released:
                self._connection.call(COMMON, self._keys.common.values(), "release", *request)
