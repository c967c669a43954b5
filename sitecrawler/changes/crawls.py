"""A stored crawl as one side of a comparison."""

import re
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from sitecrawler.changes.compare import Difference, Version, compare
from sitecrawler.changes.regions import Regions
from sitecrawler.extract.links import origin_of
from sitecrawler.model.notes import follows_links
from sitecrawler.model.records import READ, Entry, Outcome
from sitecrawler.policy.scope import site_of
from sitecrawler.policy.urls import spelling_id, url_id
from sitecrawler.store.compression import unpack_html
from sitecrawler.store.packing import unpack_items, unpack_links
from sitecrawler.store.protocols import Archive

_WITNESSES = 3
_PAGES_TO_PICK_FROM = 50


class StoredCrawl:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.notes = archive.notes()
        self._start: str = self.notes.get("start_page") or self.notes["identity"]["start_url"]
        self.home = origin_of(self._start)
        self._in_feed = [Outcome.PAGE] + [Outcome.VARIANT] * bool(self.notes.get("keeps_variants"))
        self._hosts = _hosts(self.home)
        self._witnesses: list[Version] | None = None
        self.links_of = lru_cache(maxsize=256)(self._links_of)

    def stands_for(self, other: "StoredCrawl") -> None:
        """Either host is then the site's own. A staging site often links to the live one."""
        self._hosts = other._hosts = _hosts(self.home, other.home)

    def local(self, text: str) -> str:
        return self._hosts.sub("", text)

    def rows(self) -> Iterator[Entry]:
        """The records of the pages in its feed."""
        return self.archive.entries(self._in_feed)

    def is_row(self, entry: Entry | None) -> bool:
        return entry is not None and entry.outcome in self._in_feed

    def find(self, url: str) -> Entry | None:
        """A list that is not followed keeps each spelling apart."""
        entry = None if self.follows_links else self.archive.entry(spelling_id(url))
        return entry or self.archive.entry(url_id(url))

    @property
    def follows_links(self) -> bool:
        return follows_links(self.notes)

    def version(self, entry: Entry) -> Version | None:
        """None if its HTML was not stored."""
        if not (packed := self.archive.content(entry.id).html):
            return None
        return Version(entry.url, *unpack_html(packed), entry.facts.get("at", 0), self.local)

    def row(self, entry: Entry) -> dict[str, Any]:
        """Its first item, with the page's title whatever a spider made of that."""
        packed = self.archive.content(entry.id).item
        outline, items = unpack_items(packed, held=entry.outcome is Outcome.VARIANT)
        row = next((item for item in items if isinstance(item, dict)), {})
        return row | {"title": outline.title if outline else ""}

    def since(self, entry: Entry, new: Version | None, new_row: dict[str, Any]) -> Difference:
        """What has changed in one of its pages. With no HTML, only the whole page's hash tells."""
        if new and (old := self.version(entry)):
            return compare(old, new, self)
        was = self.row(entry).get("content_hash")
        return Difference([] if was and was == new_row.get("content_hash") else ["content_hash"])

    def is_displaced(self, was: Entry | None, now: Entry) -> bool:
        """Whether a later crawl got a notice, a challenge or a blank page for one of its pages."""
        if "notice" not in now.facts or not was or not self.is_row(was) or "notice" in was.facts:
            return False
        # An earlier release, or a 304, leaves no note that the page was one already.
        row, title = self.row(was), now.facts["notice"]
        return bool(title != row["title"] if title else row.get("word_count") != 0)

    def beside(self, address: str) -> Sequence[Regions]:
        if self._witnesses is None:
            early = list(islice(self.archive.entries([Outcome.PAGE]), _PAGES_TO_PICK_FROM))
            early = [each for each in early if "document" not in each.facts]
            picked = [self.find(self._start), *early[:: -max(1, len(early) // _WITNESSES)]]
            distinct = {each.id: each for each in picked if each and each.outcome in READ}
            self._witnesses = list(filter(None, map(self.version, distinct.values())))
        others = (each for each in self._witnesses if self.local(each.url) != address)
        return [each.regions for each in islice(others, _WITNESSES)]

    def _links_of(self, address: str) -> Container[str] | None:
        url = self.home + address if address.startswith("/") else address
        packed = self.archive.links(url_id(url))
        return {self.local(link.url) for link in unpack_links(packed)[1]} if packed else None


def _hosts(*origins: str) -> re.Pattern[str]:
    sites = (":".join(filter(None, site_of(origin + "/"))) for origin in origins)
    names = "|".join(map(re.escape, sites))
    return re.compile(rf"(?:https?://|(?<![\w.@/-]))(?:www\.)?(?:{names})(?![\w-]|[.:]\w)")
