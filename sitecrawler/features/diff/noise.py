"""Finds noise: what was seen to change between two fetches, or on most pages at once.

A missed edit leaves an index stale, and a false change only costs an update. So only an observed
change makes a place noise. A line's text and position can overrule such an observation, but can
never replace it.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from types import MappingProxyType
from typing import NamedTuple

from sitecrawler.features.diff.layout import Line, is_address
from sitecrawler.features.diff.places import (
    Cover,
    Parameter,
    Pattern,
    Place,
    Slot,
    WholeLine,
    covered,
    is_of_the_date,
    is_the_time,
    only_in,
    places_between,
)
from sitecrawler.features.diff.regions import Regions

# A place must have changed on this many pages, and on this share of the pages that have it.
FEWEST_PAGES, _SHARE = 3, 0.6
# A second response that lacks most of the first, and more characters than this, is another page.
_SHORT = 150
_CURRENCY = r"(?:[$€£¥₹₽₩₺円元]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|PLN|kr|zł|Rs)\b\.?)"
_PRICE = re.compile(rf"{_CURRENCY}\s?\d|\d\s?{_CURRENCY}|(?i:price|stock)")
# A word that begins with a digit may be the slow part of a clock or a counter.
_NAME = re.compile(r"\b[^\W\d]\w*")

Covers = list[tuple[Place, Cover]]
# The words that a place had, and those that it has now.
Transition = tuple[tuple[str, ...], ...]
# One old word, and the new word in its position.
Swap = tuple[str, str]
# For each place, the transition that it made on most pages. None matches any transition.
Sitewide = Mapping[Place, Transition | None]


class Noise(NamedTuple):
    """The places that are noise in one page, grouped by how they were seen to change."""

    own: Collection[Place] = ()  # between two fetches of this page
    of_template: Collection[Place] = ()  # between two fetches of several other pages
    sitewide: Sitewide = MappingProxyType({})  # on most pages at once

    def volatile(self, page: Regions) -> Covers:
        """Return what refetches have shown. Those of other pages count only in the template."""
        own = [(place, place.cover(page)) for place in self.own]
        return own + _covers(page, self.of_template, page.is_in_template)

    def shared(self, old: Regions, new: Regions) -> tuple[Covers, Covers]:
        """Return, for each version, the boilerplate that changed just as it did on most pages."""
        volatile = self.volatile(new) if self.sitewide else []
        places = [
            place
            for place, transition in self.sitewide.items()
            if transition in (None, _transition(place, old, new))
            or transition
            == _transition(place, old, new, _volatile_swaps(place, old, new, volatile))
        ]
        has_same_asides = bool(places) and _words_aside(old) == _words_aside(new)
        was, now = (
            _covers(page, places, partial(_is_boilerplate, page, has_same_asides))
            for page in (old, new)
        )
        return was, now


def between_fetches(first: Regions, second: Regions) -> set[Place]:
    """Return the places that differ, or none if the second fetch got an error or another page."""
    gone = only_in(first, second)
    lost, size = (sum(len(line.text) for line in each) for each in (gone, first.lines))
    if _name_of(first) != _name_of(second) or 2 * lost > max(size, 2 * _SHORT):
        return set()
    # A replaced line did not appear or vanish as a whole. Only some of its words change.
    replaced = {line.block.kind for line in gone} & {
        line.block.kind for line in only_in(second, first)
    }
    places = (
        each
        for each in places_between(first, second, renewed=0)
        if not (isinstance(each, WholeLine) and each.kind in replaced)
    )
    return {each.with_its_clock(first.at) if isinstance(each, Pattern) else each for each in places}


def without_edited(places: set[Place], old: Regions, fetches: Sequence[Regions]) -> set[Place]:
    """Drop each place with a part that every fetch has and the old page lacks: an edit."""
    return {place for place in places if _always_in(place, fetches) <= _held_in(place, old)}


def has_a_fixed_link(place: Place, fetches: Sequence[Regions]) -> bool:
    links = (link for line in place.cover(fetches[0]) for link in line.links)
    return not _always_in(place, fetches).isdisjoint(part for link in links for part in link)


def on_most_pages(pairs: Sequence[tuple[Regions, Regions]], can_refetch: bool = False) -> Sitewide:
    """Return the places that changed on most pages of a sample, given as (old, new) pairs.

    A value that differs from page to page belongs to each page. If pages cannot be refetched, its
    place is taken for a clock or a token. Otherwise the value is left out of its line's transition,
    which then matches only a page where a refetch showed the value to change.
    """
    named = Counter(place for old, new in pairs for place in places_between(old, new))
    found: dict[Place, Transition | None] = {}
    for place in (place for place, count in named.items() if count > 1):
        values = [(covered(place, old), covered(place, new)) for old, new in pairs]
        changed = [pair for pair, (was, now) in zip(pairs, values, strict=True) if was != now]
        transitions = Counter(_transition(place, *pair) for pair in changed)
        fewest = max(FEWEST_PAGES, _SHARE * sum(map(any, values)), len(pairs) // 2 + 1)
        if can_refetch and max(transitions.values(), default=0) < fewest:
            swaps = Counter(swap for pair in changed for swap in {*_swaps(place, *pair).values()})
            rare = {swap for swap, pages in swaps.items() if pages < fewest}
            transitions = Counter(
                filter(any, (_transition(place, *pair, rare) for pair in changed))
            )
        if max(transitions.values(), default=0) >= fewest:
            found[place] = transitions.most_common(1)[0][0]
        elif not can_refetch and sum(_are_all_new(*each) for each in values) >= fewest:
            found[place] = None
    return found


def _always_in(place: Place, fetches: Sequence[Regions]) -> set[Hashable]:
    return set.intersection(*(_held_in(place, page) for page in fetches))


def _held_in(place: Place, page: Regions) -> set[Hashable]:
    """Return what may stay while the rest of a place changes: entries, count, order or words."""
    cover, found = place.cover(page), set[Hashable]()
    if type(place) is Slot:
        keys = [line.key for line in cover]
        found.update([len(keys)], keys, pairwise(keys))
        found.update(each for line in cover for each in (*line.parts, *line.words) if each.strip())
    elif isinstance(place, Pattern) and not any(map(page.is_in_template, cover)):
        words = " ".join(word for word in covered(place, page) if not is_address(word))
        found.update(name for name in _NAME.findall(words) if not is_of_the_date(name, page.at))
    return found


def _swaps(place: Place, old: Regions, new: Regions) -> dict[int, Swap]:
    """Return the swaps by position in a pattern's line, or none if the versions do not line up."""
    if not isinstance(place, Pattern):
        return {}
    was, now = (sorted(chain(*place.cover(page).values())) for page in (old, new))
    swaps = zip(covered(place, old), covered(place, new), strict=True)
    return dict(zip(now, swaps, strict=True)) if was == now else {}


