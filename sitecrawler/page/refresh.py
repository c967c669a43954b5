"""Refreshes, in a header or a meta tag."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

_CONTENT = re.compile(
    r"\s*(\d*)[\d.]*(?:[\s;,]+(?:url\s*=\s*)?(?:\"([^\"]*)|'([^']*)|(.*)))?",
    re.IGNORECASE | re.DOTALL,
)
_NOSCRIPT = re.compile(r"<noscript[\s>].*?(?:</noscript\s*>|\Z)", re.IGNORECASE | re.DOTALL)


class Refresh(NamedTuple):
    is_immediate: bool = False
    href: str = ""  # empty for a reload


def parse_refresh(content: str) -> Refresh:
    match = _CONTENT.match(content)
    assert match  # every part of the pattern is optional
    timed = content.lstrip()[:1] in tuple("0123456789.")
    href = (match[2] or match[3] or match[4] or "").strip()
    return Refresh(timed and not match[1].strip("0"), href)


def meta_refresh(html: str, tree: LexborHTMLParser) -> Refresh:
    """The first one outside <noscript>."""
    # The tree cannot tell: text or a picture in the head's <noscript> makes the parser close it.
    outside, removed = _NOSCRIPT.subn("", html)
    for meta in (LexborHTMLParser(outside) if removed else tree).css("meta[http-equiv]"):
        if (meta.attrs["http-equiv"] or "").strip().lower() == "refresh":
            return parse_refresh(meta.attrs.get("content") or "")
    return Refresh()
