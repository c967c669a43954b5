"""A crawl's keys. The braces make a cluster keep each group on one node, and spread the groups."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sitecrawler.ledger.records import Tally

# Only a cluster gains by partitions. In one, a page's links or a batch of leases take one call.
MOST_PARTITIONS = 16

# In the order in which the scripts name them. `shelves` indexes the entries' groups, and `lessons`
# holds the trap learner's updates.
_PARTITIONED = (
    "meta",
    "urls",
    "order",
    "queued",
    "unread",
    "due",
    "shelves",
    "claims",
    "item",
    "links",
    "html",
    "dictionaries",
)
_COMMON = ("meta", "notes", "workers", "tickets", "lessons", "paces", "requests")


class Keys:
    def __init__(self, crawl_id: str, partitions: int = MOST_PARTITIONS) -> None:
        self.common = {name: f"sitecrawler:{{{crawl_id}:all}}:{name}" for name in _COMMON}
        self.partitions = [
            {name: f"sitecrawler:{{{crawl_id}:{number}}}:{name}" for name in _PARTITIONED}
            for number in range(partitions)
        ]

    def number_of(self, digest: str) -> int:
        """That of the partition which holds it."""
        try:
            return int(digest[:2], 16) % len(self.partitions)
        except ValueError:  # a user's own content_hash may be any text
            return zlib.crc32(digest.encode(errors="replace")) % len(self.partitions)

    def of(self, digest: str) -> dict[str, str]:
        return self.partitions[self.number_of(digest)]

    def delete_all(self, client: Any) -> int:
        return sum(client.unlink(*group.values()) for group in (*self.partitions, self.common))


def sum_tallies(metas: Iterable[Mapping[bytes, bytes]]) -> list[Tally]:
    counts: Counter[bytes] = Counter()
    for meta in metas:
        counts.update({field: int(value) for field, value in meta.items() if field[:1] == b"["})
    return [Tally._make([*json.loads(field), count]) for field, count in counts.items()]
