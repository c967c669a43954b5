"""The address of the picture that a reader ends up seeing, and of each picture only once."""

import re
from collections.abc import Mapping
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.extract.content.outline import Attributes
from sitecrawler.extract.pictures import is_a_pixel

_LAZY = re.compile(r"data-(?:[\w-]*-)?(?:src|lazy|lazyload|original|echo|url|image|img)|lazy-?src")
_LAZY_SET = re.compile(r"data-[\w-]*srcset")
_CANDIDATE = re.compile(r"[\s,]*+(\S+?)(?:,(?=\s|$)|\s++(?:([\d.]++)[wx])?[^,]*+|$)")
_SPACER = re.compile(
    r"(?:^|/)(?:blank|spacer|pixel|transparent|1x1|clear|empty|grey|loading|lazy[\w-]{0,20}"
    r"|placeholder)\.(?:gif|png|svg)$"
)
_LONGEST_SET = 10_000


def source_of(place: int, pictures: Mapping[int, LexborNode]) -> str:
    """Empty for a beacon, a spacer, and the twin in <noscript> of a picture that has a source."""
    node = pictures[place]
    source = _source(node)
    holder = node.parent
    if source and holder is not None and holder.tag == "noscript":
        for near in (place - 1, place - 2, place - 3, place + 1, place + 2, place + 3):
            if near in pictures and _is_twin(pictures[near], node, source):
                return ""
    return source


def _is_twin(other: LexborNode, node: LexborNode, source: str) -> bool:
    holder = other.parent
    if (holder is not None and holder.tag == "noscript") or not (its := _source(other)):
        return False
    return its == source or (other.attrs.get("alt") or "") == (node.attrs.get("alt") or "")


def _source(node: LexborNode) -> str:
    attributes = node.attributes
    if lazy := _lazy(attributes):
        return lazy
    if is_a_pixel(attributes):
        return ""
    if own := _real(attributes.get("src")) or _largest(attributes.get("srcset")):
        return own
    if (holder := node.parent) is not None and holder.tag == "picture":
        for sibling in islice(holder.iter(), 10):
            if sibling.tag == "source":
                offered = sibling.attributes
                if source := _lazy(offered) or _largest(offered.get("srcset")):
                    return source
    return ""


def _lazy(attributes: Attributes) -> str:
    for name, value in attributes.items():
        # Some of these names also hold flags and ids, which have no dot or slash.
        if value and _LAZY.fullmatch(name) and ("/" in value or "." in value) and _real(value):
            return value.strip()
    sets = (_largest(value) for name, value in attributes.items() if _LAZY_SET.fullmatch(name))
    return next(filter(None, sets), "")


def _real(source: str | None) -> str:
    source = (source or "").strip()
    is_stand_in = source.startswith(("data:", "about:", "#", "{")) or _SPACER.search(source[-60:])
    return "" if is_stand_in else source


def _largest(srcset: str | None) -> str:
    candidates = _CANDIDATE.findall((srcset or "")[:_LONGEST_SET].strip(", \n\t"))
    sized = [(len(size.partition(".")[0]), size, url) for url, size in candidates if _real(url)]
    return max(sized)[2] if sized else ""
