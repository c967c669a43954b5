"""The table `links`, with a row for each link of each page."""

from collections.abc import Iterator
from typing import Any

from sitecrawler.ledger.packing import unpack_links
from sitecrawler.ledger.protocols import Archive

LINK_COLUMNS = ("source", "url", "text")


def links(archive: Archive) -> Iterator[tuple[Any, ...]]:
    for _, kept in archive.stored("links"):
        source, found = unpack_links(kept.links)
        yield from ((source, link.url, link.text) for link in found)
