"""Finds the URL of the picture that a reader ends up seeing, despite lazy loading."""

import re
from collections.abc import Mapping
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.outline import Attributes
from sitecrawler.page.pictures import is_a_pixel

# `_LAZY` attributes overrule a src. `_PERHAPS_LAZY` ones may hold a fallback or a link, so they
# count only if there is no src.
_LAZY = re.compile(r"(?:data-)?lazy-?src|data-(?:src|lazy|lazyload|original|echo)")
_PERHAPS_LAZY = re.compile(r"data-(?:[\w-]*-)?(?:src|url|image|img)")
_LAZY_SET = re.compile(r"data-[\w-]*srcset")
_CANDIDATE = re.compile(r"[\s,]*+(\S+?)(?:,(?=\s|$)|\s++(?:([\d.]++)[wx])?[^,]*+|$)")
_SPACER = re.compile(
    r"(?:^|/)(?:blank|spacer|pixel|transparent|1x1|clear|empty|grey|loading|lazy[\w-]{0,20}"
    r"|placeholder)\.(?:gif|png|svg)$"
)
_LONGEST_SET = 10_000


def source_of(place: int, pictures: Mapping[int, LexborNode]) -> str:
    """Return a picture's URL, or "" for a tracking pixel, a spacer or a duplicate in <noscript>."""
    node = pictures[place]
    source = _source(node)
    holder = node.parent
    if source and holder is not None and holder.tag == "noscript":
        for near in (place - 1, place - 2, place - 3, place + 1, place + 2, place + 3):
            if near in pictures and _is_duplicate(pictures[near], node, source):
                return ""
    return source


def _is_duplicate(other: LexborNode, node: LexborNode, source: str) -> bool:
    holder = other.parent
    if (holder is not None and holder.tag == "noscript") or not (its := _source(other)):
        return False
    is_lazy = its != other.attrs.get("src")
    return its == source or (
        is_lazy and (other.attrs.get("alt") or "") == (node.attrs.get("alt") or "")
    )


def _source(node: LexborNode) -> str:
    attributes, holder = node.attributes, node.parent
    beside = islice(holder.iter(), 10) if holder is not None and holder.tag == "picture" else ()
    offers = [each.attributes for each in beside if each.tag == "source"]
    if lazy := next(filter(None, map(_lazy, (attributes, *offers))), ""):
        return lazy
    own = _real(attributes.get("src")) or _largest(attributes.get("srcset"))
    if not own and (lazy := _named(attributes, _PERHAPS_LAZY)):
        return lazy
    if is_a_pixel(attributes):
        return ""
    return own or next(filter(None, (_largest(each.get("srcset")) for each in offers)), "")


def _lazy(attributes: Attributes) -> str:
    sets = (_largest(value) for name, value in attributes.items() if _LAZY_SET.fullmatch(name))
    return _named(attributes, _LAZY) or next(filter(None, sets), "")


def _named(attributes: Attributes, names: re.Pattern[str]) -> str:
    for name, value in attributes.items():
        # Some of these names also hold flags and ids, which have no dot or slash.
        if value and names.fullmatch(name) and ("/" in value or "." in value) and _real(value):
            return value.strip()
    return ""


def _real(source: str | None) -> str:
    source = (source or "").strip()
    is_stand_in = source.startswith(("data:", "about:", "#", "{")) or _SPACER.search(source[-60:])
    return "" if is_stand_in else source


def _largest(srcset: str | None) -> str:
    candidates = _CANDIDATE.findall((srcset or "")[:_LONGEST_SET].strip(", \n\t"))
    sized = [(len(size.partition(".")[0]), size, url) for url, size in candidates if _real(url)]
    return max(sized)[2] if sized else ""
