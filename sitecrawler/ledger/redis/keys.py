"""The names of a crawl's keys in Redis."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sitecrawler.ledger.records import Tally

# Only a cluster gets this many. A single server has one, so that a page's links take one call.
MOST_PARTITIONS = 16

# The keys, in the order in which the scripts take them. Stored crawls fix these names. `shelves`
# indexes the entries' groups, and `lessons` holds the trap learner's updates.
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
    """A crawl's keys by name: one common group, and one group for each partition.

    The keys of a group share a hash tag in braces, so a cluster keeps them on one node.
    """

    def __init__(self, crawl_id: str, partitions: int = MOST_PARTITIONS) -> None:
        self.common = {name: f"sitecrawler:{{{crawl_id}:all}}:{name}" for name in _COMMON}
        self.partitions = [
            {name: f"sitecrawler:{{{crawl_id}:{number}}}:{name}" for name in _PARTITIONED}
            for number in range(partitions)
        ]

    def number_of(self, digest: str) -> int:
        """Return the number of the partition that holds this id or content hash."""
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
