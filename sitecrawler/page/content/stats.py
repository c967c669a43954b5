"""Sizes and hints for the boxes of an outline, on which the choice of content rests."""

from bisect import bisect_left
from itertools import accumulate

from sitecrawler.page.content.names import (
    ARIA_HIDDEN,
    ARTICLE,
    ARTICLE_BODY,
    BY_ROLE,
    BY_TAG,
    COMMENTS,
    FOOTER,
    LONGEST_NAME,
    hints_in,
)
from sitecrawler.page.content.outline import HEADINGS, Box, Outline

# These elements are part of the text of the box around them, and are kept or cut with it.
_FLOW = HEADINGS | {
    *("p", "ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th", "caption"),
    *("pre", "blockquote", "figure", "figcaption", "details", "summary"),
}
# The ids of these are made from a heading, so "Sharing state" would pass for share buttons.
_NAMED_BY_SUBJECT = HEADINGS | {"section", "dt", "dl", "p", "li"}
_MOST_OF_THE_PAGE = 0.7
_MOST_LABELS = 20


class OutlineStats:
    """An outline, with the amount of text, links and controls in each box, and its hints."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        paragraphs = outline.paragraphs
        # Running totals, so that the sum over a range of paragraphs is one subtraction.
        self.sizes = [0, *accumulate([len(each.text) for each in paragraphs])]
        self.links = [0, *accumulate([each.linked for each in paragraphs])]
        self._code = [place for place, each in enumerate(paragraphs) if each.code is not None]
        self.heading = next(
            (box for box in outline.boxes if box.tag == "h1" and self.size(box)), None
        )
        self.hinted: list[tuple[Box, int, int]] = []  # with its own hints, and those around it
        self.hints = [0]  # for each box, with those of the boxes around it
        self.owners = [0]  # for each box, the nearest that is more than a part of a text
        self._name_boxes()

    def size(self, box: Box) -> int:
        return self.sizes[box.end] - self.sizes[box.start]

    def linked(self, box: Box) -> int:
        return self.links[box.end] - self.links[box.start]

    def unlinked(self, box: Box) -> int:
        return self.size(box) - self.linked(box)

    def controls(self, box: Box) -> int:
        """Return the number of buttons and fields in a box or directly after it."""
        places = self.outline.controls
        return bisect_left(places, box.end + 1) - bisect_left(places, box.start)

    def labels(self, start: int, end: int) -> list[str]:
        """Return the labels of the first buttons in a range of paragraphs or directly after it."""
        first = bisect_left(self.outline.controls, start)
        last = bisect_left(self.outline.controls, end + 1)
        return self.outline.labels[first : min(last, first + _MOST_LABELS)]

    def has_code(self, start: int, end: int) -> bool:
        return bisect_left(self._code, end) > bisect_left(self._code, start)

    def text(self, box: Box) -> str:
        return " ".join([each.text for each in self.outline.paragraphs[box.start : box.end]])

    def _name_boxes(self) -> None:
        """Set each box's hints. Most are ignored on a box with the heading or most of the text."""
        boxes, hints, owners = self.outline.boxes, self.hints, self.owners
        heading = self.heading.start if self.heading else -1
        most = _MOST_OF_THE_PAGE * self.unlinked(boxes[0])
        for place, box in enumerate(boxes[1:], 1):
            tag, attributes = box.tag, box.attributes
            own = BY_TAG.get(tag, 0)
            if attributes:
                if classes := attributes.get("class"):
                    own |= hints_in(classes[:LONGEST_NAME])
                if (name := attributes.get("id")) and _NAMED_BY_SUBJECT.isdisjoint((tag, classes)):
                    own |= hints_in(name[:LONGEST_NAME])
                if "role" in attributes:
                    own |= BY_ROLE.get(attributes["role"], 0)
                if "aria-hidden" in attributes and attributes["aria-hidden"] == "true":
                    own |= ARIA_HIDDEN
            around = hints[box.parent]
            if own:
                if box.start <= heading < box.end:
                    own &= ARTICLE | ARTICLE_BODY
                elif own != ARTICLE:
                    self.hinted.append((box, own, around))
                    if self.unlinked(box) > most:
                        own &= ARTICLE | ARTICLE_BODY | (COMMENTS | FOOTER if self.heading else 0)
            hints.append(around | own)
            owners.append(owners[box.parent] if tag in _FLOW else place)