def _volatile_swaps(place: Place, old: Regions, new: Regions, volatile: Covers) -> set[Swap]:
    at = {n for line in place.cover(new) for _, cover in volatile for n in cover.get(line, ())}
    swaps = _swaps(place, old, new)
    return {*swaps.values()} - {swap for n, swap in swaps.items() if n not in at}


def _transition(
    place: Place, old: Regions, new: Regions, without: Collection[Swap] = ()
) -> Transition:
    """Return a place's old and new words, without the fetch time, which changes during a crawl."""
    was, now = covered(place, old), covered(place, new)
    if without and (swaps := _swaps(place, old, new).values()):
        was, now = ([swap[side] for swap in swaps if swap not in without] for side in (0, 1))
    shown = (
        [word for word in words if not is_the_time(word, page.at)]
        for words, page in ((was, old), (now, new))
    )
    return tuple(tuple(sorted({*each}) if isinstance(place, Parameter) else each) for each in shown)


def _are_all_new(was: Sequence[str], now: Sequence[str]) -> bool:
    """Return whether the words were replaced. A word or two may stay by chance, but no number."""
    kept = [word for word in now if word in was]
    has_a_number = any(map(str.isdigit, "".join(kept)))
    return was != now and 2 * len(kept) <= len(now) and not has_a_number


def _covers(page: Regions, places: Collection[Place], counts: Callable[[Line], bool]) -> Covers:
    return [
        (place, {line: at for line, at in place.cover(page).items() if counts(line)})
        for place in places
    ]


def _is_boilerplate(page: Regions, has_same_asides: bool, line: Line) -> bool:
    """Return whether a line may be sitewide noise. Content never is, even if all pages change."""
    if page.is_in_menu(line):
        return True
    if not page.is_outside_content(line) or (page.is_aside(line) and not has_same_asides):
        return False
    return not _PRICE.search(f"{line.text} {line.block.parent and line.block.parent.names}")


def _words_aside(page: Regions) -> list[str]:
    """Return the words of the sidebars. Line breaks are left out, as a calendar's move each day."""
    lines = (line for line in page.lines if page.is_aside(line) and not page.is_in_menu(line))
    return [word for line in lines for word in line.text.split() if word != "·"]


def _name_of(page: Regions) -> tuple[str, str]:
    """Return the page's heading, and its title without digits, since that may have a clock."""
    heading = page.layout.lines[page.heading.start].text if page.heading else ""
    return re.sub(r"\d+", "", page.layout.title.text), heading
