"""Noise is what was seen to change by itself: between two fetches, or on most pages at once.

A missed edit leaves an index stale, and a false change only costs an update. So what a line says
and where it stands can keep evidence from counting, and can never take the place of evidence.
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

# A place has to have changed on so many pages, and on this share of those that have it.
FEWEST_PAGES, _SHARE = 3, 0.6
# A second answer that lacks most of the first, and more characters than these, is another page.
_SHORT = 150
_CURRENCY = r"(?:[$€£¥₹₽₩₺円元]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|PLN|kr|zł|Rs)\b\.?)"
_PRICE = re.compile(rf"{_CURRENCY}\s?\d|\d\s?{_CURRENCY}|(?i:price|stock)")
# What begins with a digit may be the slow part of a clock or a counter.
_NAME = re.compile(r"\b[^\W\d]\w*")

Covers = list[tuple[Place, Cover]]
# The words that a place had, and those that it has now.
Transition = tuple[tuple[str, ...], ...]
# One of those words, and the one that has taken its position.
Swap = tuple[str, str]
# For each place, the step that it has made on most pages. None stands for any step.
Sitewide = Mapping[Place, Transition | None]


class Noise(NamedTuple):
    """The places that are noise in one page, by their evidence."""

    own: Collection[Place] = ()  # between two fetches of this page
    of_template: Collection[Place] = ()  # between two fetches of several other pages
    sitewide: Sitewide = MappingProxyType({})  # on most pages at once

    def volatile(self, page: Regions) -> Covers:
        """What two fetches have shown. Those of other pages speak only for the site's frame."""
        own = [(place, place.cover(page)) for place in self.own]
        return own + _covers(page, self.of_template, page.is_in_template)

    def shared(self, old: Regions, new: Regions) -> tuple[Covers, Covers]:
        """In each version, what has changed just as it has on most pages, and is not its own."""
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
        for each in places_between(first, second, renewed=0)
        if not (isinstance(each, WholeLine) and each.kind in replaced)
    )
    return {each.with_its_clock(first.at) if isinstance(each, Pattern) else each for each in places}


def without_edited(places: set[Place], old: Regions, fetches: Sequence[Regions]) -> set[Place]:
    """What a place has in every fetch was not seen to change, so the old page must have it too."""
    return {place for place in places if _always_in(place, fetches) <= _held_in(place, old)}


def has_a_fixed_link(place: Place, fetches: Sequence[Regions]) -> bool:
    links = (link for line in place.cover(fetches[0]) for link in line.links)
    return not _always_in(place, fetches).isdisjoint(part for link in links for part in link)


def on_most_pages(pairs: Sequence[tuple[Regions, Regions]], can_refetch: bool = False) -> Sitewide:
    """The places that have changed on most of a sample of pages, each given as old and new.

    A value that differs from page to page is each page's own. Only if the site cannot be asked
    whether such a value moves is its place taken for a clock's or a token's. Otherwise it is left
    out of the step of its line, which then fits only a page where it was seen to move.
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
    """What may stay while the rest of a place moves: entries, their number and order, or words."""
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
    """By their position in a pattern's line. Empty if the words of the two do not line up."""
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
    """The time of the fetch is left out, since it moves on while a crawl lasts."""
    was, now = covered(place, old), covered(place, new)
    if without and (swaps := _swaps(place, old, new).values()):
        was, now = ([swap[side] for swap in swaps if swap not in without] for side in (0, 1))
    shown = (
        [word for word in words if not is_the_time(word, page.at)]
        for words, page in ((was, old), (now, new))
    )
    return tuple(tuple(sorted({*each}) if isinstance(place, Parameter) else each) for each in shown)


def _are_all_new(was: Sequence[str], now: Sequence[str]) -> bool:
    """A word or two may stay by chance. A number that stays is no part of the noise next to it."""
    kept = [word for word in now if word in was]
    has_a_number = any(map(str.isdigit, "".join(kept)))
    return was != now and 2 * len(kept) <= len(now) and not has_a_number


def _covers(page: Regions, places: Collection[Place], counts: Callable[[Line], bool]) -> Covers:
    return [
        (place, {line: at for line, at in place.cover(page).items() if counts(line)})
        for place in places
    ]


def _is_boilerplate(page: Regions, has_same_asides: bool, line: Line) -> bool:
    """An edit can be made on all pages at once too, so this is never a page's own statement."""
    if page.is_in_menu(line):
        return True
    if not page.is_outside_content(line) or (page.is_aside(line) and not has_same_asides):
        return False
    return not _PRICE.search(f"{line.text} {line.block.parent and line.block.parent.names}")


def _words_aside(page: Regions) -> list[str]:
    """Where its lines break is left out, as a calendar breaks them around the day's cell."""
    lines = (line for line in page.lines if page.is_aside(line) and not page.is_in_menu(line))
    return [word for line in lines for word in line.text.split() if word != "·"]


def _name_of(page: Regions) -> tuple[str, str]:
    """Its title, which may have a clock, and its heading."""
    heading = page.layout.lines[page.heading.start].text if page.heading else ""
    return re.sub(r"\d+", "", page.layout.title.text), heading
