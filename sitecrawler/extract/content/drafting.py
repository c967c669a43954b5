"""Gathers pieces of text into the paragraphs of an outline."""

from selectolax.lexbor import LexborNode

from sitecrawler.extract.content.code import code_in
from sitecrawler.extract.content.formulas import Formula, lowered, scripted
from sitecrawler.extract.content.outline import (
    BREAK,
    CODE,
    DISPLAYED,
    FORMULA,
    LINK,
    Box,
    Outline,
    Paragraph,
    Style,
)

_MOST_SCRIPTED_PIECES = 50


class Draft:
    def __init__(self, root: LexborNode) -> None:
        self.outline = Outline([Box("body", root.attributes, -1, 0)])
        # Of the paragraph that is being read. Their styles go straight into the outline.
        self.pieces: list[str] = []
        self.linked = 0

    def add(self, text: str, style: Style) -> None:
        self.pieces.append(text)
        self.outline.styles.append(style)

    def add_picture(self, node: LexborNode, style: Style) -> None:
        self.outline.pictures[len(self.outline.styles)] = node
        self.add("", style)

    def add_control(self) -> None:
        self.outline.controls.append(len(self.outline.paragraphs))

    def add_code(self, node: LexborNode, box: int) -> None:
        self.end_paragraph(box)
        if code := code_in(node):
            boxes, paragraphs = self.outline.boxes, self.outline.paragraphs
            boxes.append(Box("pre", {}, box, len(paragraphs), len(paragraphs) + 1))
            paragraphs.append(Paragraph(code, 0, len(boxes) - 1, 0, 0, node))

    def add_signature(self, node: LexborNode) -> None:
        """Sphinx sets each word of one in a style of its own, and ends it with two links."""
        self.add(node.text().rstrip("¶#\uf0c1 \n").removesuffix("[source]"), (CODE, ""))

    def add_formula(self, formula: Formula, box: int) -> None:
        if formula.tex and formula.is_displayed:
            self.end_paragraph(box)
            self.add(formula.tex, (FORMULA | DISPLAYED, ""))
            self.end_paragraph(box)
        elif formula.tex:
            self.add(formula.tex, (FORMULA, ""))

    def keep_apart(
        self, tag: str | None, inside: LexborNode, href: str | None, style: Style
    ) -> None:
        """Styles part labels, badges and links that touch in the markup. They don't part words."""
        before = self.pieces[-1]
        last = before[-1:]
        if tag == "span":
            first = (inside.text_content or " ")[0]
            ends_word = len(before) > 1 and (last.islower() or last.isdigit())
            is_apart = ends_word and (first.isupper() or first in "$€£")
        else:
            is_apart = last.isalnum() and (not href or href != self.outline.styles[-1][1])
        if is_apart:
            self.add(" ", style)

    def end_scripted(self, tag: str, place: int) -> None:
        """Mark a <sup> or <sub>. An empty piece was put at `place` as it began."""
        pieces, styles = self.pieces, self.outline.styles
        mark = place - len(self.outline.pieces)
        if not 0 <= mark < len(pieces) - 1 or len(pieces) - mark > _MOST_SCRIPTED_PIECES:
            return
        text = "".join(pieces[mark:]).strip()
        around, href = styles[place]
        is_linked = any(flags & LINK for flags, _ in styles[place:]) and (
            not around & LINK or (href.startswith("#") and mark == 0) or href.startswith("#fn")
        )
        if tag == "sub" and text.isdecimal() and not is_linked:
            pieces[mark:] = map(lowered, pieces[mark:])
            return
        pieces[mark], closing = scripted(tag, pieces[mark - 1] if mark else "", text, is_linked)
        self.add(closing, styles[place])

    def end_paragraph(self, box: int) -> None:
        outline, pieces = self.outline, self.pieces
        text = "".join(pieces).strip()
        if "  " in text or not text.isprintable():
            text = " ".join(text.split()).strip("\u200b\ufeff ")
            if BREAK in text:
                text = "\n".join(filter(None, map(str.strip, text.split(BREAK))))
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
