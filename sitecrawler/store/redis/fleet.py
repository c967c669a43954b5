"""Politeness that holds for all workers together, on Redis's clock."""

import asyncio
import time
from typing import Any

from sitecrawler.config.values import Config
from sitecrawler.store.protocols import Permit
from sitecrawler.store.redis.connection import Connection
from sitecrawler.store.redis.keys import Keys
from sitecrawler.store.redis.scripts import COMMON


class RedisFleet:
    def __init__(self, connection: Connection, keys: Keys, config: Config) -> None:
        self._connection = connection
        self._keys = keys
        self._config = config
        self.open_requests: set[str] = set()

    @property
    def trouble(self) -> str:
        return self._connection.trouble

    def stop_waiting(self) -> None:
        self._connection.interrupted_at = time.monotonic()

    def call(self, *arguments: Any) -> asyncio.Future[Any]:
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
        self.call("release", site, ticket)  # not awaited, so that it rides with the next permit

    async def pause(self, site: str, seconds: float) -> None:
        await self.call("pause", site, seconds)

    async def report(self, origin: str, cooldown: float | None) -> None:
        await self.call("report", origin, "" if cooldown is None else cooldown)
