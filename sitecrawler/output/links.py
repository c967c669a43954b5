"""The table `links`, with a row for each URL that a page links to, and each `rel` that it gives."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import unpack_links
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Link
from sitecrawler.utils.urls import route_in

if TYPE_CHECKING:
    from sitecrawler.page.hyperlinks import Hyperlinks

LINK_COLUMNS = ("source", "url", "text", "rel")


def links(archive: Archive) -> Iterator[tuple[Any, ...]]:
    for entry_id, kept in archive.stored("links", "html"):
        source, found = unpack_links(kept.links)
        written = hyperlinks_in(archive, entry_id, kept.html if found else b"")
        for link in found:
            texts = _texts_by_rel(link, written)
            yield from ((source, link.url, text, rel) for rel, text in texts.items())


def hyperlinks_in(archive: Archive, entry_id: str, packed_html: bytes) -> "Hyperlinks | None":
    """Return a page's links as they are written, or None if its HTML was not stored."""
    from sitecrawler.page.hyperlinks import Hyperlinks  # a crawl imports this module, for its feed

    if not (packed_html and (entry := archive.entry(entry_id))):
        return None
    base, html = unpack_html(packed_html)
    return Hyperlinks(html, base, entry.facts.get("codec", "utf-8"))


def _texts_by_rel(link: Link, written: "Hyperlinks | None") -> dict[str, str]:
    texts: dict[str, str] = {}
    route = route_in(link.url)
    for each in written.to(link.url) if written else ():
        if not route or route_in(each.fragment) == route:
            texts[each.rel] = texts.get(each.rel) or each.text
    return texts if len(texts) > 1 else {next(iter(texts), ""): link.text}
