"""A stored crawl as one side of a comparison."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from heapq import nsmallest
from itertools import islice
from typing import Any

from sitecrawler.config.scope import name_of, site_of
from sitecrawler.features.diff.changes import PageChange, unchecked_in
from sitecrawler.features.diff.compare import Difference, Version
from sitecrawler.features.diff.facts import facts_of
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.notes import follows_links
from sitecrawler.ledger.packing import Outline, unpack_items
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.utils.url_keys import spelling_id, url_id
from sitecrawler.utils.urls import parse_url

_SAMPLE_SIZE = 12
_PAGES_TO_PICK_FROM = 20_000


class StoredCrawl:
    """Read access to a crawl's pages, rows and notes, for comparing it with another."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.notes = archive.notes()
        self.start: str = self.notes.get("start_page") or self.notes["identity"]["start_url"]
        self.home = parse_url(self.start).origin
        self._in_feed = [Outcome.PAGE] + [Outcome.VARIANT] * bool(self.notes.get("keeps_variants"))
        self._hosts = _hosts(self.home)

    def share_hosts_with(self, other: "StoredCrawl") -> None:
        """Treat both crawls' hosts as the site's own. A staging site often links to production."""
        self._hosts = other._hosts = _hosts(self.home, other.home)

    @property
    def strip_hosts(self) -> Callable[[str], str]:
        """A function that removes the site's hosts from a text. It can be sent to the pool."""
        return partial(self._hosts.sub, "")

    def rows(self) -> Iterator[Entry]:
        """Return the records of the pages in the crawl's feed."""
        return self.archive.entries(self._in_feed)

    def is_row(self, entry: Entry | None) -> bool:
        return entry is not None and entry.outcome in self._in_feed

    def find(self, url: str) -> Entry | None:
        """Return a URL's record. A crawl that follows no links has one for each spelling."""
        entry = None if self.follows_links else self.archive.entry(spelling_id(url))
        return entry or self.archive.entry(url_id(url))

    @property
    def follows_links(self) -> bool:
        return follows_links(self.notes)

    def version(self, entry: Entry) -> Version | None:
        """Return the page as this crawl fetched it, or None if its HTML was not stored."""
        if not (packed := self.archive.content(entry.id).html):
            return None
        return Version(entry.url, *unpack_html(packed), entry.facts.get("at", 0), self.strip_hosts)

    def row(self, entry: Entry) -> dict[str, Any]:
        """Return the page's first item, with the page's own title even if a spider changed it."""
        outline, items = self._unpacked(entry)
        row = next((item for item in items if isinstance(item, dict)), {})
        return row | {"title": outline.title if outline else ""}

    def items(self, entry: Entry) -> list[Any]:
        return self._unpacked(entry)[1]

    @cached_property
    def sample(self) -> list[Entry]:
        """A few pages from all over the site. Ids are hashes, so the lowest are a fair pick."""
        pages = islice(self.archive.entries([Outcome.PAGE]), _PAGES_TO_PICK_FROM)
        usable = (each for each in pages if can_be_refetched(each))
        return nsmallest(_SAMPLE_SIZE, usable, key=lambda each: each.id)

    def by_hash(self, entry: Entry, content_hash: str | None) -> Difference:
        """Compare a page by its content hash, for when either side has no HTML."""
        was = self.row(entry).get("content_hash")
        return Difference([] if was and was == content_hash else ["content_hash"])

    @cached_property
    def unchecked(self) -> dict[str, PageChange]:
        """The pages of still earlier crawls that this crawl could not check, by id."""
        return {url_id(row.url): row for row in unchecked_in(self.notes)}

    def is_displaced(self, was: Entry | None, now: Entry) -> bool:
        """Return whether a later crawl got a notice, a challenge or a blank page for a page."""
        if "notice" not in now.facts or not was:
            return False
        title = facts_of(now)["notice"]
        if not self.is_row(was):
            return was.id in self.unchecked and (not title or title != self.unchecked[was.id].title)
        # A page that already was a notice may lack the fact "notice", as it does after a 304.
        row = self.row(was)
        is_other = title != row["title"] if title else row.get("word_count") != 0
        return bool(is_other) and "notice" not in was.facts

    def _unpacked(self, entry: Entry) -> tuple[Outline | None, list[Any]]:
        """Unpack a page's items as the spider gave them. A variant's are held ones."""
        packed = self.archive.content(entry.id).item
        return unpack_items(packed, held=entry.outcome is Outcome.VARIANT, raw=True)


def can_be_refetched(entry: Entry) -> bool:
    """Return whether a plain GET of the URL requests the same page."""
    return entry.facts.keys().isdisjoint(("request", "cookies_of", "document", "as_guest"))


def _hosts(*origins: str) -> re.Pattern[str]:
    sites = (name_of(site_of(origin + "/")) for origin in origins)
    names = "|".join(map(re.escape, sites))
    return re.compile(rf"(?:https?://|(?<![\w.@/-]))(?:www\.)?(?:{names})(?![\w-]|[.:]\w)")
