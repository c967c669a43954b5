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
# The fields of a crawl's key `generations`.
CURRENT, OTHER = "current", "other"
_COMMON = ("meta", "notes", "workers", "tickets", "lessons", "paces", "requests")


class Keys:
    """A crawl's keys by name: one common group, and one group for each partition.

    The keys of a group share a hash tag in braces, so a cluster keeps them on one node. A crawl
    that has taken the place of another has a `generation`, with a final colon, in their names.
    """

    def __init__(
        self, crawl_id: str, partitions: int = MOST_PARTITIONS, generation: str = ""
    ) -> None:
        self.generation = generation
        self.generations = f"sitecrawler:{{{crawl_id}:all}}:generations"
        self.common = {
            name: f"sitecrawler:{{{crawl_id}:all}}:{generation}{name}" for name in _COMMON
        }
        self.partitions = [
            {
                name: f"sitecrawler:{{{crawl_id}:{number}}}:{generation}{name}"
                for name in _PARTITIONED
            }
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


def generations_of(client: Any, crawl_id: str) -> tuple[Keys, Keys | None]:
    """Return the keys of the crawl with this name, and of any draft or predecessor beside it."""
    current, other = client.hmget(Keys(crawl_id).generations, CURRENT, OTHER)
    beside = None if other is None else Keys(crawl_id, generation=other.decode())
    return Keys(crawl_id, generation=(current or b"").decode()), beside


def crawl_ids(client: Any) -> list[str]:
    metas = client.scan_iter("sitecrawler:{*:all}*:meta", count=1000)
    return sorted({key.decode().split("{")[1].split(":")[0] for key in metas})


def sum_tallies(metas: Iterable[Mapping[bytes, bytes]]) -> list[Tally]:
    counts: Counter[bytes] = Counter()
    for meta in metas:
        counts.update({field: int(value) for field, value in meta.items() if field[:1] == b"["})
    return [Tally._make([*json.loads(field), count]) for field, count in counts.items()]
