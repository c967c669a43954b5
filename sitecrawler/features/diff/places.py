"""Names the places where two versions of a page differ, in terms that apply to any other page.

A place *covers* some words of some lines. `noise.py` decides whether those are noise.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from difflib import SequenceMatcher
from functools import cache, lru_cache, partial
from itertools import pairwise

from sitecrawler.features.diff.layout import Block, Line, is_address
from sitecrawler.features.diff.regions import Regions

# For each line, the positions of the words that are covered.
Cover = dict[Line, set[int]]

# The wildcards of a pattern: any one word, and any few words.
_ONE, _SOME = " ", "  "
# The prefix of a pattern's word that also matches the date or time of a page's own fetch.
_NOW = "\t"
_MOST_IN_A_GAP = 30
_LONGEST_PATTERN = 300  # words
_MOST_PATTERNS = 100
_DIGIT = re.compile(r"\d")
_PARAMETER = re.compile(r"(.)(?:(#)|[?&](?:([^=]*=))?)")

_TIME = re.compile(r"\W*\d\d?:(\d\d)(?:[ap]m)?\W*", re.IGNORECASE)
_PIECE = re.compile(r"\d+|[^\W\d]+")
_HOURS_FROM_UTC = (-12, 0, 14)


@dataclass(frozen=True)
class Pattern:
    """The changing words of a line that its other words identify, as in "Served at …".

    It has a `slot` if those words do not distinguish the line from others of its kind.
    """

    kind: int
    words: tuple[str, ...]
    slot: int = 0

    def cover(self, page: Regions) -> Cover:
        lines = page.slots(self.kind).get(self.slot) if self.slot else page.by_kind.get(self.kind)
        tried = ((line, self._gaps(line.words, page.at)) for line in lines or ())
        found = {line: gaps for line, gaps in tried if gaps is not None}
        return found if len(found) == 1 else {}

    def with_its_clock(self, at: float) -> "Pattern":
        """Return a pattern that also covers the fetch time, and the date next to a wildcard.

        Two quick fetches show only a clock's seconds changing. This finds the rest of the clock.
        """
        words = [_NOW * is_the_time(each, at) + each for each in self.words]
        forwards = range(len(words))
        for before, n in (*pairwise(forwards), *pairwise(reversed(forwards))):
            if (
                _is_wildcard(words[before])
                and not _is_wildcard(words[n])
                and is_of_the_date(words[n], at)
            ):
                words[n] = _NOW + words[n]
        return replace(self, words=tuple(words))

    def _gaps(self, words: Sequence[str], fetched_at: float) -> set[int] | None:
        """Return the positions that the wildcards match lazily, or None if there is no match."""
        pattern, gaps, at, start = self.words, set[int](), 0, 0
        if len(words) > len(pattern) + _MOST_IN_A_GAP * pattern.count(_SOME):
            return None
        for end in (*(n for n, each in enumerate(pattern) if each == _SOME), len(pattern)):
            run = pattern[start:end]
            last = len(words) - len(run)
            firsts = range(
                max(at, last) if end == len(pattern) else at,
                min(last, at + _MOST_IN_A_GAP if start else 0) + 1,
            )
            first = next(
                (n for n in firsts if _fits(run, words[n : n + len(run)], fetched_at)), None
            )
            if first is None:
                return None
            gaps.update(range(at, first))
            gaps.update(first + n for n, each in enumerate(run) if _is_wildcard(each))
            at, start = first + len(run), end + 1
        return gaps


@dataclass(frozen=True)
class WholeLine:
    """A line that one version has and the other lacks, such as a menu's new item."""

    kind: int
    key: tuple[str, ...]

    def cover(self, page: Regions) -> Cover:
        return _whole([line for line in page.by_kind.get(self.kind, ()) if line.key == self.key])


@dataclass(frozen=True)
class Slot:
    """A line or a list of links that keeps nothing but its position, such as a random quote."""

    kind: int
    slot: int

    def cover(self, page: Regions) -> Cover:
        return _whole(page.slots(self.kind).get(self.slot, []))


