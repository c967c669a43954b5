"""Turns a page's bytes into a tree, within a limit on memory."""

import re
from contextlib import nullcontext

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError

from sitecrawler.page.media import decode, media_type
from sitecrawler.page.nesting import SMALL_PAGE, TooNestedError
from sitecrawler.utils.process import at_most

_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe|noscript|a)(\s[^<>]*)?/>")
_TEMPLATE_TAG = re.compile(r"<(/?)template(?=([\s>][^<>]*))")
_LEAST_TREE = 100_000_000
_TREE_BYTES_A_CHARACTER = 100
_LARGEST_TREE = 1_000_000_000


def html_of(body: bytes, content_type: str, url: str) -> tuple[str, str]:
    """The text to parse as HTML, and the codec for its queries."""
    html, codec = decode(body, content_type, url)
    if media_type(content_type) == "application/xhtml+xml":
        # A browser reads it as XML. As HTML, <script/> would swallow the rest of the page.
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
    return html, codec


def as_shown(html: str) -> str:
    """A browser shows a shadow root's template, whose content a parser keeps out of the tree."""
    if "shadowroot" not in html:
        return html
    open_names: list[str] = []

    def renamed(tag: re.Match[str]) -> str:
        if tag[1]:
            return f"</{open_names.pop()}" if open_names else tag[0]
        open_names.append("shadow-root" if "shadowroot" in tag[2].partition(">")[0] else "template")
        return f"<{open_names[-1]}"

    return _TEMPLATE_TAG.sub(renamed, html)


def parse_html(html: str, max_nesting: int) -> LexborHTMLParser:
    budget = min(_LEAST_TREE + _TREE_BYTES_A_CHARACTER * len(html), _LARGEST_TREE)
    budget = budget * max(max_nesting, 20_000) // 20_000
    try:
        with at_most(budget) if len(html) > SMALL_PAGE else nullcontext():
            return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    except (SelectolaxError, MemoryError):  # any text is HTML, so only memory can fail
        raise TooNestedError(f"it takes over {budget // 10**6:,} MB to parse") from None
