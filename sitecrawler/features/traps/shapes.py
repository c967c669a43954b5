"""A URL taken apart, and the family that it belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import sub
from string import ascii_letters
from typing import NamedTuple

from sitecrawler.features.traps.dates import Date, date_in
from sitecrawler.features.traps.memory import fingerprint
from sitecrawler.utils.url_keys import url_key

FILE_ENDINGS = (".html", ".htm", ".xhtml")

_DIGITS = re.compile(r"\d+")
_NUMBERS = re.compile(r"(\d+)")
_NUMBERED = re.compile(r"(?:[A-Za-z]+[-_.]?)?\d+(?:[-_.]\d+)*(?:\.[a-z]{2,5})?")
_NAME_AND_YEAR = re.compile(r"(?:[A-Za-z]|%[0-9A-F]{2}){3,}[-_.](?:19|20)\d\d(?:\.[a-z]{2,5})?")
_TOKEN = re.compile(r"[\w=.~+%()-]+", re.ASCII)
_ESCAPED_TEXT = re.compile(r"%(?:20|[C-F][0-9A-F])")  # a space, or a letter beyond ASCII
_CASE_FLIP = re.compile(r"[a-z](?=[A-Z])|(?<!^)[A-Z](?=[a-z]?[A-Z])")
_UNSPEAKABLE = re.compile(r"\d{5}|[b-df-hj-np-tv-xz]{5}|[qx][b-df-hj-nqv-xz]", re.IGNORECASE)
_DIGIT_FLIP = re.compile(r"\d[A-Za-z]")
_DAY = re.compile(r"(?:19|20)\d\d-?[01]\d-?[0-3]\d")
HASH = re.compile(r"(?<![^\W_])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}(?![^\W_])")
_NO_DIGITS = ascii_letters + "-_.%+"
_NAMESPACE = re.compile(r"[A-Za-z_+%][\w+%]{1,40}:(?!/)")  # as in Talk:Penguins
_JOINT = re.compile(r"[,|/]|%2C|%7C")
SEGMENTS_SHOWN = 4
_PLACES = [f"/{place}" for place in range(SEGMENTS_SHOWN)]


@dataclass(slots=True)  # shared through a cache, yet not frozen: that is slow to make
class Shape:
    key: str
    address: str  # the key without its query
    segments: tuple[str, ...]
    pairs: tuple[str, ...]  # name=value, of the query and of ;parameters
    names: tuple[str, ...]  # of those
    path_pattern: str
    family: str  # /shop/item/{n}?colour
    section: str
    date: Date | None
    hashes: tuple[str, ...]  # as a revision has
    opaque: tuple[tuple[str, str], ...]  # of its `values`, those that could be a session's
    item: int  # the fingerprint of a link to it
    frame: str  # the key without its numbers
    counts: tuple[int, ...]  # and those

    @property
    def values(self) -> list[tuple[str, str]]:
        """Each with its part: "/N" for a segment, or "?name"."""
        return _values(self.segments, self.pairs)

    @property
    def choices(self) -> int:
        """How many things its query chooses. ?colour=red,blue is two."""
        return len(self.pairs) + len(_JOINT.findall("".join(self.pairs)))

    @property
    def cost(self) -> float:
        """The lower, the plainer. A number is plainer than a word, and length breaks ties."""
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
        """Whether it is only a path, with nothing in it that a program could vary for ever."""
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
    pieces = _NUMBERS.split(key)
    return Shape(
        key=key,
        address=parts.address,
        segments=segments,
        pairs=pairs,
        names=tuple(dict.fromkeys(name.partition("=")[0] for name in parts.names)),
        path_pattern=parts.path_pattern,
        family=parts.family,
        section=parts.section_pattern,
        date=date,
        hashes=tuple(HASH.findall(key, key.index("/", 8))),
        opaque=tuple([each for each in _values(segments, pairs) if is_opaque(each[1])]),
        item=fingerprint("link " + key),
        frame="\0".join(pieces[::2]),
        counts=tuple([int(each[:18]) for each in pieces[1::2]]),
    )


class UrlPattern(NamedTuple):
    """A URL's key, split into the parts that can vary, and the patterns made of those parts."""

    address: str  # the key without its query
    path: str  # without the first slash and ;parameters, and with "#" as a segment before a route
    segments: tuple[str, ...]
    pairs: tuple[str, ...]  # name=value, of the query and of ;parameters
    names: list[str]  # the patterns of the pairs, sorted
    path_pattern: str  # /shop/item/{n}
    section_pattern: str  # /shop
    family: str  # /shop/item/{n}?colour


