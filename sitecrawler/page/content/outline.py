"""A page as a run of paragraphs, and the block elements that hold them.

Each box holds a range of the paragraphs, so any sum over a box is one subtraction.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.page.nodes import squeeze

Attributes = dict[str, str | None]
# Flags, and the link's href as it was written.
Style = tuple[int, str]

BOLD, ITALIC, STRUCK, CODE, LINK, FORMULA, DISPLAYED, BUTTON = (1 << bit for bit in range(8))
# Stands for <br> while spaces are squeezed. The parser lets no NUL into a page's text.
BREAK = "\0"
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_NEAR_BOXES = 8


@dataclass(slots=True, eq=False, repr=False)
class Box:
    """A block element. It holds the paragraphs from `start` up to `end`."""

    tag: str
    attributes: Attributes
    parent: int
    start: int
    end: int = 0
    node: LexborNode | None = None

    @property
    def names(self) -> str:
        return f"{self.attributes.get('class') or ''} {self.attributes.get('id') or ''}"


@dataclass(slots=True, eq=False, repr=False)
class Paragraph:
    """The text between two block boundaries. It is empty where there are only pictures."""

    text: str
    linked: int  # how many of its characters are in links
    box: int
    start: int  # its range of the pieces
    end: int
    code: LexborNode | None = None

    @property
    def is_prose(self) -> bool:
        return self.code is not None or self.text.endswith((".", "!", "。"))


@dataclass(slots=True)
class Heading:
    """A heading, which is the paragraphs from `start` up to `end`. A box's title has level 0."""

    node: LexborNode
    level: int
    text: str
    start: int
    end: int


class Prominence(NamedTuple):
    """What makes an element stand out as a title would."""

    size: float  # in pixels, or 0 if it is not known
    level: int  # if its role or a class such as h2 states one
    name: str  # a class such as section-title, or "role" for role=heading


class Span(NamedTuple):
    """An element that stands out, with its range of the pieces."""

    node: LexborNode
    look: Prominence
    start: int
    end: int


@dataclass(slots=True, eq=False, repr=False)
class Outline:
    """What a reader sees of a page, as flat lists that refer to one another by index."""

    root: LexborNode
    boxes: list[Box] = field(default_factory=list)  # each after its parent, and the body first
    paragraphs: list[Paragraph] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    styles: list[Style] = field(default_factory=list)  # one for each piece
    pictures: dict[int, LexborNode] = field(default_factory=dict)  # by piece
    # For each button or field, the number of the paragraph that was being read.
    controls: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # one for each control
    has_more: bool = False  # whether a menu or a hidden block was passed over
    # By the paragraph in which they end, and from the innermost.
    prominent: dict[int, list[Span]] = field(default_factory=dict)
    has_struck_text: bool = False

    def boxes_around(self, place: int) -> Iterator[Box]:
        """Yield the nearest boxes around a paragraph, from the innermost and without the root."""
        box = self.boxes[self.paragraphs[place].box]
        for _ in range(_NEAR_BOXES):
            if box.parent < 0:
                return
            yield box
            box = self.boxes[box.parent]

    def alt_of(self, paragraph: Paragraph) -> str:
        """Return what the pictures of a paragraph say."""
        pictures = filter(None, map(self.pictures.get, range(paragraph.start, paragraph.end)))
        return squeeze(" ".join(each.attrs.get("alt") or "" for each in pictures))
