"""Splits a page into passages, and measures each for the scorer.

A passage is a run of paragraphs, lists, tables and code with one box around them. It is kept or
left out as a whole, so that no text gets a hole.

The trunk is the chain of boxes from the root down to most of the prose. A branch is a child of the
trunk that is not part of it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from math import log, sqrt

from sitecrawler.page.content.names import HINTS
from sitecrawler.page.content.outline import HEADINGS, Box
from sitecrawler.page.content.stats import OutlineStats

MEASURES = (
    *("bias", "page_prose", "page_prose_share", "page_link_share"),
    *("size", "link_share", "repeated", "before_heading", "distance", "is_first", "is_last"),
    *("is_heading", "is_paragraph", "has_heading", "is_sentence", "is_excerpt", "is_note"),
    *("same_kind_count", "same_kind_prose", "trunk_prose_share"),
    *("branch_size", "branch_link_share", "branch_prose_share", "branch_controls"),
)
_SELDOM_PROSE = sum(
    HINTS[name]
    for name in ("footer", "sidebar", "comments", "related", "overlay", "reviews", "fine_print")
)
_LABEL = 15  # this many characters of any paragraph don't count as prose
_LEAST_OF_THE_TRUNK = 0.25

Kind = tuple[str, str | None]


@dataclass(slots=True)
class Passage:
    """A run of paragraphs with one owner box. Its `kind` is that box's tag and class."""

    start: int
    end: int
    owner: int
    kind: Kind
    hints: int
    repeated: int = 0
    has_heading: bool = False
    has_paragraph: bool = False
    has_data: bool = False  # code, a table or a list of terms


class Passages:
    """The passages of a page, with the amount of prose in each kind."""

    def __init__(self, page: OutlineStats, kept: bytearray) -> None:
        self._page = page
        self.all: list[Passage] = []
        boxes, owners, hints = page.outline.boxes, page.owners, page.hints
        prose = [0.0] * len(kept)
        seen: set[str] = set()
        passage = Passage(0, 0, -1, ("", None), 0)
        for place, paragraph in enumerate(page.outline.paragraphs):
            text, box = paragraph.text, paragraph.box
            if not text or not kept[place]:
                continue
            if (owner := owners[box]) != passage.owner:
                kind = boxes[owner].tag, boxes[owner].attributes.get("class")
                self.all.append(passage := Passage(place, 0, owner, kind, hints[box]))
            passage.end = place + 1
            passage.hints &= hints[box]
            if (tag := boxes[box].tag) in HEADINGS:
                passage.has_heading = True
            elif tag == "p":
                passage.has_paragraph = True
            elif tag in ("pre", "td", "dt"):
                passage.has_data = True
            if text in seen:
                passage.repeated += len(text)
            else:
                seen.add(text)
                if (size := len(text) - 2 * paragraph.linked - _LABEL) > 0:
                    prose[place] = 0.15 * size if hints[box] & _SELDOM_PROSE else size
        self._prose = [0.0, *accumulate(prose)]
        self.prose_by_kind: dict[Kind, float] = {}
        for each in self.all:
            size_ = self._prose[each.end] - self._prose[each.start]
            self.prose_by_kind[each.kind] = self.prose_by_kind.get(each.kind, 0) + size_

    def measured(self, passages: list[Passage]) -> Iterator[tuple[float, ...]]:
        """Yield the MEASURES of each passage."""
        page, prose = self._page, self._prose
        boxes, paragraphs = page.outline.boxes, page.outline.paragraphs
        sizes, links = page.sizes, page.links
        total = prose[-1] + 1
        of_page = (1, log(total), total / (sizes[-1] + 1), links[-1] / (sizes[-1] + 1))
        heading = page.heading.start if page.heading else 0
        counts = Counter([each.kind for each in self.all])
        of_kind = {
            kind: (log(count), sqrt(self.prose_by_kind[kind] / total))
            for kind, count in counts.items()
        }
        trunk = self._trunk()
        branches = (
            box for place, box in enumerate(boxes) if box.parent in trunk and place not in trunk
        )
        branch: Box | None = None
        of_branch: tuple[float, ...] = ()
        for each in passages:
            start, end = each.start, each.end
            if each.owner in trunk:
                branch, of_branch = None, self._of_branch(boxes[each.owner], 0)
            elif branch is None or branch.end <= start:
                branch = next((box for box in branches if box.end > start), boxes[0])
                of_branch = self._of_branch(branch, trunk.get(branch.parent, 0))
            size, first, last = sizes[end] - sizes[start], paragraphs[start], paragraphs[end - 1]
            tag = boxes[first.box].tag
            yield (
                of_page
                + (
                    log(size),
                    (links[end] - links[start]) / size,
                    each.repeated / size,
                    end <= heading,
                    log(1 + abs(sizes[start] - sizes[heading])),
                    prose[end] < 0.03 * total,
                    prose[start] > 0.97 * total,
                    tag in HEADINGS,
                    tag == "p",
                    each.has_heading,
                    last.text[-1] in ".!?。",
                    last.text.endswith(("...", "…", "…]")),
                    first.text[0] in "*†‡^◊",
                )
                + of_kind[each.kind]
                + of_branch
            )

    def _trunk(self) -> dict[int, float]:
        """Return the trunk's boxes, each with the share of the prose that the next one holds."""
        prose, boxes = self._prose, self._page.outline.boxes
        least = _LEAST_OF_THE_TRUNK * prose[-1]
        heaviest: dict[int, tuple[float, int]] = {}
        for place, box in enumerate(boxes):
            if (weight := prose[box.end] - prose[box.start]) > least:
                heaviest[box.parent] = max(heaviest.get(box.parent, (0, 0)), (weight, place))
        trunk, place = {}, 0
        while place in heaviest:
            weight, child = heaviest[place]
            trunk[place], place = weight / prose[-1], child
        return trunk | {place: 0}

    def _of_branch(self, box: Box, trunk_share: float) -> tuple[float, ...]:
        page = self._page
        size = page.size(box) + 1
        return (
            trunk_share,
            log(size),
            page.linked(box) / size,
            (self._prose[box.end] - self._prose[box.start]) / size,
            min(1, page.controls(box) / (box.end - box.start)),
        )