def url_family(url: str) -> str:
    """Return the pattern that the URL shares with others of its kind, such as /item/{n}?colour."""
    return pattern_of_key(url_key(url)).family


def pattern_of_key(key: str) -> UrlPattern:
    """Split a `url_key`. If it has a hash route, only the route's query counts as a query."""
    served, mark, route = key.rpartition("#")
    address, _, query = route.partition("?")
    address = served + mark + address
    path = address.split("/", 3)[3].replace("#!", "#").replace("#", "/#/")
    pairs = tuple(filter(None, query.replace(";", "&").split("&")))
    if ";" in path:
        pairs += tuple(re.findall(r";([^/;]+)", path))
        path = re.sub(r";[^/]*", "", path)
        address = address[: address.index("/", 8) + 1] + path
    segments = tuple(filter(None, path.split("/")))
    # An app's routes are told apart as a site's paths are, wherever the app itself lies.
    top = segments.index("#") + 1 if "#" in segments else 0
    own = _segment_patterns(segments[top:], bool(pairs))
    app = [*_segment_patterns(segments[: top - 1], False), "#"] if top else []
    path_pattern = "/" + "/".join(app + own)
    section_pattern = "/" + "/".join(app + own[:1])
    names = sorted({name_of(pair) for pair in pairs})
    family = f"{path_pattern}?{'&'.join(names)}" if names else path_pattern
    return UrlPattern(address, path, segments, pairs, names, path_pattern, section_pattern, family)


@lru_cache(maxsize=8192)
def name_of(pair: str) -> str:
    name, equals, value = pair.partition("=")
    if not equals or is_opaque(name):
        return "{id}"
    namespace = _NAMESPACE.match(value)
    kind = "={day}" if _DAY.fullmatch(value) else f"={namespace[0]}{{name}}" if namespace else ""
    return _DIGITS.sub("{n}", name) + kind


def is_id(text: str) -> bool:
    return text.isdigit() or is_opaque(text)


@lru_cache(maxsize=4096)
def is_opaque(text: str) -> bool:
    """Whether a value looks drawn at random, like 9f3ac2e1, and unlike page2 or my-first-post."""
    if len(text) < 6 or not _TOKEN.fullmatch(text) or _ESCAPED_TEXT.search(text):
        return False
    if text.isdigit():
        return True
    if _DIGIT_FLIP.search(text) or len(_CASE_FLIP.findall(text)) >= 3:
        return True
    return text.isalnum() and (len(text) >= 16 or bool(_UNSPEAKABLE.search(text)))


def stride(page: Shape, link: Shape) -> int | None:
    """The largest change of a number, if the URLs differ in nothing but numbers."""
    if page.frame != link.frame:
        return None
    return max(map(abs, map(sub, page.counts, link.counts)), default=0)


def _values(segments: Sequence[str], pairs: Sequence[str]) -> list[tuple[str, str]]:
    found = list(zip(_PLACES, segments, strict=False))
    for pair in pairs:
        name, _, value = pair.partition("=")
        if value:
            found.append(("?" + name, value))
    return found


def _segment_patterns(segments: tuple[str, ...], has_query: bool) -> list[str]:
    """A word stays when it names a kind of page: at the front, or before a number."""
    patterns = []
    for index, segment in enumerate(segments[:SEGMENTS_SHOWN]):
        following = segments[index + 1] if index + 1 < len(segments) else ""
        names_a_kind = following[:1].isdigit() or (index == 0 and bool(following or has_query))
        patterns.append(_segment_pattern(segment, names_a_kind))
    return [*patterns, "{...}"] if len(segments) > SEGMENTS_SHOWN else patterns


@lru_cache(maxsize=4096)
def _segment_pattern(segment: str, names_a_kind: bool) -> str:
    if _NAME_AND_YEAR.fullmatch(segment):
        return "{name}-{year}"  # december-2026, whatever the language
    if _NUMBERED.fullmatch(segment) and (segment.isdigit() or not is_opaque(segment)):
        return _DIGITS.sub("{n}", segment)
    if is_opaque(segment):
        return "{id}"
    if names_a_kind:
        return segment[:40]
    namespace = _NAMESPACE.match(segment)
    return namespace[0] + "{name}" if namespace else "{name}"
