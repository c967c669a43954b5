"""Ranks exact copies by how a person would name them, and tells whether a better one may come.

The best copy is the one that a sitemap lists; then the one that a canonical or x-default names;
that is linked by its own title; with no hash or repeated part in its URL; with its language in its
URL; with the fewest parameters; nearest the start; and last the one with the shortest URL.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, TypedDict, TypeVar
from urllib.parse import unquote

from sitecrawler.features.traps.shapes import FILE_ENDINGS, shape_of
from sitecrawler.ledger.records import Link
from sitecrawler.page.document import Document
from sitecrawler.utils.url_keys import url_id
from sitecrawler.utils.urls import is_http, parse_url

_TITLE_PARTS = re.compile(r"\s[-–—|·»/]\s|:\s|[/\[\]()]")
_WORDS = re.compile(r"\d+|[^\W\d_]+")
_NO_LETTERS = re.compile(r"[\W_]+")
# Below this depth, the path by which a page is first found depends on the order of responses.
_EXACT_DEPTH = 3
_MOST_PARTS = 6
_SHORT_TITLE = 10  # letters; a shorter title is too common to identify a page
_MOST_MIRRORS = 200
_URLS_A_NAME = 32
_REMEMBERED = 30_000
_SITEMAP_URLS = 100_000

_Key = TypeVar("_Key")


class Claim(TypedDict):
    """What ranks a page among its copies. It is stored while the page is undecided."""

    titles: list[str]  # its title and the parts of that, as `_plain` gives them
    by_title: bool  # a link's text or the URL's last name is one of those
    prefers: list[str]  # the ids of the URLs that its canonical and x-default name
    has_language: bool  # in its URL


class Names:
    """The link texts and URL names that this worker has seen.

    They are bounded, and forgetting one only changes which copy is kept.
    """

    def __init__(self) -> None:
        self._seen: dict[Link, None] = {}
        self._by_label: dict[str, dict[str, None]] = {}
        self._by_name: dict[str, dict[str, int]] = {}  # with the number of their paths' segments
        self._responded: dict[str, None] = {}
        self._in_sitemaps: set[int] = set()
        self._mirrors: tuple[str, ...] = ()  # folders that have been seen to repeat each other
        self._has_sitemap = False
        self._knows_all_sitemaps = True

    def note_links(self, links: Iterable[Link]) -> None:
        for link in [each for each in links if each not in self._seen]:
            link_id, url, text, _ = link
            self._seen[link] = None
            if len(called := self._by_label.setdefault(_plain(text), {})) < _URLS_A_NAME:
                called[link_id] = None
            shape = shape_of(url)
            if link_id not in self._responded:
                namesakes = self._by_name.setdefault(shape.name, {})
                if len(namesakes) < _URLS_A_NAME:
                    namesakes[link_id] = len(shape.segments)
        for table in (self._seen, self._by_label, self._by_name, self._responded):
            _trim(table)  # type: ignore[misc]

    def note_sitemap(self, urls: Sequence[str]) -> None:
        self._has_sitemap = True
        if len(self._in_sitemaps) + len(urls) > _SITEMAP_URLS:
            self.note_unread_sitemap()
        else:
            self._in_sitemaps.update(hash(url_id(url)) for url in urls)

    def note_unread_sitemap(self) -> None:
        """Note a sitemap that is too late or too long, so that unlisted pages need not wait."""
        self._knows_all_sitemaps = False

    def note_copies(self, one: str, other: str) -> None:
        """Note two copies. If their paths end alike, their folders probably share more pages."""
        first, second = one.split("/"), other.split("/")
        same = sum(takewhile(bool, map(str.__eq__, first[:2:-1], second[:2:-1])))
        if any(first[len(first) - same :]) and len(self._mirrors) < _MOST_MIRRORS:
            folders = ("/".join(parts[:-same]) + "/" for parts in (first, second))
            self._mirrors = tuple({*self._mirrors, *folders})

    def note_response(self, page_id: str, url: str) -> None:
        self._responded[page_id] = None
        self._by_name.get(shape_of(url).name, {}).pop(page_id, None)

    def claim(self, page_id: str, url: str, document: Document) -> Claim:
        shape, parts = shape_of(url), _TITLE_PARTS.split(document.title)[:_MOST_PARTS]
        titles = list(dict.fromkeys(filter(None, map(_plain, [document.title, *parts]))))
        named = (document.canonical, document.default_translation)
        language = document.language.lower()
        by_title = _plain(shape.name) in titles or self._is_linked_by_title(page_id, titles)
        return Claim(
            titles=titles,
            by_title=by_title,
            prefers=[url_id(each) for each in named if is_on_the_site(each, url)],
            has_language=bool(language) and language in map(str.lower, shape.segments),
        )

    def may_be_outranked(self, page_id: str, url: str, referrer: str, claim: Claim) -> bool:
        """Return whether a URL that is still to be fetched could be a better-named copy."""
        if any(each != page_id for each in claim["prefers"]):
            return True
        if self._has_sitemap and self._knows_all_sitemaps and not self._is_in_sitemap(page_id):
            return True
        if url.startswith(self._mirrors) or (not claim["by_title"] and _may_be_alias(url, claim)):
            return True
        called = (other for title in claim["titles"] for other in self._by_label.get(title, ()))
        if any(other not in self._responded for other in called):
            return True
        # A copy of the page that led here would lead to a copy of this one.
        return self.has_namesake(url) or (is_http(referrer) and self.has_namesake(referrer))

    def sort_key(self, page_id: str, url: str, depth: int, claim: Claim, votes: int) -> Any:
        """Return a copy's rank: the lowest is the row. `votes` counts the copies that prefer it."""
        shape = shape_of(url)
        return (
            not self._is_in_sitemap(page_id),
            any(each != page_id for each in claim["prefers"]),
            -votes,
            not (claim["by_title"] or self._is_linked_by_title(page_id, claim["titles"])),
            bool(shape.hashes) or shape.repeats_a_part,
            not claim["has_language"],
            len(shape.pairs),
            min(depth, _EXACT_DEPTH),
            len(url),
            url,
        )

    def _is_linked_by_title(self, page_id: str, titles: list[str]) -> bool:
        return any(page_id in self._by_label.get(title, ()) for title in titles)

    def _is_in_sitemap(self, page_id: str) -> bool:
        return hash(page_id) in self._in_sitemaps

    def has_namesake(self, url: str) -> bool:
        """Return whether a URL with the same last name, and no deeper, is still to be fetched."""
        shape = shape_of(url)
        sizes = self._by_name.get(shape.name, {}).values() if shape.name else ()
        return any(size <= len(shape.segments) for size in sizes)


def _may_be_alias(url: str, claim: Claim) -> bool:
    """Return whether a page that is not linked by its title may have a better URL.

    It may if it is a file, or if the end of its URL has no part of the title, as /node/7 and
    /figs/amp have none of "Growing figs".
    """
    words = _WORDS.findall(unquote(url.rstrip("/").rpartition("/")[2]).lower())
    title = "".join(claim["titles"][:1])
    is_told = any(word in title for word in words if word.isdigit() or len(word) > 2)
    return url.endswith(FILE_ENDINGS) or not (is_told or len(title) < _SHORT_TITLE)


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    return _NO_LETTERS.sub("", unquote(text).lower())[:80]


def is_on_the_site(url: str, page_url: str) -> bool:
    def host(each: str) -> str:
        return parse_url(each).host.removeprefix("www.")

    return is_http(url) and host(url) == host(page_url)


def _trim(table: dict[_Key, Any]) -> None:
    if len(table) > _REMEMBERED:
        for key in list(islice(table, len(table) - _REMEMBERED // 2)):
            del table[key]
