"""The ledger's records. Both stores keep them as plain data."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypedDict

from sitecrawler.items import Item
from sitecrawler.model.errors import RefusedError
from sitecrawler.model.reasons import Outcome, Reason
from sitecrawler.policy.pagination import Position
from sitecrawler.policy.redirects import Hop
from sitecrawler.traps.leads import Lead
from sitecrawler.utils.zstandard import zstd

FORMAT_VERSION = 1

# The doubt of a URL that is skipped only for how it was found or spelt: any other way is better.
ANY_OTHER_WAY = 1_000_000

# Shelves besides the traps', whose names begin with / or ?, and those named for a reason.
DEAD_LETTERS = "dead"
JOINED_CHAINS = "joined"
REFUSED = "refused"

_compressor = zstd.ZstdCompressor(
    options={
        zstd.CompressionParameter.compression_level: 1,
        zstd.CompressionParameter.checksum_flag: 1,
    }
)

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=str).encode


class Attempt(TypedDict):
    at: float
    error: str


class Facts(TypedDict, total=False):
    # How it was found.
    start: bool
    sitemap: bool  # it is one
    in_sitemap: bool  # first found in one
    lead: Lead
    position: Position
    again: bool  # its chain may fetch hops that are already settled
    # What happened.
    hops: list[Hop]
    attempts: list[Attempt]
    status: int
    detail: str
    target: str  # the id of the URL that it leads to, or that was fetched in its place
    original: str  # the id of the page that it repeats
    similarity: float
    seconds: float
    at: float
    fruitful: bool


@dataclass(slots=True)
class Entry:
    id: str
    url: str
    outcome: Outcome = Outcome.QUEUED
    reason: Reason = Reason.NONE
    # Settled entries that may get another look are kept on a shelf: a trap's, or a reason's.
    group: str = ""
    depth: int = 0
    referrer: str = ""
    rank: int = 0
    penalty: int = 0
    due: float = 0.0  # for a waiting entry: seconds from now when it is written
    linked: bool = False
    counted: bool = False  # against max_pages
    facts: Facts = field(default_factory=Facts)

    def row(self) -> list[Any]:
        return [
            self.id,
            self.url,
            self.outcome.value,
            self.reason.value,
            self.group,
            self.depth,
            self.referrer,
            self.rank,
            self.penalty,
            self.due,
            int(self.linked),
            int(self.counted),
            to_json(self.facts),
        ]

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        id_, url, outcome, reason, group, depth, referrer, rank, penalty, due = row[:10]
        linked, counted, facts = row[10:]
        return cls(
            id_,
            url,
            Outcome(outcome),
            Reason(reason),
            group,
            depth,
            referrer,
            rank,
            penalty,
            due,
            bool(linked),
            bool(counted),
            json.loads(facts),
        )

    def conclude(self, outcome: Outcome, reason: Reason = Reason.NONE, group: str = "") -> Self:
        self.outcome, self.reason, self.group = outcome, reason, group
        return self


class Link(NamedTuple):
    id: str
    url: str
    text: str


class Content(NamedTuple):
    """What is kept of an answer, packed. A duplicate keeps only its links."""

    item: bytes = b""
    links: bytes = b""
    html: bytes = b""


class Tally(NamedTuple):
    outcome: str
    reason: str
    group: str
    urls: int


def total(tallies: Sequence[Tally], *outcomes: str) -> int:
    return sum(tally.urls for tally in tallies if tally.outcome in outcomes)


def compress(data: bytes) -> bytes:
    return _compressor.compress(data, _compressor.FLUSH_FRAME)


def decompress(data: bytes) -> bytes:
    try:
        return zstd.decompress(data)
    except zstd.ZstdError as error:
        raise RefusedError(
            f"The crawl's ledger is damaged: a stored record cannot be read ({error}). "
            "Restore it from a copy, or start another crawl."
        ) from None


def pack_page(url: str, item: Item | None, links: Sequence[Link], packed_html: bytes) -> Content:
    packed_item = compress(to_json(item).encode()) if item else b""
    return Content(packed_item, compress(to_json([url, links]).encode()), packed_html)


def pack_html(base: str, html: str) -> bytes:
    return compress(f"{base}\n{html}".encode())


def unpack_item(packed: bytes) -> Item:
    item: Item = json.loads(decompress(packed))
    return item


def unpack_links(packed: bytes) -> tuple[str, list[Link]]:
    """The page's URL and its links."""
    url, links = json.loads(decompress(packed))
    return url, list(map(Link._make, links))


def unpack_html(packed: bytes) -> tuple[str, str]:
    """The page's base URL and its decoded HTML."""
    base, _, html = decompress(packed).decode().partition("\n")
    return base, html
