"""Parses a refresh, from a Refresh header or a meta tag."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.page.tree import PageTree

_CONTENT = re.compile(
    r"\s*(\d*)[\d.]*(?:[\s;,]+(?:url\s*=\s*)?(?:\"([^\"]*)|'([^']*)|(.*)))?",
    re.IGNORECASE | re.DOTALL,
)
_NOSCRIPT = re.compile(r"<noscript[\s>].*?(?:</noscript\s*>|\Z)", re.IGNORECASE | re.DOTALL)
# Either value may begin with a character reference.
_REFRESH = re.compile(r"http-equiv\s*=[\s\"']*[r&]", re.IGNORECASE)
_NO_DELAY = re.compile(r"content\s*=[\s\"']*[0.&]", re.IGNORECASE)


class Refresh(NamedTuple):
    """A parsed refresh: whether it has no delay, and its target."""

    is_immediate: bool = False
    href: str = ""  # empty for a reload


def parse_refresh(content: str) -> Refresh:
    match = _CONTENT.match(content)
    assert match  # every part of the pattern is optional
    timed = content.lstrip()[:1] in tuple("0123456789.")
    href = (match[2] or match[3] or match[4] or "").strip()
    return Refresh(timed and not match[1].strip("0"), href)


def may_refresh_at_once(html: str) -> bool:
    """Return False if the text alone shows that the page has no immediate meta refresh."""
    outside = _NOSCRIPT.sub("", html)
    return bool(_REFRESH.search(outside) and _NO_DELAY.search(outside))


def meta_refresh(page: PageTree, tree: LexborHTMLParser) -> Refresh:
    """Return the page's first meta refresh outside <noscript>."""
    # The tree cannot tell: text or a picture in the head's <noscript> makes the parser close it.
    outside = _NOSCRIPT.sub("", page.html)
    if not _REFRESH.search(outside):
        return Refresh()
    if any(map(_REFRESH.search, _NOSCRIPT.findall(page.html))):
        tree = PageTree(outside, page.max_nesting).written()
    for meta in tree.css("meta[http-equiv]"):
        if (meta.attrs["http-equiv"] or "").strip().lower() == "refresh":
            return parse_refresh(meta.attrs.get("content") or "")
    return Refresh()
