"""A page as a run of paragraphs, and the block elements that hold them.

Each box holds a range of the paragraphs, so any sum over a box is one subtraction.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborNode

Attributes = dict[str, str | None]
# Flags, and the link's href as it was written.
Style = tuple[int, str]

BOLD, ITALIC, STRUCK, CODE, LINK, FORMULA, DISPLAYED, BUTTON = (1 << bit for bit in range(8))
# Stands for <br> while spaces are squeezed. The parser lets no NUL into a page's text.
BREAK = "\0"
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})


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

    def alt_of(self, paragraph: Paragraph) -> str:
        """Return what the pictures of a paragraph say."""
        places = (
            place for place in range(paragraph.start, paragraph.end) if place in self.pictures
        )
        return " ".join(" ".join(self.pictures[at].attrs.get("alt") or "" for at in places).split())
