"""Classifies elements for the reading loop, and handles the unusual ones."""

import re
from enum import IntEnum
from functools import cache, lru_cache, partial

from selectolax.lexbor import LexborNode

from sitecrawler.page.content import visibility
from sitecrawler.page.content.builder import OutlineBuilder
from sitecrawler.page.content.code import CODE_BLOCKS, GUTTERS, code_in_rows, is_gutter
from sitecrawler.page.content.formulas import FORMULAS, formula_in
from sitecrawler.page.content.icons import is_a_ligature, is_alone_in_a_cell, meaning_of
from sitecrawler.page.content.looks import Look, set_a_look
from sitecrawler.page.content.outline import (
    BREAK,
    BUTTON,
    CODE,
    HEADINGS,
    STRUCK,
    Attributes,
    Style,
)
from sitecrawler.page.content.stylesheet import Stylesheet, stylesheet_of
from sitecrawler.page.content.tabs import TAB_ROWS, Tabs
from sitecrawler.page.emails import revealed

# The kinds of element. The children of the first four are read. A SPECIAL element is inspected to
# learn its kind.
INLINE, BLOCK, SUPERSCRIPT, SUBSCRIPT, SKIPPED, SPECIAL = range(6)
_TAGS = {
    BLOCK: "address article aside blockquote caption center dd details dir div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu ol option p "
    "section summary td th tr ul",
    SUPERSCRIPT: "sup",
    SUBSCRIPT: "sub",
    SKIPPED: "-comment audio canvas datalist iframe link meta noembed noframes rp source style "
    "template title video",
    SPECIAL: "amp-img br button dialog hr img input math mjx-container nav noscript pre rt script "
    "select svg table textarea xmp",
}
_KINDS = {tag: kind for kind, tags in _TAGS.items() for tag in tags.split()}
_CONTROLS = ("button", "select", "svg", "textarea")
_SHIFTED = {"superscript": SUPERSCRIPT, "sup": SUPERSCRIPT, "subscript": SUBSCRIPT}
_NOTABLE_CLASSES = frozenset(_SHIFTED).union(
    visibility.NEVER_READ, CODE_BLOCKS, GUTTERS, FORMULAS, TAB_ROWS
)
_NOTABLE_ATTRIBUTES = frozenset(
    {"style", "size", "hidden", "role", "aria-controls", "aria-label", "data-cfemail"}
)

_OVER_THE_PAGE = ("dialog", "alertdialog", "search", "menu", "menubar", "tooltip")
_PREFORMATTED = re.compile(r"white-space\s*:\s*pre(-wrap)?\s*(?:;|$)")
_ZOOM = re.compile("zoom|enlarge|lightbox|gallery", re.IGNORECASE)
_SHOWN_AS_BLOCK = re.compile(r"display\s*:\s*block")
_SCRIPTED = re.compile(r"vertical-align\s*:\s*su([pb])")
_WORD = re.compile(r"\w")
_MOST_HIDDEN_PARTS = 30
_PAGE_LENGTH = 1000


class Reach(IntEnum):
    """How much of a page is read. The wider values are for pages on which little was found."""

    CONTENT = 0
    MENUS = 1  # and hidden parts that are as long as a page
    CONTROLS = 2


@lru_cache(maxsize=4096)
def _notable_classes(classes: str) -> frozenset[str]:
    """Return those of an element's classes that change how it is read."""
    return _NOTABLE_CLASSES.intersection(classes.split()) | visibility.hiding_in(classes)


@lru_cache(maxsize=4096)
def _is_notable(classes: str) -> bool:
    return bool(_notable_classes(classes)) or set_a_look(classes)


def _is_notable_with(sheet: Stylesheet, classes: str) -> bool:
    return _is_notable(classes) or not sheet.classes.isdisjoint(classes.split())


