"""Reads the URLs of a sitemap or a feed, which are stored in the place of a page's HTML."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.records import Content, Entry, Outcome
from sitecrawler.utils.urls import is_http, resolve

# Some sites list their other sitemaps as if they were pages.
NAMES_A_SITEMAP = re.compile(
    r"site_?-?map[^?]{0,200}\.xml(?:\.gz)?(?:\?|$)|\.xml\.gz$", re.IGNORECASE
)


def holds_a_list(entry: Entry) -> bool:
    """Return True for a sitemap or a feed that has been read, even if its URLs are not queued."""
    return entry.outcome is Outcome.SITEMAP or "is_read" in entry.facts


def is_a_feed(entry: Entry) -> bool:
    return "is_feed" in entry.facts


def urls_listed_in(content: Content, keeps_routes: bool) -> Iterator[str]:
    """Yield the pages of a stored sitemap."""
    sitemap, lines = unpack_html(content.html) if content.html else ("", "")
    return pages_among(sitemap, filter(None, lines.split("\n")), keeps_routes)


def pages_among(sitemap: str, locations: Iterable[str], keeps_routes: bool) -> Iterator[str]:
    return absolute(sitemap, filterfalse(NAMES_A_SITEMAP.search, locations), keeps_routes)


def absolute(base: str, locations: Iterable[str], keeps_routes: bool = False) -> Iterator[str]:
    for location in locations:
        if (url := resolve(base, location, keeps_route=keeps_routes)) and is_http(url):
            yield url
