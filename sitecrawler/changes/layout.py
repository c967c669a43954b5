"""A page as lines of text in nested blocks, with the links and pictures of each line."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.content.visibility import is_folded
from sitecrawler.extract.document import as_shown, enclosing, is_hidden, squeeze
from sitecrawler.extract.pictures import EMBEDDED, embedded_sources, is_tiny

_BLOCKS = frozenset(
    {"address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"}
    | {"div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "li"}
    | {"h1", "h2", "h3", "h4", "h5", "h6", "main", "marquee", "menu", "nav", "ol", "option"}
    | {"p", "pre", "section", "select", "summary", "table", "tr", "ul"}
)
_CELLS = ("td", "th")
_UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "textarea", "dialog"})
_STRUCK = ("del", "s", "strike")
_AGE = re.compile(r"\s*(?:\d{1,3} ?[a-z]{1,3}|now)\s*")  # as in "5m"
# Longer hidden text is a tab or a streamed page.
_LONGEST_TOKEN = 200


class Line(NamedTuple):
    text: str
    links: tuple[str, ...]
    pictures: tuple[str, ...]
    block: "Block"

    @property
    def label(self) -> str:
        return self.text.partition(":")[0]


class Sums(NamedTuple):
    """Totals over a run of lines."""

    size: int = 0
    linked: int = 0  # how much of that size is in links
    links: int = 0
    mark: int = 0  # a hash of the lines


@dataclass(slots=True, eq=False)
class Block:
    tag: str
    names: str  # its classes and id
    role: str
    parent: "Block | None"
    kind: int  # a hash of the tags and names above it, which its like on any page shares
    place: int  # the same, and of its number among siblings of that kind
    start: int
    end: int = 0
    kinds_within: dict[int, int] = field(default_factory=dict)


class Layout:
    """`address` gives the form in which a link's or a picture's URL is compared."""

    def __init__(self, html: str, address: Callable[[str], str]) -> None:
        tree = LexborHTMLParser(as_shown(html))
        titles = (node for node in tree.css("title") if not enclosing(node, "svg"))
        self.title = next((squeeze(node.text()) for node in titles), "")
        description = tree.css_first("meta[name=description i]")
        self.description = squeeze(description.attrs.get("content") if description else "")
        self.lines: list[Line] = []
        self.blocks: list[Block] = []  # each before those inside it
        self._address = address
        self._sums = [Sums()]
        self._texts: list[str] = []
        self._links: list[str] = []
        self._pictures: list[str] = []
        self._controlled: set[str] = set()
        self._linked = self._open_links = self._open_code = 0
        self._block = Block("html", "", "", None, 0, 0, 0)
        if tree.body:
            self._read(tree.body)

    def sums(self, block: Block) -> Sums:
        return Sums(*map(int.__sub__, self._sums[block.end], self._sums[block.start]))

    @cached_property
    def marks(self) -> set[int]:
        return {self.sums(block).mark for block in self.blocks}

    def _read(self, body: LexborNode) -> None:
        todo: list[LexborNode | Callable[[], None]] = [body]
        while todo:
            node = todo.pop()
            if callable(node):
                node()
            elif node.is_text_node:
                self._texts.append(text := node.text_content or "")
                self._linked += len(text.strip()) if self._open_links else 0
            elif node.is_element_node and node.tag not in _UNSEEN:
                attributes = node.attributes
                if self._is_noise(node, attributes):
                    continue
                self._mark(node)
                if close := self._enter(node.tag or "", attributes):
                    todo.append(close)
                todo += reversed(list(node.iter(include_text=True)))

    def _is_noise(self, node: LexborNode, attributes: dict[str, str | None]) -> bool:
        if controlled := attributes.get("aria-controls"):
            self._controlled.add(controlled)
        if node.tag == "time":
            return "datetime" in attributes and bool(_AGE.fullmatch(node.text(deep=False)))
        if not is_hidden(attributes) or node.tag == "body" or "S:" in (attributes.get("id") or ""):
            return False
        return _is_short(node) and not is_folded(attributes, self._block.names, self._controlled)

    def _mark(self, node: LexborNode) -> None:
        """What markup says and words do not: a struck price, an exponent, an empty cell."""
        if node.tag in _STRUCK:
            self._texts.append("~")
        elif node.tag == "sup" and node.text(deep=False)[-1:].isdigit():
            self._texts.append("^")
        elif node.tag == "td" and node.first_child is None and "".join(self._texts[-4:]).strip():
            self._texts.append(" ·")

    def _enter(self, tag: str, attributes: dict[str, str | None]) -> Callable[[], None] | None:
        """Returns what is to be done at the element's end."""
        if tag == "a" and (href := attributes.get("href")):
            self._links.append(self._address(href))
            self._open_links += 1
            return self._end_link
        if tag in EMBEDDED and not is_tiny(attributes):
            self._pictures += map(self._address, embedded_sources(attributes))
        elif tag == "br":
            self._end_line()
        names = squeeze(f"{attributes.get('class') or ''} {attributes.get('id') or ''}")
        # A row of data is one line, and a cell that has a name may be a column of the page.
        if tag in _BLOCKS or "-" in tag or "role" in attributes or (tag in _CELLS and names):
            self._begin_block(tag, names, (attributes.get("role") or "").lower())
            return self._end_block
        if tag in _CELLS:
            self._texts.append(" ")
        return None

    def _end_link(self) -> None:
        self._open_links -= 1

    def _begin_block(self, tag: str, names: str, role: str) -> None:
        self._end_line()
        parent = self._block
        # A body's classes, and a name with a number, are one page's.
        name = next((each for each in names.split() if not any(map(str.isdigit, each))), "")
        kind = hash((parent.kind, tag, name * (tag != "body")))
        parent.kinds_within[kind] = number = parent.kinds_within.get(kind, 0) + 1
        place = hash((parent.place, kind, number))
        self._block = Block(tag, names, role, parent, kind, place, len(self.lines))
        self.blocks.append(self._block)
        self._open_code += tag == "pre"

    def _end_block(self) -> None:
        self._end_line()
        assert self._block.parent
        self._open_code -= self._block.tag == "pre"
        self._block.end, self._block = len(self.lines), self._block.parent

    def _end_line(self) -> None:
        written = "".join(self._texts)
        text = written.strip() if self._open_code else squeeze(written)
        if text or self._links or self._pictures:
            # Loose text gets a block of its own, so that it can be judged like any other.
            at, around = len(self.lines), self._block
            block = Block("", "", "", around, around.kind, hash((around.place, "")), at, at + 1)
            self.blocks.append(block)
            self.lines.append(line := Line(text, tuple(self._links), tuple(self._pictures), block))
            added = len(text), min(self._linked, len(text)), len(line.links), hash(line[:3])
            self._sums.append(Sums(*map(int.__add__, self._sums[-1], added)))
        self._texts, self._links, self._pictures, self._linked = [], [], [], 0


def _is_short(node: LexborNode) -> bool:
    """It stops at the limit, as hidden elements may enclose each other."""
    room = _LONGEST_TOKEN
    for inner in node.traverse(include_text=True):
        room -= len((inner.text_content or "").strip()) if inner.is_text_node else 1
        if room < 0:
            return False
    return True
