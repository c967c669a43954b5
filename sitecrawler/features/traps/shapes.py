"""Takes a URL apart for the learner: its family, its date, its numbers and its ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import sub
from string import ascii_letters

from sitecrawler.features.traps.dates import Date, date_in
from sitecrawler.features.traps.memory import fingerprint
from sitecrawler.utils.url_families import SEGMENTS_SHOWN, is_opaque, pattern_of_key
from sitecrawler.utils.url_keys import url_key

FILE_ENDINGS = (".html", ".htm", ".xhtml")

_DIGITS = re.compile(r"\d+")
_NUMBERS = re.compile(r"(\d+)")
HASH = re.compile(r"(?<![^\W_])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}(?![^\W_])")
_NO_DIGITS = ascii_letters + "-_.%+"
_SEPARATOR = re.compile(r"[,|/]|%2C|%7C")
_NO_NAME = re.compile(r"(?:^(?:index|default))?(?:\.[a-z]{2,5})?$")
_PLACES = [f"/{place}" for place in range(SEGMENTS_SHOWN)]


@dataclass(slots=True)  # shared through a cache, yet not frozen: that is slow to make
class Shape:
    """A URL as the learner and the rules see it."""

    key: str
    address: str  # the key without its query
    segments: tuple[str, ...]
    pairs: tuple[str, ...]  # name=value, of the query and of ;parameters
    names: tuple[str, ...]  # of the pairs
    path_pattern: str
    family: str  # /shop/item/{n}?colour
    section_pattern: str  # /shop
    date: Date | None
    hashes: tuple[str, ...]  # such as a revision's id
    opaque: tuple[tuple[str, str], ...]  # of its `values`, those that could be a session's
    item: int  # the fingerprint of a link to it
    frame: str  # the key without its numbers
    counts: tuple[int, ...]  # the numbers that `frame` leaves out
    choices: int  # how many things the query chooses. ?colour=red,blue is two
    name: str  # "intro" for /a/intro.html, /b/intro/ and /b/intro/index.html, and "" for a query

    @property
    def values(self) -> list[tuple[str, str]]:
        """The URL's values, each with its part: "/N" for a segment, or "?name"."""
        return _values(self.segments, self.pairs)

    @property
    def cost(self) -> float:
        """The lower, the plainer the URL. Numbers are plainer than words; length breaks ties."""
        values = [pair.partition("=")[2] for pair in self.pairs]
        words = sum(not each.isdigit() for each in values)
        # ?page=3 is plainer than ?post=1016.
        length = len(self.segments) + sum(each.isdigit() and len(each) > 3 for each in values)
        return (
            2 * self.choices + words + 4 * bool(self.hashes) + length / (1 + length) * bool(values)
        )

    @property
    def repeats_a_part(self) -> bool:
        words = [segment for segment in self.segments if not segment.isdigit()]
        return len(set(words)) < len(words)

    @property
    def is_plain(self) -> bool:
        """Whether the URL is only a path, with nothing that a program could vary for ever."""
        return not (self.pairs or self.hashes or self.repeats_a_part)

    @property
    def numbers(self) -> list[int]:
        return [int(each[:18]) for each in _DIGITS.findall(self.key, self.key.index("/", 8))]

    def lies_within(self, other: "Shape") -> bool:
        return self.segments[: len(other.segments)] == other.segments


@lru_cache(maxsize=8192)
def shape_of(url: str) -> Shape:
    key = url_key(url)
    parts = pattern_of_key(key)
    path, segments, pairs = parts.path, parts.segments, parts.pairs
    # A post's address may begin with a date, and still names the post.
    dated = path if path.rstrip("/").rpartition("/")[2].strip(_NO_DIGITS) else ""
    date = date_in(dated, sorted(pairs, key=url.find))
    names = tuple(dict.fromkeys(name.partition("=")[0] for name in parts.names)) if pairs else ()
    pieces = _NUMBERS.split(key)
    return Shape(
        key=key,
        address=parts.address,
        segments=segments,
        pairs=pairs,
        names=names,
        path_pattern=parts.path_pattern,
        family=parts.family,
        section_pattern=parts.section_pattern,
        date=date,
        hashes=tuple(HASH.findall(key, key.index("/", 8))),
        opaque=tuple([each for each in _values(segments, pairs) if is_opaque(each[1])]),
        item=fingerprint("link " + key),
        frame="\0".join(pieces[::2]),
        counts=tuple([int(each[:18]) for each in pieces[1::2]]),
        choices=len(pairs) + len(_SEPARATOR.findall("".join(pairs))) if pairs else 0,
        name="" if pairs else _last_name(segments),
    )


def stride(page: Shape, link: Shape) -> int | None:
    """Return the largest change of a number, if the URLs differ in nothing but numbers."""
    if page.frame != link.frame:
        return None
    return max(map(abs, map(sub, page.counts, link.counts)), default=0)


def _last_name(segments: Sequence[str]) -> str:
    for segment in reversed(segments):
        if name := _NO_NAME.sub("", segment.lower(), 1):
            return name
    return ""


def _values(segments: Sequence[str], pairs: Sequence[str]) -> list[tuple[str, str]]:
    found = list(zip(_PLACES, segments, strict=False))
    for pair in pairs:
        name, _, value = pair.partition("=")
        if value:
            found.append(("?" + name, value))
    return found
