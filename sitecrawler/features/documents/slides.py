"""Converts a PowerPoint file to HTML, with python-pptx.

A slide's shapes are read from its XML, since the library leaves out those that hold a formula.
"""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from sitecrawler.features.documents.pages import Converted, element, table
from sitecrawler.features.documents.parts import (
    lines_of_part,
    paragraphs_in,
    spell_out_formulas,
    text_of,
)

_SHAPES = ".//*[self::p:sp or self::a:tbl][not(ancestor::*[local-name()='Fallback'])]"
_TITLES = ("title", "ctrTitle")
_BULLETED = ("body", "obj")  # by the layout, unless a paragraph says otherwise
_GENERATED = ("sldNum", "sldImg")
_DRAWN_PARTS = ("/diagramData", "/chart")


def read_slides(body: bytes) -> Converted:
    from pptx import Presentation

    blocks, titles = list[str](), list[str]()
    for number, slide in enumerate(Presentation(BytesIO(body)).slides, 1):
        spell_out_formulas(slide.element)
        shapes = slide.element.xpath(_SHAPES)
        heading = next((each for each in shapes if _role(each) in _TITLES), None)
        titles.append("" if heading is None else " ".join(" ".join(paragraphs_in(heading)).split()))
        blocks.append(element("h2", titles[-1] or f"Slide {number}"))
        blocks += [block for each in shapes if each is not heading for block in _blocks(each)]
        for related in slide.part.rels.values():
            if related.reltype.endswith(_DRAWN_PARTS) and not related.is_external:
                blocks += [element("p", line) for line in lines_of_part(related.target_part.blob)]
        if slide.has_notes_slide and (notes := _notes(slide.notes_slide)):
            blocks.append(f"<blockquote>{notes}</blockquote>")
    return Converted("\n".join(blocks), next(filter(None, titles), ""))


def _role(shape: Any) -> str:
    """Return the type of the layout's placeholder that a shape fills, or ""."""
    placeholder = shape.find("{*}nvSpPr/{*}nvPr/{*}ph")
    return "" if placeholder is None else placeholder.get("type", "obj")


def _notes(page: Any) -> str:
    shapes = (each for each in page.element.xpath(_SHAPES) if _role(each) in ("body", ""))
    return "".join(element("p", line) for each in shapes for line in paragraphs_in(each))


def _blocks(shape: Any) -> Iterator[str]:
    if shape.tag.endswith("}tbl"):
        yield table(
            ["\n".join(paragraphs_in(cell)) for cell in row.iterfind("{*}tc")]
            for row in shape.iterfind("{*}tr")
        )
    elif (role := _role(shape)) not in _GENERATED:
        yield from _paragraphs(shape, role in _BULLETED)


def _paragraphs(shape: Any, is_bulleted: bool) -> Iterator[str]:
    """Yield a shape's paragraphs, within the lists that their levels open and close."""
    lists: list[str] = []
    for paragraph in filter(text_of, shape.iter("{*}p")):
        kind, style = _list_tag(paragraph, is_bulleted), paragraph.find("{*}pPr")
        depth = 1 + int(0 if style is None else style.get("lvl", 0)) if kind else 0
        while len(lists) > depth or (lists and len(lists) == depth and lists[-1] != kind):
            yield f"</{lists.pop()}>"
        if len(lists) < depth:
            lists.append(kind)
            yield f"<{kind}>"
        # An item stays open, so that a deeper list lies within it.
        yield element("li" if kind else "p", text_of(paragraph)).removesuffix("</li>")
    yield from (f"</{kind}>" for kind in reversed(lists))


def _list_tag(paragraph: Any, is_bulleted: bool) -> str:
    for bullet, tag in (("buNone", ""), ("buAutoNum", "ol"), ("buChar", "ul"), ("buBlip", "ul")):
        if paragraph.find("{*}pPr/{*}" + bullet) is not None:
            return tag
    return "ul" if is_bulleted else ""
