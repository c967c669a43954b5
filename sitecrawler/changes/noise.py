"""Noise is what was seen to change by itself: between two fetches, or on most pages at once.

A missed edit leaves an index stale, and a false change only costs an update. So what a line says
and where it stands can keep evidence from counting, and can never take the place of evidence.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

from sitecrawler.changes.layout import Line
from sitecrawler.changes.places import (
    Cover,
    Order,
    Parameter,
    Passing,
    Pattern,
    Place,
    Slot,
    covered,
    only_in,
    places_between,
)
from sitecrawler.changes.regions import TEXT_TAGS, Regions

# A place has to have changed on so many pages, and on this share of those that have it.
FEWEST_PAGES, _SHARE = 3, 0.6
_FEWEST_IF_IN_CONTENT, _SHARE_IF_IN_CONTENT = 5, 0.9
# A page whose figures have all changed is a page of data, however many others are.
_MOST_LINES_IN_CONTENT = 3
_DATA_TAGS = frozenset(TEXT_TAGS) - {"", "p"}
# A second answer that lacks most of the first, and more characters than these, is another page.
_SHORT = 150
_CURRENCY = r"(?:[$€£¥₹₽₩₺円元]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|PLN|kr|zł|Rs)\b\.?)"
_PRICE = re.compile(rf"{_CURRENCY}\s?\d|\d\s?{_CURRENCY}|(?i:price|stock)")


class Noise(NamedTuple):
    """The places that are noise in one page, by their evidence."""

    own: Collection[Place] = ()  # between two fetches of this page
    of_template: Collection[Place] = ()  # between two fetches of several other pages
    sitewide: Collection[Place] = ()  # on most pages at once

    def covers(self, page: Regions) -> Iterator[tuple[Place, Cover]]:
        for place in self.own:
            yield place, place.cover(page)
        yield from _on_others_word(page, self.of_template, is_sitewide=False)
        yield from _on_others_word(page, self.sitewide, is_sitewide=True)


def between_fetches(first: Regions, second: Regions) -> set[Place]:
    """Nothing if the second answer is another page, such as an error's."""
    gone = only_in(first, second)
    lost, size = (sum(len(line.text) for line in each) for each in (gone, first.lines))
    if _name_of(first) != _name_of(second) or 2 * lost > max(size, 2 * _SHORT):
        return set()
    # A line that another has replaced did not come and go, and has only some words that change.
    replaced = {line.block.kind for line in gone} & {
        line.block.kind for line in only_in(second, first)
    }
    places = (
        each
        for each in places_between(first, second)
        if not (isinstance(each, Passing) and each.kind in replaced)
    )
    return {each.with_its_clock(first.at) if isinstance(each, Pattern) else each for each in places}


def on_most_pages(pairs: Sequence[tuple[Regions, Regions]]) -> set[Place]:
    """The places that have changed on most of a sample of pages, each given as old and new."""
    named = Counter(place for old, new in pairs for place in places_between(old, new))
    found = set()
    for place in (place for place, count in named.items() if count > 1):
        values = [(covered(place, old), covered(place, new)) for old, new in pairs]
        changed, having = named[place], sum(map(any, values))
        if isinstance(place, Pattern):  # which fits more pages than those that gave it
            changed = sum(starmap(_are_all_new, values))
        fewest = max(_FEWEST_IF_IN_CONTENT, _SHARE_IF_IN_CONTENT * having)
        if any(is_beside(place, page) for pair in pairs for page in pair):
            fewest = max(FEWEST_PAGES, _SHARE * having)
        if changed >= fewest and 2 * changed > len(pairs):
            found.add(place)
    return found


def is_beside(place: Place, page: Regions) -> bool:
    """Whether the page has that place, and only outside its content or in lists of links."""
    lines = place.cover(page)
    return bool(lines) and all(page.is_beside(line) or page.list_around(line) for line in lines)


def _are_all_new(was: Sequence[str], now: Sequence[str]) -> bool:
    """A word or two may stay by chance. A number that stays is no part of the noise next to it."""
    kept = [word for word in now if word in was]
    has_a_number = any(map(str.isdigit, "".join(kept)))
    return was != now and 2 * len(kept) <= len(now) and not has_a_number


def _on_others_word(
    page: Regions, places: Collection[Place], is_sitewide: bool
) -> Iterator[tuple[Place, Cover]]:
    """What other pages have shown counts only where this one's own text is unlikely to stand."""
    patterns, slots = list[tuple[Place, Cover]](), list[tuple[Place, Cover]]()
    for place in places:
        if not (cover := place.cover(page)):
            continue
        line = next(iter(cover))
        is_in_head = line.block.parent is None
        if is_sitewide and (is_in_head or _may_be_a_price(page, place, line)):
            continue
        if page.is_beside(line) or isinstance(place, Order | Parameter | Passing):
            yield place, cover
        elif isinstance(place, Slot):
            slots += [(place, cover)] * _may_be_a_widget(page, line)
        elif not is_sitewide:
            if not place.slot or any(map(str.isdigit, line.text)):
                yield place, cover
        elif not place.slot and line.block.parent and line.block.parent.tag not in _DATA_TAGS:
            patterns.append((place, cover))
    if len({line for _, cover in patterns for line in cover}) <= _MOST_LINES_IN_CONTENT:
        yield from patterns
    size = sum(len(line.text) for line in {line for _, cover in slots for line in cover})
    if 2 * size < page.prose(page.content):
        yield from slots


def _may_be_a_widget(page: Regions, line: Line) -> bool:
    """Whether it is in a list of links, or in a box that has a name of its own."""
    element = line.block.parent
    is_box = element is not None and element.tag not in TEXT_TAGS and bool(element.names)
    return is_box or page.list_around(line) is not None


def _may_be_a_price(page: Regions, place: Place, line: Line) -> bool:
    """Prices change on all pages at once too. One in a list of links is another page's."""
    if isinstance(place, Parameter) or page.list_around(line):
        return False
    if isinstance(place, Passing) and page.is_beside(line):
        return False  # most pages had those very words
    return bool(_PRICE.search(f"{line.text} {line.block.parent and line.block.parent.names}"))


def _name_of(page: Regions) -> tuple[str, str]:
    """Its title, which may have a clock, and its heading."""
    heading = page.layout.lines[page.heading.start].text if page.heading else ""
    return re.sub(r"\d+", "", page.layout.title.text), heading