@dataclass(frozen=True)
class Order(Slot):
    """The order of a list of links whose items are the same."""


@dataclass(frozen=True)
class Parameter:
    """A parameter or the fragment of the addresses in one kind of line, such as a signature."""

    kind: int
    name: str

    def cover(self, page: Regions) -> Cover:
        found = {
            line: {n for n, word in enumerate(line.words) if _parameter_in(word) == self.name}
            for line in page.by_kind.get(self.kind, ())
            if len(line.key) > 1
        }
        return {line: positions for line, positions in found.items() if positions}


Place = Pattern | WholeLine | Slot | Parameter


def covered(place: Place, page: Regions) -> list[str]:
    return [line.words[n] for line, at in place.cover(page).items() for n in sorted(at)]


def surplus(values: Sequence[Hashable], others: Sequence[Hashable]) -> list[int]:
    """Return the positions of the values that `others` lacks."""
    left, positions = Counter(others), []
    for position, value in enumerate(values):
        left[value] -= 1
        if left[value] < 0:
            positions.append(position)
    return positions


def only_in(page: Regions, other: Regions) -> list[Line]:
    keys = ([line.key for line in each.lines] for each in (page, other))
    return [page.lines[n] for n in surplus(*keys)]


def places_between(old: Regions, new: Regions, renewed: float = 0.5) -> set[Place]:
    """Return the places where two versions differ.

    Several places may cover one line, as it is not yet known which of them other pages share. A
    list is a place if some of its links are new, and at least the share `renewed`.
    """
    gone, come = _by_kind(only_in(old, new)), _by_kind(only_in(new, old))
    found: set[Place] = set(_orders(old, new))
    pairs = [pair for kind in [*gone] for pair in _pairs(gone[kind], come[kind])]
    labelled = {line for pair in pairs for line in pair}
    for was, now in pairs[:_MOST_PATTERNS]:
        words = _pattern(was.words, now.words)
        steady = "".join(words).strip()
        if _SOME in words and not any(map(str.isalnum, steady)):
            labelled -= {was, now}
        elif _ONE in words or _SOME in words:
            pattern = Pattern(now.block.kind, words)
            is_distinct = steady and pattern.cover(old) and pattern.cover(new)
            found.add(pattern if is_distinct else replace(pattern, slot=new.slot_of(now)))
    for page, other, changed in ((old, new, gone), (new, old, come)):
        is_renewed = cache(partial(_is_renewed, page, other, renewed))
        for kind, lines in changed.items():
            found.update(WholeLine(kind, line.key) for line in lines[:_MOST_PATTERNS])
            found.update(_slots(page, kind, [line for line in lines if line not in labelled]))
            listed = (line for line in lines if is_renewed(page.list_around(line)))
            found.update(Slot(kind, page.slot_of(line)) for line in listed)
    for kind, lines in come.items():
        found.update(_parameters(old, new, kind, lines))
    return found


def _by_kind(lines: Sequence[Line]) -> defaultdict[int, list[Line]]:
    found = defaultdict(list)
    for line in lines:
        found[line.block.kind].append(line)
    return found


def _pairs(gone: Sequence[Line], come: Sequence[Line]) -> list[tuple[Line, Line]]:
    """Pair each removed line with the line that probably replaced it."""
    if len(gone) == len(come):
        return list(zip(gone, come, strict=True))
    by_first_word = {line.words[:1]: line for line in come}
    return [(was, now) for was in gone if (now := by_first_word.pop(was.words[:1], None))]


