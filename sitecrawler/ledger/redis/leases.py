"""One worker's leases on URLs.

Each partition has three sorted sets. `queued` and `unread` are sorted by rank, and `due` by a time
on Redis's clock, so the workers' own clocks do not matter.

1. To lease a URL, a script marks its record as leased and moves it to `due`, with the time at
   which the lease expires. The record never leaves Redis.
2. The worker renews all its leases ten times in each lease period, which moves those times on.
3. A commit writes the outcome. A finished URL leaves `due`, and one that is to be retried stays
   there with the time of its next attempt.
4. If the worker dies, its leases expire. An expired lease looks like any retry that is due, so
   the next worker to ask for `WAITING` entries takes it. Nothing has to detect the death.

A lease names no owner. If a slow worker loses one, two workers fetch the URL. The first to commit
an outcome wins, and the other's commit returns False and changes nothing.

A queued or unread entry that has a group is in neither `queued` nor `unread`. It is in the index of
the groups, which for such entries is sorted by rank.

To follow the order of ranks across partitions, a worker remembers each partition's head, which is
its lowest rank or earliest time. Replies update the heads. The worker leases from the partitions
with the lowest head, and asks all of them again when every queue seems empty.
"""

import math
import random
import time
from functools import partial

from sitecrawler.ledger.packing import to_json, to_row
from sitecrawler.ledger.records import Content, Entry, Outcome
from sitecrawler.ledger.redis.dictionaries import write_records
from sitecrawler.ledger.redis.partitions import Partitions, entry_from
from sitecrawler.utils.tasks import together

# Seconds for which an empty queue is assumed to stay empty, though other workers may add to it.
_EMPTY_QUEUE_TTL = 0.05


class Leases:
    """Takes, renews and commits this worker's leases. `held` has the ids of those it holds."""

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
                continue  # another worker was quicker, and the reply has updated the heads
            elif has_surveyed or time.monotonic() < self._partitions.surveyed_at + _EMPTY_QUEUE_TTL:
                break
            else:
                has_surveyed = True
                await self._partitions.survey()
        return sorted(entries, key=lambda entry: entry.rank)

    async def take_from(self, group: str, count: int, max_rank: int | None) -> list[Entry]:
        """Lease a group's entries. On a cluster, their order of ranks holds in each partition."""
        entries: list[Entry] = []
        bound, numbers = math.inf if max_rank is None else max_rank, self._partitions.numbers
        for number in random.sample(numbers, len(numbers)):
            if (wanted := count - len(entries)) > 0:
                arguments = (group, wanted, bound, self.lease_seconds)
                leased = await self._partitions.call(number, "lease_from", *arguments)
                entries += map(entry_from, leased)
                self.held.update(entry.id for entry in entries)
        return entries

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
        """Lease from the partitions with the lowest head. Return None if all seem empty."""
        heads = self._partitions.heads[source]
        bound = time.monotonic() if source is Outcome.WAITING else min(heads)
        if bound == math.inf or (max_rank is not None and bound > max_rank):
            return None
        numbers = [number for number, head in enumerate(heads) if head <= bound]
        if not numbers:
            return None
        if len(numbers) == 1:  # that partition may give ranks up to the next lowest head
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
