"""Reads a page's tree once, in order and without recursion, into an outline of what is shown."""

import re

from selectolax.lexbor import LexborNode

from sitecrawler.extract.content import visibility
from sitecrawler.extract.content.code import CODE_BLOCKS, GUTTERS, code_in, is_gutter
from sitecrawler.extract.content.formulas import FORMULAS, formula_in, lowered, scripted
from sitecrawler.extract.content.outline import (
    BOLD,
    BREAK,
    BUTTON,
    CODE,
    DISPLAYED,
    FORMULA,
    HEADINGS,
    ITALIC,
    LINK,
    STRUCK,
    Attributes,
    Box,
    Outline,
    Paragraph,
    Style,
)
from sitecrawler.extract.content.tabs import TAB_ROWS, Tabs

# What an element is to the reader. The first three have an inside that is read.
_INLINE, _BLOCK, _SCRIPTED, _UNREAD, _SPECIAL = range(5)
_BLOCKS = """
    address article aside blockquote caption center dd details dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu ol p section summary
    table td th tr ul
"""
_KINDS: dict[str | None, int] = {
    **dict.fromkeys(_BLOCKS.split(), _BLOCK),
    **dict.fromkeys(("sup", "sub"), _SCRIPTED),
    **dict.fromkeys(("-comment", "style", "svg", "template", "iframe", "title", "rp"), _UNREAD),
    **dict.fromkeys(("video", "audio", "canvas", "datalist", "source", "link", "meta"), _UNREAD),
    **dict.fromkeys(("noembed", "noframes", None), _UNREAD),
    **dict.fromkeys(("br", "hr", "img", "input", "select", "textarea", "script"), _SPECIAL),
    **dict.fromkeys(("nav", "dialog", "button", "pre", "xmp", "math", "mjx-container"), _SPECIAL),
    "noscript": _SPECIAL,
}
_FLAGS: dict[str | None, int] = {
    **dict.fromkeys(("b", "strong"), BOLD),
    **dict.fromkeys(("i", "em"), ITALIC),
    **dict.fromkeys(("s", "del", "strike"), STRUCK),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), CODE),
    "button": BUTTON,
}
_TELLING_CLASSES = (
    visibility.NEVER_READ | visibility.HIDING | CODE_BLOCKS | GUTTERS | FORMULAS | TAB_ROWS
)
_AROUND_THE_PAGE = ("navigation", "dialog", "alertdialog", "search", "menu", "menubar", "tooltip")
_TELLING_STYLE = re.compile(r"none|hidden|pre|block|super|sub|rect|-\d{4}", re.IGNORECASE)
_PREFORMATTED = re.compile(r"white-space\s*:\s*pre\s*(?:;|$)")
_SHOWN_AS_BLOCK = re.compile(r"display\s*:\s*block")
_RAISED = re.compile(r"vertical-align\s*:\s*(su[pb])")
_PERMALINKS = frozenset({"¶", "#", "§", "🔗", "\u200b", "↩", "↩︎"})
_APART = frozenset({"a", "label", "button", "time"})
_MOST_HIDDEN_PARTS = 30
_A_PAGE = 1000


