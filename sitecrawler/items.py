"""The feed's standard row. A new column is one line in `COLUMNS`."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sitecrawler.ledger.reasons import VARIANT_REASONS, Reason
from sitecrawler.page.media import media_type
from sitecrawler.utils.headers import header
from sitecrawler.utils.text import iso_time

if TYPE_CHECKING:
    from scrapy.http import Response

    from sitecrawler.ledger.records import Entry
    from sitecrawler.page.document import Document

Item = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Page:
    """A parsed HTML response, with everything that its row is made from."""

    entry: "Entry"
    response: "Response"
    document: "Document"
    packed_html: bytes = b""  # as the ledger keeps it, if it does
    results: Mapping[str, Any] = field(default_factory=dict)  # of the page tasks, by name
    fields: Item | None = None  # if they were made when the page was parsed
    served: "Document | None" = None  # if it is rendered: as it came, before any script ran
    stored_row: Item | None = None  # if it has not changed, and so was not parsed again
    fetched_at: str = ""  # if it was not fetched just now

    @property
    def size(self) -> int:
        if self.stored_row:
            return int(self.stored_row["size"])
        return self.entry.facts.get("document") or len(self.response.body)

    def header(self, name: str) -> str:
        return header(self.response.headers, name)

    def row(self) -> Item:
        return {name: column(self) for name, column in COLUMNS.items()}


COLUMNS: dict[str, Callable[[Page], Any]] = {
    "url": lambda page: page.entry.url,
    "status": lambda page: page.response.status,
    "title": lambda page: page.document.title,
    "description": lambda page: page.document.description,
    "canonical": lambda page: page.document.canonical,
    "language": lambda page: page.document.language or page.header("Content-Language"),
    "depth": lambda page: page.entry.depth,
    "referrer": lambda page: page.entry.referrer,
    "redirects": lambda page: len(page.entry.facts.get("hops", ())),
    "content_type": lambda page: media_type(page.header("Content-Type")) or "text/html",
    "size": lambda page: page.size,
    "word_count": lambda page: page.document.word_count,
    "content_hash": lambda page: page.document.content_hash,
    "fetched_at": lambda page: page.fetched_at or iso_time(time.time()),
}
FIELDS = tuple(COLUMNS)


def with_variant(items: Sequence[Any], reason: Reason) -> list[Any]:
    """Add the column of `keep=all` to standard rows, unless a user's column has its name."""
    column = {"variant": reason.value if reason in VARIANT_REASONS else ""}

    def is_ours(item: Any) -> bool:
        is_standard = isinstance(item, dict) and item.keys() >= COLUMNS.keys()
        return is_standard and str(item.get("variant", Reason.SAME_PAGE)) in VARIANT_REASONS

    return [item | column if is_ours(item) else item for item in items]
