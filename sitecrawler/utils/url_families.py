"""Groups URLs into families, such as /shop/item/{n}?colour.

A family keeps the words of a URL that name a kind of page, and the names of its parameters.
Numbers, ids and other words become placeholders.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from sitecrawler.utils.url_keys import url_key

_DIGITS = re.compile(r"\d+")
_NUMBERED = re.compile(r"(?:[A-Za-z]+[-_.]?)?\d+(?:[-_.]\d+)*(?:\.[a-z]{2,5})?")
_NAME_AND_YEAR = re.compile(r"(?:[A-Za-z]|%[0-9A-F]{2}){3,}[-_.](?:19|20)\d\d(?:\.[a-z]{2,5})?")
_TOKEN = re.compile(r"[\w=.~+%()-]+", re.ASCII)
_ESCAPED_TEXT = re.compile(r"%(?:20|[C-F][0-9A-F])")  # a space, or a letter beyond ASCII
_CASE_FLIP = re.compile(r"[a-z](?=[A-Z])|(?<!^)[A-Z](?=[a-z]?[A-Z])")
_UNSPEAKABLE = re.compile(r"\d{5}|[b-df-hj-np-tv-xz]{5}|[qx][b-df-hj-nqv-xz]", re.IGNORECASE)
_DIGIT_FLIP = re.compile(r"\d[A-Za-z]")
_DAY = re.compile(r"(?:19|20)\d\d-?[01]\d-?[0-3]\d")
_NAMESPACE = re.compile(r"[A-Za-z_+%][\w+%]{1,40}:(?!/)")  # as in Talk:Penguins
SEGMENTS_SHOWN = 4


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
    names = sorted(set(map(name_of, pairs)))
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
