"""Counts the URLs that a crawl's sitemaps list, and those of them that are rows."""

from array import array
from collections import defaultdict
from collections.abc import Container

from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.records import Outcome
from sitecrawler.ledger.sitemaps import holds_a_list, is_a_feed, urls_listed_in
from sitecrawler.utils.url_keys import url_id


class _Ids:
    """Ids in eight bytes each, and in parts that are small enough to compare as sets."""

    def __init__(self) -> None:
        self.parts: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def add(self, entry_id: str) -> None:
        self.parts[entry_id[:2]].append(hash(entry_id))


async def coverage(
    records: Records, in_feed: Container[Outcome], keeps_routes: bool
) -> tuple[int, int]:
    """Return how many of the listed URLs are rows, and how many are listed. Each counts once."""
    rows, listed, sitemaps = _Ids(), _Ids(), []
    async for entries in records.entries():
        for entry in entries:
            if entry.outcome in in_feed:
                rows.add(url_id(entry.url) if "verbatim" in entry.facts else entry.id)
            elif holds_a_list(entry) and not is_a_feed(entry):
                sitemaps.append(entry.id)
    for sitemap_id in sitemaps:
        if content := await records.content(sitemap_id):
            for url in urls_listed_in(content, keeps_routes):
                listed.add(url_id(url))
    found = sum(len(set(ids).intersection(rows.parts[part])) for part, ids in listed.parts.items())
    return found, sum(len(set(ids)) for ids in listed.parts.values())
