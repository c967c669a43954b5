"""Decides which paragraphs a reader sees as headings, whatever their tags."""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.outline import HEADINGS, Outline


@dataclass(slots=True)
class Heading:
    """A heading, which is the paragraphs from `start` up to `end`."""

    node: LexborNode
    level: int
    text: str
    start: int
    end: int


def headings_in(outline: Outline) -> dict[int, Heading]:
    return {
        box.start: Heading(
            box.node, int(box.tag[1]), outline.paragraphs[box.start].text, box.start, box.start + 1
        )
        for box in outline.boxes
        if box.tag in HEADINGS and box.node
    }
