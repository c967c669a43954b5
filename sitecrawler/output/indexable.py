"""Picks the pages of a stored crawl that belong in a sitemap or an llms.txt."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple

from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.packing import unpack_items
from sitecrawler.ledger.plain import fields_of
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.output.tables import NO_ROBOTS_TAGS
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.text import SECRET_PARAMETER, counted
from sitecrawler.utils.url_keys import url_id, url_key, without_idle_parts

_NOINDEX, _ELSEWHERE, _ROUTE = "noindex", "a canonical that names another URL", "a #route"
_SECRET = "a password or a token in its URL"
_LISTED = (Outcome.PAGE, Outcome.DUPLICATE)
_FIRST_YEAR = 1991  # an earlier date is some program's zero
_SECONDS_AHEAD = 24 * 3600


class _Page(NamedTuple):
    """What decides whether one page belongs in a sitemap."""

    url: str
    is_indexable: bool
    canonical: str
    modified: str
    has_html: bool
    title: str
    description: str

    @property
    def objection(self) -> str:
        """Why the page does not belong in a sitemap, or an empty string."""
        if not self.is_indexable:
            return _NOINDEX
        if self.canonical and url_key(self.canonical) != url_key(self.url):
            return _ELSEWHERE
        if SECRET_PARAMETER.search(self.canonical or self.url):
            return _SECRET
        return _ROUTE if "#" in self.url else ""


class IndexablePages:
    """The rows of a sitemap, with a count of the pages that it leaves out."""

    a_file, _name = "a sitemap", "sitemap"
    _tolerated: tuple[str, ...] = ()  # objections

    def __init__(self, archive: Archive, passes: Callable[[str], bool]) -> None:
        self._archive = archive
        self._passes = passes
        self._left_out: Counter[str] = Counter()
        self._lacks_html = False
        self._replaced: set[str] = set()
        self._original = lru_cache(maxsize=1024)(self._read_by_id)

    def __iter__(self) -> Iterator[dict[str, str]]:
        """Yield the `url`, `lastmod`, `title` and `description` of each page."""
        for entry in self._archive.entries(_LISTED):
            if not self._passes(entry.url):
                continue
            page = (
                self._read(entry)
                if entry.outcome is Outcome.PAGE
                else self._duplicate_in_its_place(entry)
            )
            if page is None:
                continue
            self._lacks_html |= not page.has_html
            if page.objection and page.objection not in self._tolerated:
                self._left_out[page.objection] += 1
            else:
                url = without_idle_parts(page.canonical or page.url)
                yield {
                    "url": url,
                    "lastmod": _w3c_date(page.modified),
                    "title": page.title,
                    "description": page.description,
                }

    def warnings(self) -> list[str]:
        """Return the warnings. Call it after all pages have been read."""
        notes, warnings = self._archive.notes(), []
        if self._left_out:
            counts = (f"{counted(n, 'page')} with {why}" for why, n in self._left_out.items())
            warnings.append(f"The {self._name} leaves out {' and '.join(counts)}.")
        if finish_reason(notes) != "finished":
            warnings.append(
                f"The crawl has not reached its end, so the {self._name} may lack pages."
            )
        if self._lacks_html:
            warnings.append(
                "The crawl has not kept every page's HTML (SITECRAWLER_STORE_HTML=False), so the "
                f"{self._name} may lack dates, and miss a noindex or a canonical."
            )
        if KEEPS_HEADERS not in notes:
            warnings.append(NO_ROBOTS_TAGS)
        return warnings

    def _duplicate_in_its_place(self, copy: Entry) -> _Page | None:
        """Return a duplicate's page if it belongs in the sitemap and its original does not.

        Of two equal pages the first to arrive is the original, and that may be the print view.
        """
        original_id = copy.facts.get("original", "")
        original = self._original(original_id)
        if not original or not original.objection or original_id in self._replaced:
            return None
        is_named = url_key(original.canonical) == url_key(copy.url)
        if not is_named and original.objection == _ELSEWHERE:
            return None
        page = self._read(copy)
        if page.objection or not (is_named or page.has_html):
            return None
        self._replaced.add(original_id)
        return page

    def _read_by_id(self, entry_id: str) -> _Page | None:
        entry = self._archive.entry(entry_id)
        return self._read(entry) if entry and entry.outcome is Outcome.PAGE else None

    def _read(self, entry: Entry) -> _Page:
        content = self._archive.content(entry.id)
        base, html = unpack_html(content.html) if content.html else (entry.url, "")
        page = Metadata(PageTree(html), base, entry.facts.get("headers", {}))
        if content.html:
            return _Page(
                entry.url,
                page.indexable,
                page.canonical,
                page.modified,
                True,
                page.title,
                page.description,
            )
        outline, items = unpack_items(content.item)
        row = fields_of(items[0]) if items else {}
        canonical, modified = (row.get(name) for name in ("canonical", "modified"))
        return _Page(
            entry.url,
            page.indexable and not entry.facts.get("noindex") and row.get("indexable") is not False,
            canonical if canonical and isinstance(canonical, str) else page.canonical,
            modified if isinstance(modified, str) else "",
            False,
            outline.title if outline else "",
            str(row.get("description") or ""),
        )


class _LlmsPages(IndexablePages):
    """The rows of an llms.txt. Its readers can use a route, or a copy of another site's page."""

    a_file, _name = "an llms.txt", "llms.txt"
    _tolerated = (_ROUTE,)

    def _read(self, entry: Entry) -> _Page:
        page = super()._read(entry)
        named = self._archive.entry(url_id(page.canonical)) if page.canonical else None
        is_another = named and named.id != entry.id and named.outcome in _LISTED
        return page if is_another else page._replace(canonical="")


def pages_for(
    form: str, archive: Archive, passes: Callable[[str], bool] = lambda url: True
) -> IndexablePages:
    return (_LlmsPages if form == "llms" else IndexablePages)(archive, passes)


def _w3c_date(text: str) -> str:
    """Return a complete, plausible date in W3C form, or "". A time is kept only with its zone."""
    is_iso = re.match(r"\d{4}-?\d\d-?\d\d(?!\d)", text)
    try:
        moment = datetime.fromisoformat(text) if is_iso else parsedate_to_datetime(text)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return ""
    if moment.year < _FIRST_YEAR or seconds > time.time() + _SECONDS_AHEAD:
        return ""
    if moment.tzinfo is None:
        return moment.date().isoformat()
    return moment.astimezone(UTC).isoformat(timespec="seconds")