class Inspector:
    """Decides how an unusual element is read, and adds code, formulas and controls itself.

    `always_read` has the mem_ids of the ancestors of the page's heading and of <main>.
    """

    def __init__(
        self, root: LexborNode, builder: OutlineBuilder, always_read: set[int], reach: Reach
    ) -> None:
        self.tabs = Tabs(root)
        self.sheet = sheet = stylesheet_of(root.parser)
        # Elements with none of these attributes and no notable class are read by their tags.
        self.notable_attributes = _NOTABLE_ATTRIBUTES | ({"id"} if sheet.ids else set())
        self.is_notable = cache(partial(_is_notable_with, sheet)) if sheet.classes else _is_notable
        self._builder = builder
        self._boxes = builder.outline.boxes
        self._always_read = always_read
        self._reach = reach
        self._controlled: set[str] = set()
        self._hidden_parts = 0

    def usual_kind(self, tag: str) -> int:
        if tag in _CONTROLS and self._reach == Reach.CONTROLS:
            return BLOCK
        return _KINDS.get(tag, SPECIAL if "-" in tag else INLINE) if tag else SKIPPED

    def kind_of(
        self, node: LexborNode, kind: int, attributes: Attributes, box: int, style: Style
    ) -> int:
        """Return an element's kind by its attributes: SKIPPED if it is hidden or handled here."""
        classes = attributes.get("class") or ""
        notable = _notable_classes(classes)
        css, role = attributes.get("style") or "", attributes.get("role")
        may_be_an_icon = "aria-label" in attributes or (notable and is_a_ligature(attributes))
        if may_be_an_icon and self.add_icon(node, attributes, style):
            return SKIPPED
        if notable or css or "hidden" in attributes:
            if not self._is_shown(node, kind, attributes, notable, box):
                return SKIPPED
            if kind == INLINE and node.tag == "span":
                kind = next((_SHIFTED[name] for name in notable if name in _SHIFTED), kind)
            if css and kind != SPECIAL:
                kind = self._by_style(node, kind, css, box)
            if notable and kind != SKIPPED and self._is_taken_by_class(node, classes, notable, box):
                return SKIPPED
        if "data-cfemail" in attributes and (address := revealed(attributes["data-cfemail"])):
            self._builder.add(address, style)
            return SKIPPED
        if controlled := attributes.get("aria-controls"):
            self._controlled.add(controlled)
        if role and kind != SKIPPED:
            if role == "navigation" or role in _OVER_THE_PAGE:
                return self._if_reached(node, role == "navigation")
            if (role == "tablist" and self.tabs.pair(node)) or (role, node.tag) == (
                "button",
                "label",
            ):
                return SKIPPED
        return kind

    def restyled(self, node: LexborNode, kind: int, look: Look, style: Style) -> Style:
        """Begin an element that has a look, and return the style within it.

        A linked stylesheet often resets the type that a wrapper sets. And only a few words in a
        monospaced font are code, as more may be the site's design.
        """
        added, first = look.added, node.first_child
        text = ((first and first.text_content) or "").strip()
        if look.prominence and node.tag not in HEADINGS:
            self._builder.begin_span(node, look.prominence)
        elif kind == BLOCK and not text:
            added &= STRUCK
        if added & CODE and (kind == BLOCK or (first and first.next) or not _WORD.search(text)):
            added &= ~CODE
        if added & STRUCK:
            self._builder.outline.has_struck_text = True
        return style[0] & ~look.removed | added, style[1]

    def add_icon(self, node: LexborNode, attributes: Attributes, style: Style) -> bool:
        """Add what an element without words says, and return whether it says anything."""
        if not (text := meaning_of(node, attributes)):
            return False
        if visibility.is_out_of_view(attributes, _notable_classes(attributes.get("class") or "")):
            return False
        self._builder.add(f" {text} ", style)
        return True

    def special(self, node: LexborNode, attributes: Attributes, box: int, style: Style) -> int:
        """Handle a SPECIAL element, and return the kind as which its children are read."""
        builder = self._builder
        match tag := node.tag:
            case "img" | "amp-img":
                builder.add_picture(node, style)
            case "svg":
                self.add_icon(node, attributes, style)
            case "br":
                if builder.pieces:
                    builder.add(BREAK, style)
            case "button":
                return self._button(node, attributes, box, style)
            case "input" if attributes.get("type") == "checkbox" and "disabled" in attributes:
                if not builder.pieces and self._boxes[box].tag == "li":  # a list of tasks
                    builder.add("[x] " if "checked" in attributes else "[ ] ", style)
            case "input" | "select" | "textarea" if attributes.get("type") != "hidden":
                builder.add_control(attributes.get("value") or "")
            case "table":
                if not (code := code_in_rows(node)):
                    return BLOCK
                builder.add_code(node, box, code)
            case "pre" | "xmp":
                if label := self.tabs.labels.get(node.mem_id):
                    builder.add_title(label, box)
                builder.add_code(node, box)
            case "nav" if self.tabs.pair_within(node):
                pass
            case "nav" | "dialog":
                return self._if_reached(node, tag == "nav")
            case "noscript":  # most hold only the fallback of a lazy-loaded picture
                return INLINE if node.first_child and node.first_child.tag == "img" else BLOCK
            case "hr":
                builder.end_paragraph(box)
            case "rt":
                builder.add(f"({node.text()})", style)
            case "math" | "mjx-container" | "script":
                if formula := formula_in(node, ""):
                    builder.add_formula(formula, box)
            case _ if "-" in (tag or ""):  # a custom element is a block, unless it is in a sentence
                return INLINE if builder.pieces or _has_text_after(node) else BLOCK
        return SKIPPED

    def _is_shown(
        self, node: LexborNode, kind: int, attributes: Attributes, notable: frozenset[str], box: int
    ) -> bool:
        if not visibility.NEVER_READ.isdisjoint(notable):
            # In a cell of its own, such text says what an icon shows.
            return visibility.SCREEN_READER_ONLY in notable and is_alone_in_a_cell(node)
        if (
            not visibility.is_out_of_view(attributes, notable)
            or node.mem_id in self._always_read
            or node.mem_id in self.tabs.labels
        ):
            return True
        if kind != BLOCK and node.tag not in ("table", "pre") and "-" not in (node.tag or ""):
            return False
        around = self._boxes[box].attributes.get("class") or ""
        if visibility.is_collapsed(attributes, around, self._controlled):
            return True
        # Some pages hide all that they have until a script has run.
        self._builder.outline.has_more = True
        self._hidden_parts += 1
        may_be_page = self._reach and self._hidden_parts < _MOST_HIDDEN_PARTS
        return bool(may_be_page) and len(node.text(strip=True)) > _PAGE_LENGTH

    def _by_style(self, node: LexborNode, kind: int, css: str, box: int) -> int:
        if "pre" in css and node.tag in ("div", "code") and (found := _PREFORMATTED.search(css)):
            is_in_a_line = node.tag == "code" and (self._builder.pieces or _has_text_after(node))
            if not is_in_a_line and (not found[1] or node.tag == "code" or "mono" in css):
                self._builder.add_code(node, box)
                return SKIPPED
        if kind == INLINE and (shifted := _SCRIPTED.search(css)):
            return SUPERSCRIPT if shifted[1] == "p" else SUBSCRIPT
        return BLOCK if kind == INLINE and _SHOWN_AS_BLOCK.search(css) else kind

    def _is_taken_by_class(
        self, node: LexborNode, classes: str, notable: frozenset[str], box: int
    ) -> bool:
        if not FORMULAS.isdisjoint(notable) and (formula := formula_in(node, classes)):
            self._builder.add_formula(formula, box)
            return True
        if not CODE_BLOCKS.isdisjoint(notable):
            self._builder.add_code(node, box)
            return True
        if not GUTTERS.isdisjoint(notable) and is_gutter(node):
            return True
        return not TAB_ROWS.isdisjoint(notable) and self.tabs.pair(node)

    def _if_reached(self, node: LexborNode, is_menu: bool) -> int:
        self._builder.outline.has_more = True
        needed = Reach.MENUS if is_menu else Reach.CONTROLS
        return BLOCK if self._reach >= needed or node.mem_id in self._always_read else SKIPPED

    def _button(self, node: LexborNode, attributes: Attributes, box: int, style: Style) -> int:
        around = self._boxes[box]
        if style[0] & BUTTON or around.tag in HEADINGS or around.tag in ("dt", "summary", "th"):
            return INLINE
        text = node.text(strip=True)
        if not text or visibility.is_title(attributes, text, around):
            return INLINE
        if self._builder.pieces and _has_text_after(node):
            return INLINE
        if _ZOOM.search(f"{attributes.get('class')} {text}") and (picture := node.css_first("img")):
            self._builder.add_picture(picture, style)
        self._builder.add_control(text)
        return SKIPPED


def _has_text_after(node: LexborNode) -> bool:
    after = node.next
    return after is not None and after.is_text_node and not after.is_empty_text_node
