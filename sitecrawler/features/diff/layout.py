"""Splits a page into lines in nested blocks. Each line has its text, links and pictures."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import xxhash
from selectolax.lexbor import LexborNode

from sitecrawler.page.nodes import enclosing, is_hidden, squeeze
from sitecrawler.page.pictures import EMBEDDED, Attributes, drawing, embedded_sources
from sitecrawler.page.tree import PageTree

# Among a line's words, these control characters begin the parts of a link and of a picture.
LINK, PICTURE = "\x01", "\x02"

_BLOCKS = frozenset(
    {"address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"}
    | {"div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "li"}
    | {"h1", "h2", "h3", "h4", "h5", "h6", "main", "marquee", "menu", "nav", "ol", "option"}
    | {"p", "pre", "section", "select", "summary", "table", "tr", "ul", "dialog", "textarea"}
)
_CELLS = ("td", "th")
_NOT_RENDERED = ("script", "style", "template")
_STRUCK = ("del", "s", "strike")
# In the scripts that are written without spaces, each character is a word.
_WORD = re.compile(r"[^\s\u0e00-\u0eff\u2e80-\ua4cf\uff00-\uffef]+|\S")
_ADDRESS_PART = re.compile(r"[?&#]?[^?&#]+")


@dataclass(slots=True, eq=False)
class Block:
    """An element that begins a new line. Its lines are those from `start` up to `end`."""

    tag: str
    names: str  # its classes and id
    role: str
    parent: "Block | None"
    kind: int  # a hash of its path of tags and names, equal for similar blocks on any page
    place: int  # like `kind`, but including its number among siblings of that kind
    start: int
    end: int = 0
    kinds_within: dict[int, int] = field(default_factory=dict)


@dataclass(eq=False)
class Line:
    """The content between two block boundaries. `parts` are its texts and addresses, in order."""

    text: str
    parts: list[str]
    block: Block

    @cached_property
    def key(self) -> tuple[str, ...]:
        """A value that is equal for two lines that show the same."""
        return (self.text, *filter(is_address, self.parts))

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The line's words. An address gives one each for its path, parameters and fragment."""
        found: list[str] = []
        for part in self.parts:
            if is_address(part):
                found += (part[0] + each for each in _ADDRESS_PART.findall(part[1:]))
            else:
                found += _WORD.findall(part)
        return tuple(found)

    @cached_property
    def links(self) -> list[tuple[str, str]]:
        """Each link's address and the text that follows it, or its path if none does."""
        shown = [part for part in self.parts if part.strip() and part[0] != PICTURE]
        return [
            (part, part.partition("?")[0] if after[0] == LINK else after)
            for part, after in pairwise([*shown, LINK])
            if part[0] == LINK
        ]


class Sums(NamedTuple):
    """Totals over a run of lines."""

    size: int = 0
    linked: int = 0  # how much of that size is in links
    links: int = 0


def is_address(word: str) -> bool:
    return word.startswith((LINK, PICTURE))


