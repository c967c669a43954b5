"""Reads the text of the XML parts of an Office file, where a library passes it by."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"

_SPACING = {"br": "\n", "tab": " "}
# What stands before a part of a formula when that is written on one line.
_OPERATORS = {MATH + "num": "", MATH + "den": "/", MATH + "sup": "^", MATH + "sub": "_"}


def parse_part(xml: bytes) -> Any:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def spell_out_formulas(root: Any) -> None:
    """Add the signs that a formula's layout stands for, so that a half does not read as 12."""
    for part in reversed(list(root.iter(*_OPERATORS))):
        if runs := [each for each in part.iter(MATH + "t") if each.text]:
            if not "".join(each.text for each in runs).isalnum():
                runs[0].text = "(" + runs[0].text
                runs[-1].text += ")"
            runs[0].text = _OPERATORS[part.tag] + runs[0].text


def text_of(paragraph: Any) -> str:
    pieces = (
        _SPACING.get(etree.QName(node).localname) or node.text or ""
        for node in paragraph.iter("{*}t", "{*}br", "{*}tab")
    )
    return "".join(pieces).strip()


def paragraphs_in(node: Any) -> Iterator[str]:
    """Yield the text of each paragraph that has any. One that holds a text box is left to that."""
    innermost = (each for each in node.iter("{*}p") if each.find(".//{*}p") is None)
    return filter(None, map(text_of, innermost))


def lines_of_part(xml: bytes) -> Iterator[str]:
    """Yield the paragraphs of a header, a diagram or a chart, and a line for each data series."""
    root = parse_part(xml)
    yield from paragraphs_in(root)
    for series in root.iter("{*}ser"):
        names, labels, values = (
            [each.text or "" for each in series.iterfind(f"{{*}}{tag}//{{*}}v")]
            for tag in ("tx", "cat", "val")
        )
        if len(labels) == len(values):
            values = [f"{label} {value}" for label, value in zip(labels, values, strict=True)]
        if points := ", ".join(values):
            yield ": ".join([*names, points])
