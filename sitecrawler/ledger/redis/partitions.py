"""Routes calls to the partitions, and tracks the head of each one's queues."""

import itertools
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sitecrawler.ledger.packing import from_row, to_json
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.ledger.redis.connection import Connection
from sitecrawler.ledger.redis.keys import Keys
from sitecrawler.ledger.redis.scripts import PARTITION
from sitecrawler.utils.tasks import together

_ROWS_PER_CALL = 1000  # Redis does nothing else while a script runs


class Partitions:
    """The partitions of a crawl, as one worker knows them from their replies."""

    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._connection = connection
        self._keys = keys
        self.numbers = range(len(keys.partitions))
        # The lowest rank or, for waiting entries, the earliest time on our monotonic clock.
        self.heads = {
            source: [math.inf for _ in self.numbers]
            for source in (Outcome.QUEUED, Outcome.UNREAD, Outcome.WAITING)
        }
        self.surveyed_at = -math.inf
        self._turns = itertools.cycle(self.numbers)

    async def call(self, number: int, *arguments: Any) -> Any:
        keys = self._keys.partitions[number].values()
        result, *heads = await self._connection.call(PARTITION, keys, *arguments)
        for head in heads:
            name, score, is_exact = head.decode().split()
            source = Outcome(name)
            lowest = float(score) + (time.monotonic() if source is Outcome.WAITING else 0)
            believed = self.heads[source]
            believed[number] = lowest if is_exact == "1" else min(believed[number], lowest)
        return result

    async def call_for(self, digest: str, *arguments: Any) -> Any:
        """Call the partition that holds this id or content hash."""
        return await self.call(self._keys.number_of(digest), *arguments)

    async def scatter(
        self, operation: str, rows: Iterable[list[Any] | str], *more: Any
    ) -> list[Any]:
        """Send each partition its own rows or ids, in as few calls as possible."""
        groups = defaultdict(list)
        for row in rows:
            groups[self._keys.number_of(row if isinstance(row, str) else row[0])].append(row)
        calls = [
            self.call(number, operation, to_json(group[start : start + _ROWS_PER_CALL]), *more)
            for number, group in groups.items()
            for start in range(0, len(group), _ROWS_PER_CALL)
        ]
        return await together(calls)

    async def survey(self, *, checks_all: bool = False) -> list[dict[bytes, bytes]]:
        """Return each partition's counts, and check one in turn, or all, for evicted keys."""
        self.surveyed_at, turn = time.monotonic(), next(self._turns)
        replies = await together(
            [self.call(each, "tally", int(checks_all or each == turn)) for each in self.numbers]
        )
        return [dict(zip(reply[::2], reply[1::2], strict=True)) for reply in replies]


def entry_from(text: bytes) -> Entry:
    return from_row(json.loads(text))
