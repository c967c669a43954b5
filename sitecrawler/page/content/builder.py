"""Gathers pieces of text into the paragraphs of an outline."""

import re

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.code import code_in
from sitecrawler.page.content.formulas import Formula, as_subscript, script_marks
from sitecrawler.page.content.outline import (
    BOLD,
    BREAK,
    CODE,
    DISPLAYED,
    FORMULA,
    LINK,
    STRUCK,
    Box,
    Outline,
    Paragraph,
    Prominence,
    Span,
    Style,
)

_MOST_SCRIPTED_PIECES = 50
_IN_A_PRICE = re.compile(r"[\w$€£¥₹₽]")
_ROW = re.compile(r"(?<![a-z])(?:tabs?|tabbed|tablist|flex|grid)(?![a-z])")


class OutlineBuilder:
    """An outline under construction, with the paragraph that is being read."""

    def __init__(self, root: LexborNode) -> None:
        self.outline = Outline(root, [Box("body", root.attributes, -1, 0)])
        # The pieces of the current paragraph. Their styles go straight into the outline.
        self.pieces: list[str] = []
        self.linked = 0
        self.open_spans: list[Span] = []

    def add(self, text: str, style: Style) -> None:
        self.pieces.append(text)
        self.outline.styles.append(style)

    def add_picture(self, node: LexborNode, style: Style) -> None:
        self.outline.pictures[len(self.outline.styles)] = node
        self.add("", style)

    def add_control(self, label: str = "") -> None:
        self.outline.controls.append(len(self.outline.paragraphs))
        self.outline.labels.append(label)

    def begin_span(self, node: LexborNode, look: Prominence) -> None:
        self.open_spans.append(Span(node, look, len(self.outline.styles), 0))

    def end_span(self) -> None:
        outline = self.outline
        place = len(outline.paragraphs) - (0 if self.pieces else 1)
        span = self.open_spans.pop()._replace(end=len(outline.styles))
        if span.end > span.start:
            outline.prominent.setdefault(place, []).append(span)

    def add_title(self, text: str, box: int) -> None:
        self.end_paragraph(box)
        self.add(text, (BOLD, ""))
        self.end_paragraph(box)

    def add_code(self, node: LexborNode, box: int, code: str = "") -> None:
        self.end_paragraph(box)
        if code := code or code_in(node):
            boxes, paragraphs = self.outline.boxes, self.outline.paragraphs
            boxes.append(Box("pre", {}, box, len(paragraphs), len(paragraphs) + 1))
            paragraphs.append(Paragraph(code, 0, len(boxes) - 1, 0, 0, node))

    def add_signature(self, node: LexborNode) -> None:
        """Add a Sphinx signature as one code span, without the two links at its end."""
        self.add(code_in(node).rstrip("¶#\uf0c1 \n").removesuffix("[source]"), (CODE, ""))

    def add_formula(self, formula: Formula, box: int) -> None:
        if formula.tex and formula.is_displayed:
            self.end_paragraph(box)
            self.add(formula.tex, (FORMULA | DISPLAYED, ""))
            self.end_paragraph(box)
        elif formula.tex:
            self.add(formula.tex, (FORMULA, ""))

    def separate(
        self, tag: str, inside: LexborNode, href: str | None, style: Style, row: Box | None
    ) -> None:
        """Add a space between labels, badges or links that only CSS separates, but not in a word.

        `row` is the element's parent, if that is a block.
        """
        before = self.pieces[-1]
        last = before[-1:]
        if row and _is_a_row(row):
            is_apart = True
        elif tag == "span":
            first = (inside.text_content or " ")[0]
            ends_word = len(before) > 1 and (last.islower() or last.isdigit())
            is_apart = ends_word and (first.isupper() or first in "$€£")
        else:
            is_apart = (last.isalnum() or last in ("+", "#", "€")) and (
                not href or href != self.outline.styles[-1][1]
            )
        if is_apart:
            self.add(" ", style)

    def end_sup_or_sub(self, tag: str, place: int, following: LexborNode | None) -> None:
        """Mark a <sup> or <sub> that has ended. `place` is the empty piece added at its start."""
        pieces, styles = self.pieces, self.outline.styles
        mark = place - len(self.outline.pieces)
        if not 0 <= mark < len(pieces) - 1 or len(pieces) - mark > _MOST_SCRIPTED_PIECES:
            return
        text = "".join(pieces[mark:]).strip()
        around, href = styles[place]
        is_linked = any(flags & LINK for flags, _ in styles[place:]) and (
            not around & LINK or (href.startswith("#") and mark == 0) or href.startswith("#fn")
        )
        before = pieces[mark - 1] if mark else ""
        if tag == "sub" and text.isdecimal() and not is_linked:
            pieces[mark:] = [as_subscript(piece, before) for piece in pieces[mark:]]
            return
        after = (following.text_content if following else None) or ""
        pieces[mark], closing = script_marks(tag, before, text, after, is_linked)
        self.add(closing, styles[place])

    def end_paragraph(self, box: int) -> None:
        outline, pieces = self.outline, self.pieces
        if outline.has_struck_text:
            self._set_struck_numbers_apart()
        text = text_of(pieces)
        start = len(outline.pieces)
        outline.pieces += pieces
        end = start + len(pieces)
        if text:
            linked = self.linked and min(self.linked, len(text))
            outline.paragraphs.append(Paragraph(text, linked, box, start, end))
        elif not outline.pictures.keys().isdisjoint(range(start, end)):
            outline.paragraphs.append(Paragraph("", 0, box, start, end))
        pieces.clear()
        self.linked = 0

    def _set_struck_numbers_apart(self) -> None:
        """Add a space between an old price and the new one, which only CSS separates."""
        pieces, styles = self.pieces, self.outline.styles[len(self.outline.pieces) :]
        for place in range(1, len(pieces)):
            if (styles[place - 1][0] ^ styles[place][0]) & STRUCK:
                ends = pieces[place - 1][-1:], pieces[place][:1]
                if all(map(_IN_A_PRICE.match, ends)) and not all(map(str.isalpha, ends)):
                    pieces[place] = " " + pieces[place]


def text_of(pieces: list[str]) -> str:
    """Return a paragraph's text, with its spaces squeezed and a line for each break."""
    text = "".join(pieces).strip()
    if "  " in text or not text.isprintable():
        text = " ".join(text.split()).strip("\u200b\ufeff ")
        if BREAK in text:
            text = "\n".join(filter(None, map(str.strip, text.split(BREAK))))
    return text


def _is_a_row(box: Box) -> bool:
    """Return whether a box lays its children out as separate items, as flex, grid and tabs do."""
    values = (box.attributes.get(name) or "" for name in ("class", "style", "role"))
    return any(_ROW.search(each[:200]) for each in values)