class Layout:
    """The lines of a page. `address` gives the form in which a URL is compared."""

    def __init__(self, page: PageTree, address: Callable[[str], str]) -> None:
        tree = page.shown()
        titles = (node for node in tree.css("title") if not enclosing(node, "svg"))
        description = tree.css_first("meta[name=description i]")
        stated = description.attrs.get("content") if description else ""
        self.title = _head_line("title", next((node.text() for node in titles), ""))
        self.description = _head_line("description", stated)
        # Each block comes before those inside it and before the lines, or pickle would recurse.
        self.blocks: list[Block] = []
        self.lines: list[Line] = []
        self._address = address
        self._sums = [Sums()]
        self._parts: list[str] = []
        self._links = self._linked = self._open_links = self._open_code = 0
        self._block = Block("html", "", "", None, 0, 0, 0)
        if tree.body:
            self._read(tree.body)
        del self._address  # the pool cannot send a local function back

    def sums(self, block: Block) -> Sums:
        return Sums(*map(int.__sub__, self._sums[block.end], self._sums[block.start]))

    def _read(self, body: LexborNode) -> None:
        todo: list[LexborNode | Callable[[], None]] = [body]
        while todo:
            node = todo.pop()
            if callable(node):
                node()
            elif node.is_text_node:
                self._parts.append(text := (node.text_content or "").lstrip(LINK + PICTURE))
                self._linked += len(text.strip()) if self._open_links else 0
            elif node.is_element_node and node.tag not in _NOT_RENDERED:
                attributes = node.attributes
                todo += self._enter(node.tag or "", attributes)
                self._mark(node, attributes)
                todo += reversed(list(node.iter(include_text=True)))

    def _mark(self, node: LexborNode, attributes: Attributes) -> None:
        """Add a mark for what only the markup shows, such as a struck-out price or an icon."""
        tag, parts = node.tag, self._parts
        if tag in _STRUCK:
            parts.append("~")
        elif tag == "sup" and node.text(deep=False)[-1:].isdigit():
            parts.append("^")
        elif tag == "td" and node.first_child is None and "".join(parts[-4:]).strip():
            parts.append(" ·")
        elif tag == "input" and "checked" in attributes:
            parts.append("✓")
        elif tag in EMBEDDED:
            parts += (PICTURE + self._address(each) for each in embedded_sources(attributes))
            parts += [PICTURE + alt] if (alt := squeeze(attributes.get("alt"))) else []
        elif tag == "svg":
            parts.append(f"{PICTURE}{drawing(node)} {attributes.get('class')}")
        elif tag == "use":
            parts.append(f"{PICTURE}{attributes.get('href') or attributes.get('xlink:href')}")
        elif email := attributes.get("data-cfemail"):
            parts.append(LINK + email)
        elif tag in ("i", "span") and node.first_child is None and attributes.get("class"):
            parts.append(PICTURE + squeeze(attributes["class"]))

    def _enter(self, tag: str, attributes: Attributes) -> list[Callable[[], None]]:
        """Begin an element, and return the functions to call at its end."""
        if tag == "a" and (href := attributes.get("href")):
            self._parts.append(LINK + self._address(href))
            self._links += 1
            self._open_links += 1
            return [self._end_link]
        if tag == "br":
            self._end_line()
        names = squeeze(f"{attributes.get('class') or ''} {attributes.get('id') or ''}")
        is_out_of_sight = is_hidden(attributes)
        # A row of data is one line, and a cell that has a name may be a column of the page.
        is_block = tag in _BLOCKS or "-" in tag or "role" in attributes or (tag in _CELLS and names)
        if is_block or is_out_of_sight:
            role = (attributes.get("role") or "").lower()
            self._begin_block(tag, names or "hidden" * is_out_of_sight, role)
            return [self._end_block]
        if tag in _CELLS:
            self._parts.append(" ")
        return []

    def _end_link(self) -> None:
        self._open_links -= 1

    def _begin_block(self, tag: str, names: str, role: str) -> None:
        self._end_line()
        parent = self._block
        # A body's classes, and a name with a digit, are specific to one page.
        name = next((each for each in names.split() if not any(map(str.isdigit, each))), "")
        # The hash of a string differs from process to process, and that of a number does not.
        label = f"{tag} {name * (tag != 'body')}".encode(errors="replace")
        kind = hash((parent.kind, xxhash.xxh3_64_intdigest(label)))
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
        texts = [part for part in self._parts if not is_address(part)]
        text = "".join(texts).strip() if self._open_code else squeeze("".join(texts))
        if text or len(texts) < len(self._parts):
            # Loose text gets a block of its own, so that it can be judged like any other.
            at, around = len(self.lines), self._block
            around.kinds_within[0] = number = around.kinds_within.get(0, 0) + 1
            block = Block("", "", "", around, around.kind, hash((around.place, number)), at, at + 1)
            self.lines.append(Line(text, self._parts, block))
            added = len(text), min(self._linked, len(text)), self._links
            self._sums.append(Sums(*map(int.__add__, self._sums[-1], added)))
        self._parts, self._links, self._linked = [], 0, 0


def _head_line(name: str, written: str | None) -> Line:
    text = squeeze(written).lstrip(LINK + PICTURE)
    return Line(text, [text], Block(name, "", "", None, hash(name), hash(name), 0))
