"""Calls to the partitions, and what their replies have told of each one's queues."""

import asyncio
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sitecrawler.model.records import Entry, Outcome
from sitecrawler.store.packing import from_row, to_json
from sitecrawler.store.redis.connection import PARTITION, Connection
from sitecrawler.store.redis.keys import PARTITIONS, Keys, partition_of


class Partitions:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._connection = connection
        self._keys = keys
        # The lowest rank or, for waiting entries, the earliest time on our monotonic clock.
        self.heads = {
            source: [math.inf] * PARTITIONS
            for source in (Outcome.QUEUED, Outcome.UNREAD, Outcome.WAITING)
        }
        self.surveyed_at = -math.inf

    async def call(self, number: int, *arguments: Any) -> Any:
        keys = self._keys.partitions[number].values()
        result, *heads = await self._connection.call(PARTITION, keys, *arguments)
        if heads:
            queued, unread, due = map(float, heads)
            self.heads[Outcome.QUEUED][number] = queued
            self.heads[Outcome.UNREAD][number] = unread
            self.heads[Outcome.WAITING][number] = time.monotonic() + due
        return result

    async def scatter(
        self, operation: str, rows: Iterable[list[Any] | str], *more: Any
    ) -> list[Any]:
        """Send each partition its own rows, or ids, in one call."""
        groups = defaultdict(list)
        for row in rows:
            groups[partition_of(row if isinstance(row, str) else row[0])].append(row)
        calls = (
            self.call(number, operation, to_json(group), *more) for number, group in groups.items()
        )
        return await asyncio.gather(*calls)

    async def survey(self) -> list[dict[bytes, bytes]]:
        self.surveyed_at = time.monotonic()
        replies = await asyncio.gather(
            *(self.call(number, "tally") for number in range(PARTITIONS))
        )
        return [dict(zip(reply[::2], reply[1::2], strict=True)) for reply in replies]


def entry_from(text: bytes) -> Entry:
    return from_row(json.loads(text))
