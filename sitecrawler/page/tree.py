"""The one tree of a page, which all of its readers share.

Some readers edit the tree: they remove scripts to get the text, or move a streamed part into place.
They do so through `PageTree`, which undoes the edits before it hands the tree to the next reader.
A copy for each reader would cost nearly as much as a parse, and lexbor's copy loses the content of
templates.
"""

import re
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from sitecrawler.page.media import decode, media_type
from sitecrawler.page.nesting import SMALL_PAGE, TooNestedError
from sitecrawler.utils.process import at_most

_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe|noscript|a)(\s[^<>]*)?/>")
_TEMPLATE_TAG = re.compile(r"<(/?)template(?=([\s>][^<>]*))")
_LEAST_TREE = 100_000_000
_TREE_BYTES_A_CHARACTER = 100
_LARGEST_TREE = 1_000_000_000


def _for_nodes(insert: Any) -> Callable[[LexborNode, LexborNode, bool], None]:
    """Return the variant of a fused Cython method for a node. Choosing it is most of a call."""
    variant: Callable[..., None] = insert
    with suppress(TypeError, KeyError):  # another version of selectolax may have no variants
        variant = insert["LexborNode"]
    return variant


_insert_before = _for_nodes(LexborNode.insert_before)
_insert_child = _for_nodes(LexborNode.insert_child)


class PageTree:
    """A page's HTML, which is parsed when its tree is first asked for.

    A reader begins with `shown()` or `written()`, and must be done before the next one begins.
    `max_nesting` sets the limit on memory. Stored HTML that is read outside a crawl has none.
    """

    def __init__(self, html: str, max_nesting: int | None = None) -> None:
        self.html = html
        self.max_nesting = max_nesting
        self._trees: dict[bool, LexborHTMLParser] = {}  # by whether it is as written
        # Each edited node with the next sibling that it had or, if it had none, its parent.
        self._edits: list[tuple[LexborNode, LexborNode | None, LexborNode | None]] = []

    @cached_property
    def shown_html(self) -> str:
        return _as_shown(self.html)

    def shown(self) -> LexborHTMLParser:
        """Return the unedited tree, with the content of its shadow roots."""
        return self._unedited(self.shown_html)

    def written(self) -> LexborHTMLParser:
        """Return the unedited tree, with shadow roots as templates.

        Only a page that has shadow roots needs a second parse for this.
        """
        return self._unedited(self.html)

    def remove(self, node: LexborNode) -> None:
        self._note_place(node)
        node.decompose(recursive=False)

    def move_before(self, node: LexborNode, sibling: LexborNode) -> None:
        self._note_place(node)
        sibling.insert_before(node, move=True)

    def move_into(self, node: LexborNode, parent: LexborNode) -> None:
        self._note_place(node)
        parent.insert_child(node, move=True)

    def add_before(self, text: str, node: LexborNode) -> None:
        node.insert_before(text)
        if added := node.prev:
            self._edits.append((added, None, None))

    def add_after(self, text: str, node: LexborNode) -> None:
        node.insert_after(text)
        if added := node.next:
            self._edits.append((added, None, None))

    def _note_place(self, node: LexborNode) -> None:
        sibling = node.next
        self._edits.append((node, sibling, None if sibling else node.parent))

    def _unedited(self, html: str) -> LexborHTMLParser:
        while self._edits:
            node, sibling, parent = self._edits.pop()
            if sibling:
                _insert_before(sibling, node, True)
            elif parent:
                _insert_child(parent, node, True)
            else:
                node.decompose(recursive=False)
        is_as_written = html == self.html
        if is_as_written not in self._trees:
            self._trees[is_as_written] = _parse(html, self.max_nesting)
        return self._trees[is_as_written]


def html_of(body: bytes, content_type: str, url: str) -> tuple[str, str]:
    """Return the text to parse as HTML, and the codec for its queries."""
    html, codec = decode(body, content_type, url)
    if media_type(content_type) == "application/xhtml+xml":
        # A browser reads it as XML. As HTML, <script/> would swallow the rest of the page.
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
    return html, codec


def _as_shown(html: str) -> str:
    """Rename shadow roots' templates, whose content a browser shows and a parser leaves out."""
    if "shadowroot" not in html:
        return html
    open_names: list[str] = []

    def renamed(tag: re.Match[str]) -> str:
        if tag[1]:
            return f"</{open_names.pop()}" if open_names else tag[0]
        open_names.append("shadow-root" if "shadowroot" in tag[2].partition(">")[0] else "template")
        return f"<{open_names[-1]}"

    return _TEMPLATE_TAG.sub(renamed, html)


def _parse(html: str, max_nesting: int | None) -> LexborHTMLParser:
    budget = min(_LEAST_TREE + _TREE_BYTES_A_CHARACTER * len(html), _LARGEST_TREE)
    budget = budget * max(max_nesting or 0, 20_000) // 20_000
    try:
        with at_most(budget) if max_nesting and len(html) > SMALL_PAGE else nullcontext():
            # With events, the parser looks through all of a <select> for each of its options.
            return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    except (SelectolaxError, MemoryError):  # any text is HTML, so only memory can fail
        raise TooNestedError(f"it takes over {budget // 10**6:,} MB to parse") from None
