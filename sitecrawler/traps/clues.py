"""What is known of a link when it is found. It is stored with the URL, and weighed at its turn."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import TypedDict
from urllib.parse import unquote

from sitecrawler.traps import tuning
from sitecrawler.traps.shapes import Shape, is_id, stride

PAGE = "{page}"

_SPACES = re.compile(r"[\s_+]")
_NUMBER = re.compile(r"(?:\D*[=_-]|[a-zA-Z]*)(\d{1,9})(?:\.[a-z]{2,5})?")
_DIGITS = re.compile(r"\d+")
_EXTENSION = re.compile(r"\.[a-z]{2,5}$")


class Clue(TypedDict, total=False):
    doubted: bool  # its page had nothing of its own
    via: list[str]  # that page's budgets, which are credited if this one pays
    nested: bool  # its page was a view
    place: int  # among its page's links
    nofollow: bool
    view: str  # the link with {page} for its page's name, if it is made from that
    text: str  # of a link that may be a view
    returns: bool  # it carries its page's address in a parameter
    turn: int  # it turns a page: 0 of a plain list, 1 of one with a filter, 2 with more
    counted: bool  # its page says "57 of 600"
    period: bool  # it leads to another month
    month_form: str  # the look of the month that lists this day
    parts: dict[str, bool]  # of the URL, that may be a session id
    late: bool  # it waits for plainer pages
    sample: str  # the trap whose verdict it is fetched to test


def view_key(clue: Clue) -> str:
    """The same for the link that every page of a kind has."""
    return f"view {clue['view']} {_DIGITS.sub('', clue.get('text', ''))}"


def penalty_of(clue: Clue, link: Shape) -> int:
    """Until a URL is fetched, a link to it with a lower penalty replaces this one."""
    if "month_form" in clue:  # which knows more of a day than its neighbours do
        return int("doubted" in clue)
    if clue.get("doubted"):
        return 2 if "turn" in clue or "period" in clue else 3
    return int("view" in clue and not link.pairs)


def turns_among(page: Shape, links: Mapping[str, Shape], texts: Mapping[str, str]) -> set[str]:
    """The pager's links: a few that move the page's number, or that add the number 2."""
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
    turns = moved if len(moved) <= tuning.PAGER_LINKS else set()
    for numbers in added.values():
        first, *rest = sorted(numbers.values())
        is_offset = first in tuning.PAGE_SIZES and all(each % first == 0 for each in rest)
        if (first == 2 or is_offset or "2" in map(texts.get, numbers)) and len(
            numbers
        ) <= tuning.PAGER_LINKS:
            turns |= numbers.keys()
    return turns


class Views:
    """Finds the links that are made from their page's own URL, such as "/{page}/edit"."""

    def __init__(self, page: Shape) -> None:
        self._page = page
        values = [pair.partition("=")[2] for pair in page.pairs]
        last = _EXTENSION.sub("", page.segments[-1]) if page.segments else ""
        self._name = _spaced(max(values, key=len) if values else last)
        self._path = unquote("/" + "/".join(page.segments))

    def pattern(self, link: Shape) -> str:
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
        # /books/7 is no view of /books: a number names a thing.
        names_a_thing = not query and path and PAGE not in path[-1] and "{" in path[-1]
        is_made_from_it = PAGE in pattern or (is_below and not link.segments)
        return pattern if is_made_from_it and not names_a_thing else ""

    def returns(self, link: Shape) -> bool:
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