def _pattern(was: Sequence[str], now: Sequence[str]) -> tuple[str, ...]:
    if max(len(was), len(now)) > _LONGEST_PATTERN:
        return ()
    pairs = list(zip(was, now, strict=False))
    if len(was) == len(now) and all(a == b or _DIGIT.search(a + b) for a, b in pairs):
        return tuple(a if a == b else _ONE for a, b in pairs)
    words: list[str] = []
    steps = SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
    for number, (step, start, end, _, _) in enumerate(steps):
        # Random texts share a word here and there by chance.
        is_chance = 0 < number < len(steps) - 1 and end - start == 1 and was[start].isalpha()
        if step == "equal" and not is_chance:
            words += was[start:end]
        elif words[-1:] != [_SOME]:
            words.append(_SOME)
    return tuple(words)


def _slots(page: Regions, kind: int, replaced: Sequence[Line]) -> Iterator[Slot]:
    """Yield the slots in which at least half of the lines were wholly replaced."""
    for slot, count in Counter(map(page.slot_of, replaced)).items():
        if 2 * count >= len(page.slots(kind)[slot]):
            yield Slot(kind, slot)


def _is_renewed(page: Regions, other: Regions, share: float, listing: Block | None) -> bool:
    """Return whether that share of a list's links are new, by both address and text."""
    if not listing:
        return False
    lines = page.layout.lines[listing.start : listing.end]
    links = [(line.block.kind, each) for line in lines for each in line.links]
    new = sum(other.linked.isdisjoint((kind, part) for part in link) for kind, link in links)
    return new >= max(1, share * len(links))


def _orders(old: Regions, new: Regions) -> Iterator[Order]:
    for kind, lines in new.by_kind.items():
        if [line.key for line in lines] != [line.key for line in old.by_kind.get(kind, ())]:
            for slot, now in new.slots(kind).items():
                before = [line.key for line in old.slots(kind).get(slot, ())]
                after = [line.key for line in now]
                if before != after and sorted(before) == sorted(after):
                    yield Order(kind, slot)


def _parameters(old: Regions, new: Regions, kind: int, come: Sequence[Line]) -> Iterator[Parameter]:
    """Yield the parameters that have a new value everywhere, in lines that are otherwise equal."""
    names = {_parameter_in(word) for line in come for word in line.words} - {""}
    for name in sorted(names)[:_MOST_PATTERNS]:
        was, now = (Parameter(kind, name).cover(page) for page in (old, new))
        before, after = ({each.words[n] for each in at for n in at[each]} for at in (was, now))
        has_same_texts = [line.text for line in was] == [line.text for line in now]
        if has_same_texts and before.isdisjoint(after):
            yield Parameter(kind, name)


def _parameter_in(word: str) -> str:
    found = is_address(word) and _PARAMETER.match(word)
    return found[1] + (found[2] or found[3] or "?") if found else ""


def _is_wildcard(word: str) -> bool:
    return word == _ONE or word[0] == _NOW


def _fits(pattern: Sequence[str], words: Sequence[str], at: float) -> bool:
    return all(
        wanted in (_ONE, word, _NOW + word)
        or (wanted[0] == _NOW and (is_the_time(word, at) or is_of_the_date(word, at)))
        for wanted, word in zip(pattern, words, strict=True)
    )


def _whole(lines: Sequence[Line]) -> Cover:
    return {line: set(range(len(line.words))) for line in lines}


def is_the_time(word: str, at: float) -> bool:
    """Return whether a word is the minute of `at` or the one before, in any half-hour time zone."""
    found = _TIME.fullmatch(word)
    return found is not None and (int(at // 60) - int(found[1])) % 30 <= 1


def is_of_the_date(word: str, at: float) -> bool:
    """Return whether a word is part of the date of `at`, in any time zone."""
    pieces = _PIECE.findall(word.lower())
    return bool(pieces) and _pieces_of_the_date(int(at // 3600)).issuperset(pieces)


@lru_cache(maxsize=16)
def _pieces_of_the_date(hour: int) -> set[str]:
    days = [datetime.fromtimestamp((hour + each) * 3600, UTC) for each in _HOURS_FROM_UTC]
    written = (f"{day:%Y %m %d %a %A %b %B} {day.month} {day.day} am pm" for day in days)
    return {piece for each in written for piece in each.lower().split()}