class Reader:
    """`spine` has the mem_ids of the elements around the page's heading, which are always read."""

    def __init__(self, body: LexborNode, spine: set[int], is_generous: bool) -> None:
        self._body = body
        self._spine = spine
        self._is_generous = is_generous
        self._outline = Outline([Box("body", body.attributes, -1, 0)])
        self._tabs = Tabs(body)
        self._controlled: set[str] = set()
        self._hidden_parts = 0
        # Where the paragraph that is being read begins, and how much of it is in links.
        self._start = self._linked = 0

    def read(self) -> Outline:
        outline = self._outline
        boxes, paragraphs = outline.boxes, outline.paragraphs
        pieces, styles, labels = outline.pieces, outline.styles, self._tabs.labels
        stack: list[tuple[LexborNode, int, Style, int]] = []
        node, box, style = self._body.first_child, 0, (0, "")
        follows_element = False
        while True:
            while node is None:  # the end of an element
                if not stack:
                    self._end_paragraph(0)
                    boxes[0].end = len(paragraphs)
                    return outline
                node, kind, style, mark = stack.pop()
                if kind == _BLOCK:
                    if len(pieces) > self._start:
                        self._end_paragraph(box)
                    closed = boxes[box]
                    closed.end = len(paragraphs)
                    if closed.start == closed.end and closed.tag not in ("td", "th"):
                        del boxes[box:]
                    box = closed.parent
                elif kind == _SCRIPTED:
                    self._end_scripted(node, mark)
                follows_element = True
                node = node.next
            tag = node.tag
            if tag == "-text":
                text = node.text_content or ""
                if len(pieces) > self._start or not text.isspace():
                    if style[0] & LINK:
                        self._linked += len(text.strip())
                        if text in _PERMALINKS and "#" in style[1]:
                            text = ""
                    pieces.append(text)
                    styles.append(style)
                follows_element = False
                node = node.next
                continue
            kind = _KINDS.get(tag, _INLINE)
            if kind == _UNREAD or (kind == _INLINE and node.first_child is None):
                node = node.next
                continue
            attributes = node.attributes
            if kind == _SPECIAL or (attributes and _is_telling(attributes)):
                kind = self._inspect(node, kind, attributes, box, style)
                if kind == _UNREAD:
                    node = node.next
                    continue
            stack.append((node, kind, style, len(pieces)))
            if kind == _BLOCK:
                if len(pieces) > self._start:
                    self._end_paragraph(box)
                boxes.append(Box(tag or "", attributes, box, len(paragraphs)))
                box = len(boxes) - 1
                if labels and node.mem_id in labels:
                    self._add(labels[node.mem_id], (BOLD, ""))
                    self._end_paragraph(box)
                elif tag == "dt" and "sig" in (attributes.get("class") or "").split():
                    style = (CODE, "")  # a signature in Sphinx
            elif kind == _SCRIPTED:
                self._add("", style)  # the place for its sign
            else:
                if follows_element and len(pieces) > self._start and not style[0] & CODE:
                    self._keep_apart(node, tag, style)
                if tag == "a":
                    if href := attributes.get("href"):
                        style = (style[0] | LINK, "" if style[0] & CODE else href)
                elif tag in _FLAGS:
                    style = (style[0] | _FLAGS[tag], style[1])
            follows_element = False
            node = node.first_child

    def _inspect(
        self, node: LexborNode, kind: int, attributes: Attributes, box: int, style: Style
    ) -> int:
        """What an unusual element is. One that is dealt with here, or not shown, is _UNREAD."""
        tag, classes = node.tag, attributes.get("class") or ""
        if tag == "script":
            if (attributes.get("type") or "").startswith("math/tex"):
                self._add_formula(node, "", box, style)
            return _UNREAD
        telling = _TELLING_CLASSES.intersection(classes.split())
        css, role = attributes.get("style") or "", attributes.get("role")
        if not self._is_shown(node, kind, attributes, telling, box):
            return _UNREAD
        if controlled := attributes.get("aria-controls"):
            self._controlled.add(controlled)
        if telling or tag in ("math", "mjx-container"):
            is_formula = tag in ("math", "mjx-container") or not FORMULAS.isdisjoint(telling)
            if is_formula and self._add_formula(node, classes, box, style):
                return _UNREAD
            if not GUTTERS.isdisjoint(telling) and is_gutter(node):
                return _UNREAD
        if (role == "tablist" or not TAB_ROWS.isdisjoint(telling)) and self._tabs.pair(node):
            return _UNREAD
        if (
            tag in ("pre", "xmp")
            or not CODE_BLOCKS.isdisjoint(telling)
            or (css and tag in ("div", "code") and _PREFORMATTED.search(css))
        ):
            self._add_code(node, box)
            return _UNREAD
        if tag in ("nav", "dialog") or role in _AROUND_THE_PAGE:
            return _BLOCK if self._is_generous or node.mem_id in self._spine else _UNREAD
        if kind == _SPECIAL:
            return self._add_special(node, attributes, box, style)
        if kind == _INLINE and (role == "main" or _SHOWN_AS_BLOCK.search(css)):
            return _BLOCK
        return _SCRIPTED if kind == _INLINE and _RAISED.search(css) else kind

    def _is_shown(
        self, node: LexborNode, kind: int, attributes: Attributes, telling: frozenset[str], box: int
    ) -> bool:
        if telling and not visibility.NEVER_READ.isdisjoint(telling):
            return False
        if not visibility.is_hidden(attributes, telling):
            return True
        around = self._outline.boxes[box]
        return (
            node.mem_id in self._spine
            or node.mem_id in self._tabs.labels
            or (kind == _BLOCK and visibility.is_folded(attributes, around, self._controlled))
            or (self._is_generous and self._is_most_of_the_page(node))
        )

    def _is_most_of_the_page(self, node: LexborNode) -> bool:
        """Some pages hide all that they have until a script has run."""
        self._hidden_parts += 1
        return self._hidden_parts < _MOST_HIDDEN_PARTS and len(node.text(strip=True)) > _A_PAGE

    def _add_special(self, node: LexborNode, attributes: Attributes, box: int, style: Style) -> int:
        outline, tag = self._outline, node.tag
        if tag == "img":
            outline.pictures[len(outline.pieces)] = node
            self._add("", style)
        elif tag == "br":
            if len(outline.pieces) > self._start:
                self._add(BREAK, style)
        elif tag == "hr":
            self._end_paragraph(box)
        elif tag == "button":
            around = outline.boxes[box]
            if style[0] & BUTTON or around.tag in HEADINGS or around.tag in ("dt", "summary"):
                return _INLINE
            text = node.text(strip=True)
            if not text or visibility.is_title(attributes, text, around):
                return _INLINE
            outline.controls.append(len(outline.paragraphs))
        elif tag == "noscript":  # most hold only the twin of a lazy picture
            return _INLINE if node.first_child and node.first_child.tag == "img" else _BLOCK
        elif tag in ("math", "mjx-container"):
            return _INLINE
        elif attributes.get("type") != "hidden":
            outline.controls.append(len(outline.paragraphs))
        return _UNREAD

    def _add(self, text: str, style: Style) -> None:
        self._outline.pieces.append(text)
        self._outline.styles.append(style)

    def _add_code(self, node: LexborNode, box: int) -> None:
        self._end_paragraph(box)
        if code := code_in(node):
            boxes, paragraphs = self._outline.boxes, self._outline.paragraphs
            boxes.append(Box("pre", {}, box, len(paragraphs), len(paragraphs) + 1))
            paragraphs.append(Paragraph(code, 0, len(boxes) - 1, 0, 0, node))

    def _add_formula(self, node: LexborNode, classes: str, box: int, style: Style) -> bool:
        formula = formula_in(node, classes)
        if formula and formula.tex and formula.is_displayed:
            self._end_paragraph(box)
            self._add(formula.tex, (FORMULA | DISPLAYED, ""))
            self._end_paragraph(box)
        elif formula and formula.tex:
            self._add(formula.tex, (FORMULA, style[1]))
        return formula is not None

    def _keep_apart(self, node: LexborNode, tag: str | None, style: Style) -> None:
        """Styles part labels, badges and links that touch in the markup. They don't part words."""
        before, inside = self._outline.pieces[-1], node.first_child
        if inside is None or not before or before[-1].isspace():
            return
        if tag in _APART:
            href = node.attrs.get("href")
            is_apart = before[-1].isalnum() and (not href or href != self._outline.styles[-1][1])
        else:
            first = (inside.text_content or "A")[0]
            ends_word = len(before) > 1 and (before[-1].islower() or before[-1].isdigit())
            is_apart = ends_word and tag == "span" and (first.isupper() or first in "$€£")
        if is_apart:
            self._add(" ", style)

    def _end_scripted(self, node: LexborNode, mark: int) -> None:
        pieces, styles = self._outline.pieces, self._outline.styles
        if not self._start <= mark < len(pieces) - 1 or len(pieces) - mark > 50:
            return
        raised = _RAISED.search(node.attrs.get("style") or "")
        tag = raised[1] if raised else node.tag or ""
        text = "".join(pieces[mark:]).strip()
        is_linked = any(flags & LINK for flags, _ in styles[mark + 1 :]) and (
            not styles[mark][0] & LINK or (styles[mark][1][:1] == "#" and text.isdigit())
        )
        if tag == "sub" and text.isdecimal() and not is_linked:
            pieces[mark:] = map(lowered, pieces[mark:])
            return
        before = pieces[mark - 1] if mark > self._start else ""
        opening, closing = scripted(tag, before, text, is_linked)
        pieces[mark] = opening
        self._add(closing, styles[mark])

    def _end_paragraph(self, box: int) -> None:
        outline, start = self._outline, self._start
        end = len(outline.pieces)
        text = " ".join("".join(outline.pieces[start:]).split())
        if BREAK in text:
            text = "\n".join(filter(None, map(str.strip, text.split(BREAK))))
        if text or any(place in outline.pictures for place in range(start, end)):
            outline.paragraphs.append(
                Paragraph(text, min(self._linked, len(text)), box, start, end)
            )
        self._start, self._linked = end, 0


def _is_telling(attributes: Attributes) -> bool:
    """A quick test, which most elements fail."""
    if (classes := attributes.get("class")) and not _TELLING_CLASSES.isdisjoint(classes.split()):
        return True
    if "style" in attributes and _TELLING_STYLE.search(attributes["style"] or ""):
        return True
    return "hidden" in attributes or "role" in attributes or "aria-controls" in attributes
