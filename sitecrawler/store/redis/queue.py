"""scrapy-redis's priority queue, partitioned, asynchronous and with acknowledgement."""

import asyncio
import json
import math
import random
import time
from collections.abc import Sequence
from types import SimpleNamespace

from scrapy_redis.queue import PriorityQueue

from sitecrawler.model.reasons import Outcome
from sitecrawler.model.records import Content, Entry, to_json
from sitecrawler.store.redis.keys import PARTITIONS, partition_of
from sitecrawler.store.redis.partitions import Partitions, entry_from

# How long an empty queue is believed, before looking for what other workers have added.
_BELIEVED_FOR = 0.05


class LeaseQueue(PriorityQueue):  # type: ignore[misc]
    """A popped entry stays in Redis, and falls due again unless it is acknowledged or renewed."""

    def __init__(self, partitions: Partitions, crawl_id: str, lease_seconds: float) -> None:
        super().__init__(partitions, SimpleNamespace(name=crawl_id), "%(spider)s", serializer=json)
        self._partitions = partitions
        self.lease_seconds = lease_seconds
        self.held: set[str] = set()

    def __len__(self) -> int:
        return len(self.held)

    async def push(self, entries: Sequence[Entry]) -> None:
        await self._partitions.scatter("offer", map(Entry.row, entries))

    async def pop(self, source: Outcome, count: int, max_rank: int | None = None) -> list[Entry]:
        entries: list[Entry] = []
        has_surveyed = source is Outcome.WAITING
        while len(entries) < count:
            if leased := await self._pop_lowest(source, count - len(entries), max_rank):
                entries += leased
            elif leased is not None:
                continue  # another worker was quicker, and we now know better
            elif has_surveyed or time.monotonic() < self._partitions.surveyed_at + _BELIEVED_FOR:
                break
            else:
                has_surveyed = True
                await self._partitions.survey()
        return sorted(entries, key=lambda entry: entry.rank)

    async def acknowledge(self, entry: Entry, stored: Content | None) -> bool:
        row = self.row_of(entry)
        if entry.outcome is not Outcome.LEASED:
            self.held.discard(entry.id)
        number = partition_of(entry.id)
        return bool(await self._partitions.call(number, "settle", row, *(stored or Content())))

    async def renew(self) -> None:
        await self._partitions.scatter("renew", list(self.held), self.lease_seconds)

    def row_of(self, entry: Entry) -> str:
        if entry.outcome is Outcome.LEASED:
            entry.due = self.lease_seconds
        return to_json(entry.row())

    async def _pop_lowest(
        self, source: Outcome, count: int, max_rank: int | None
    ) -> list[Entry] | None:
        """Lease from the partitions with the lowest rank. None if all are believed empty."""
        heads = self._partitions.heads[source]
        bound = time.monotonic() if source is Outcome.WAITING else min(heads)
        if bound == math.inf or (max_rank is not None and bound > max_rank):
            return None
        numbers = [number for number in range(PARTITIONS) if heads[number] <= bound]
        if not numbers:
            return None
        numbers = random.sample(numbers, min(count, len(numbers)))
        arguments = (source.value, count // len(numbers), bound, self.lease_seconds)
        replies = await asyncio.gather(
            *(self._partitions.call(number, "lease", *arguments) for number in numbers)
        )
        entries = [entry_from(text) for reply in replies for text in reply]
        self.held.update(entry.id for entry in entries)
        return entries
