"""Tells from two URLs what a link does for its page: it filters, turns the page or is a view."""

import re
from collections import defaultdict
from collections.abc import Mapping
from urllib.parse import unquote

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.shapes import HASH, Shape, stride
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.utils.url_families import is_id

PAGE = "{page}"

_SPACES = re.compile(r"[\s_+]")
_NUMBER = re.compile(r"(?:\w*=|\D*[=_-]|[a-zA-Z]*)(\d{1,9})(?:\.[a-z]{2,5})?")
_DIGITS = re.compile(r"\d+")
_NUMBER_OR_HASH = re.compile(r"[0-9a-f]{7,}|\d+")
_EXTENSION = re.compile(r"\.[a-z]{2,5}$")


def is_step(context: LinkContext) -> bool:
    """Return whether a link leads to the next page of a list, or to another day or month."""
    return not context.keys().isdisjoint(("turn", "period", "month_form", "step"))


def label_key(pattern: str, text: str) -> str:
    """Return a key that is the same for a link, such as "History", on every page of a kind."""
    return f"view {pattern} {_NUMBER_OR_HASH.sub('', text)}"


def is_filter(page: Shape, link: Shape) -> bool:
    """Return whether a link filters its page. ?id=7 is a sibling of ?id=6, and not a filter."""
    if link.address != page.address or not link.pairs or is_routed(page, link):
        return False
    return link.names != page.names or not set(page.pairs).isdisjoint(link.pairs)


def is_routed(page: Shape, link: Shape) -> bool:
    """Return whether a link's query selects another page, where one script serves a whole site.

    A filter makes one choice, or two as ?sort=price&order=up does. A route names a thing and also
    the kind of page to show it on, as ?show=item&id=7 does from ?show=list. Or it names a thing
    both by name and by hash.
    """
    own = dict(pair.partition("=")[::2] for pair in page.pairs)
    new = [pair.partition("=")[::2] for pair in link.pairs if pair not in page.pairs]
    if any(value.isalpha() and own.get(name, "").isalpha() for name, value in new):
        return any(not value.isalpha() and value not in ("", "0", "1") for _, value in new)
    return len(new) > 1 and any(HASH.fullmatch(value) for _, value in new)


def pager_links(page: Shape, links: Mapping[str, Shape], texts: Mapping[str, str]) -> set[str]:
    """Return the pagination links: a few that change the page's number, or add the number 2.

    Two links that halve and double a number choose the page size, and do not count.
    """
    own = {*page.segments, *page.pairs}
    moved = set()
    added: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for url, link in links.items():
        if link.family == page.family and 0 < (stride(page, link) or 0) <= max(tuning.PAGE_SIZES):
            moved.add(url)
        elif link.lies_within(page) and not link.date and "://" not in texts.get(url, ""):
            parts = [*link.segments, *link.pairs]
            extra = [part for part in parts if part not in own]
            keeps_the_rest = 0 < len(extra) <= 2 and len(parts) - len(extra) >= len(own)
            are_numbers = all(_NUMBER.fullmatch(part) for part in extra if "=" in part)
            if keeps_the_rest and are_numbers and (number := _NUMBER.fullmatch(extra[-1])):
                added[link.family][url] = 2 if texts.get(url) == "2" else int(number[1])
    if "{year}" in page.family:  # /december-2026 moves on by a word
        moved |= {url for url, link in links.items() if link.family == page.family}
    sizes = sorted(sum(links[url].counts) - sum(page.counts) for url in moved)
    is_resized = len(sizes) == 2 and sizes[1] > 2 and abs(2 * sizes[0] + sizes[1]) <= 1
    turns = moved if len(moved) <= tuning.PAGER_LINKS and not is_resized else set()
    for numbers in added.values():
        first, *rest = sorted(numbers.values())
        is_offset = first in tuning.PAGE_SIZES and all(each % first == 0 for each in rest)
        is_offset &= rest != [4 * first]
        if (first == 2 or is_offset or "2" in map(texts.get, numbers)) and len(
            numbers
        ) <= tuning.PAGER_LINKS:
            turns |= numbers.keys()
    return turns


def names_in(url: Shape) -> set[str]:
    """Return a URL's segments and parameter values, any of which may name its subject."""
    values = (pair.partition("=")[2] for pair in url.pairs)
    return set(map(_spaced, [*(_EXTENSION.sub("", each) for each in url.segments), *values]))


class Views:
    """Finds the links that are made from their page's own URL, such as "/{page}/edit"."""

    def __init__(self, page: Shape) -> None:
        self._page = page
        values = [pair.partition("=")[2] for pair in page.pairs]
        last = _EXTENSION.sub("", page.segments[-1]) if page.segments else ""
        self._name = _spaced(max(values, key=len) if values else last)
        self._path = unquote("/" + "/".join(page.segments))

    def pattern(self, link: Shape, with_items: bool = False) -> str:
        """Return the link with {page} for its page's name, or "" if it is not a view.

        /books/7 is an item of /books, and counts only if `with_items` is set.
        """
        page = self._page
        is_below = not page.pairs and link.lies_within(page) and bool(page.segments or link.pairs)
        if not is_below and (not self._name or self._name not in _spaced(link.key)):
            return ""
        if is_below and page.segments:
            path = [PAGE, *map(_general, link.segments[len(page.segments) :])]
        else:
            path = list(map(self._general, link.segments))
        pairs = [pair.partition("=") for pair in link.pairs]
        query = "&".join(name + mark + self._general(value) for name, mark, value in pairs)
        pattern = "/" + "/".join(path) + "?" * bool(query) + query
        names_a_thing = not query and path and PAGE not in path[-1] and "{" in path[-1]
        is_made_from_it = PAGE in pattern or (is_below and not link.segments)
        return pattern if is_made_from_it and (with_items or not names_a_thing) else ""

    def returns(self, link: Shape) -> bool:
        """Return whether a link carries its page's path in a parameter, as ?next= does."""
        return len(self._path) > 1 and any(self._path in unquote(pair) for pair in link.pairs)

    def _general(self, text: str) -> str:
        before, name, after = _spaced(text).rpartition(self._name or "\0")
        is_inside = name.isdigit() and before[-1:] + after[:1] not in ("", ".", "/")
        if not name or is_inside or before[-1:].isalnum() or after[:1].isalnum():
            return _general(text)
        return PAGE if before.startswith("/") else _general(before) + PAGE + _general(after)


def _spaced(text: str) -> str:
    return _SPACES.sub("_", unquote(text))


def _general(text: str) -> str:
    return "{n}" if is_id(text) else _DIGITS.sub("{n}", unquote(text)[:60])
