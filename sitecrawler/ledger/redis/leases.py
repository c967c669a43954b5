"""One worker's leases. A leased entry stays in Redis, and falls due again unless it is renewed."""

import math
import random
import time
from functools import partial

from sitecrawler.ledger.packing import to_json, to_row
from sitecrawler.ledger.records import Content, Entry, Outcome
from sitecrawler.ledger.redis.dictionaries import write_records
from sitecrawler.ledger.redis.partitions import Partitions, entry_from, together

# How long an empty queue is believed, before looking for what other workers have added.
_EMPTY_QUEUE_TTL = 0.05


class Leases:
    def __init__(self, partitions: Partitions, lease_seconds: float) -> None:
        self._partitions = partitions
        self.lease_seconds = lease_seconds
        self.held: set[str] = set()

    async def take(self, source: Outcome, count: int, max_rank: int | None = None) -> list[Entry]:
        entries: list[Entry] = []
        has_surveyed = source is Outcome.WAITING
        while len(entries) < count:
            if leased := await self._take_lowest(source, count - len(entries), max_rank):
                entries += leased
            elif leased is not None:
                continue  # another worker was quicker, and we now know better
            elif has_surveyed or time.monotonic() < self._partitions.surveyed_at + _EMPTY_QUEUE_TTL:
                break
            else:
                has_surveyed = True
                await self._partitions.survey()
        return sorted(entries, key=lambda entry: entry.rank)

    async def adopt(self, entry: Entry, force: bool) -> Entry | None:
        row = self._row_of(entry)
        is_ours, text = await self._partitions.call_for(entry.id, "adopt", row, int(force))
        if not is_ours:
            return entry_from(text)
        entry.depth = entry_from(text).depth
        self.held.add(entry.id)
        return None

    async def commit(self, entry: Entry, content: Content | None) -> bool:
        write = partial(self._partitions.call_for, entry.id, "commit", self._row_of(entry))
        if entry.outcome is not Outcome.LEASED:
            self.held.discard(entry.id)
        accepted = await write_records(write, content or Content())
        if not accepted:
            self.held.discard(entry.id)
        return bool(accepted)

    async def renew(self) -> None:
        await self._partitions.scatter("renew", list(self.held), self.lease_seconds)

    def _row_of(self, entry: Entry) -> str:
        if entry.outcome is Outcome.LEASED:
            entry.due = self.lease_seconds
        return to_json(to_row(entry))

    async def _take_lowest(
        self, source: Outcome, count: int, max_rank: int | None
    ) -> list[Entry] | None:
        """Lease from the partitions with the lowest rank. None if all are believed empty."""
        heads = self._partitions.heads[source]
        bound = time.monotonic() if source is Outcome.WAITING else min(heads)
        if bound == math.inf or (max_rank is not None and bound > max_rank):
            return None
        numbers = [number for number, head in enumerate(heads) if head <= bound]
        if not numbers:
            return None
        if len(numbers) == 1:  # it may go on as far as the next best
            bound = min((head for head in heads if head > bound), default=math.inf)
            bound = bound if max_rank is None else min(bound, max_rank)
        numbers = random.sample(numbers, min(count, len(numbers)))
        arguments = (source.value, count // len(numbers), bound, self.lease_seconds)
        replies = await together(
            [self._partitions.call(number, "lease", *arguments) for number in numbers]
        )
        entries = [entry_from(text) for reply in replies for text in reply]
        self.held.update(entry.id for entry in entries)
        return entries
