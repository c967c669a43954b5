"""Values that change between two fetches of one URL, such as a request id, and so are no content.

Masks both values of "Request kqzjxw, served in 0.0412 s". Spares "Price 12.50", which stays put.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from sitecrawler.extract.document import Document
from sitecrawler.traps.blocks import MOST_MASKED, pieces
from sitecrawler.traps.masking import Masked, Masker, masked_picture
from sitecrawler.traps.shapes import Shape

# A block's wording to [how many such blocks a page has, the slots of the variables that change].
Volatile = Mapping[str, tuple[int, list[int]]]

_SHORTEST_TOKEN = 12
_LETTER_TOKEN = re.compile(r"[a-z_-]{5,}")
_MOST_WORDS = 32
_SLOTS_A_WORD = 1000


class VolatileFilter:
    """For one page, since a page is excused only as many blocks as were seen to change."""

    def __init__(self, volatile: Volatile, shape: Shape) -> None:
        self._volatile = volatile
        self._shape = shape
        self._met: Counter[str] = Counter()

    def covers(self, masked: Masked) -> bool:
        return _name(masked, self._shape) in self._volatile

    def steady_variables(self, masked: Masked) -> list[str]:
        places = self._changing_places(masked)
        if places:
            self._met[_name(masked, self._shape)] += 1
        return [word for place, word in enumerate(masked.variables) if place not in places]

    def with_letter_token(self, masked: Masked) -> Masked | None:
        """The block with a word read as a token, if a token is known to stand in that place."""
        if self._volatile:
            for place, reading in letter_readings(masked):
                if place in self._changing_places(reading):
                    return reading
        return None

    def _changing_places(self, masked: Masked) -> list[int]:
        name = _name(masked, self._shape)
        count, slots = self._volatile.get(name, (0, []))
        if self._met[name] >= count:
            return []
        return [place for place, slot in enumerate(_by_slot(masked)) if slot in slots]


def letter_readings(masked: Masked) -> Iterator[tuple[int, Masked]]:
    """Each way to read one word as a variable, with its place among the variables."""
    shapes = masked.template.split(" ")
    if len(shapes) != len(masked.words) or len(shapes) > _MOST_WORDS:
        return
    for at, word in enumerate(shapes):
        if _LETTER_TOKEN.fullmatch(word):
            place = shapes[:at].count("#")
            template = " ".join([*shapes[:at], "#", *shapes[at + 1 :]])
            variables = [*masked.variables[:place], word, *masked.variables[place:]]
            yield place, masked._replace(template=template, variables=variables)


def find_volatile(first: Document, second: Document, shape: Shape, mask: Masker) -> Volatile:
    """The variables that changed between two fetches of one URL, under that page's own mask."""

    def changed(page: Document, other: Document) -> list[Masked]:
        blocks = {*pieces(page.blocks), page.title} - {*pieces(other.blocks), other.title}
        pictures = {*page.pictures, *page.pictures.values()}
        pictures -= {*other.pictures, *other.pictures.values()}
        return [*map(mask, sorted(blocks)), *map(masked_picture, sorted(pictures))][:MOST_MASKED]

    def readings(masked: Masked) -> list[Masked]:
        return [masked, *(reading for _, reading in letter_readings(masked))]

    after = {_wording(each): each for masked in changed(second, first) for each in readings(masked)}
    volatile: dict[str, tuple[int, list[int]]] = {}
    for masked in changed(first, second):
        before = next((each for each in readings(masked) if _wording(each) in after), None)
        if before and before.variables:
            old, new = _by_slot(before), _by_slot(after[_wording(before)])
            slots = [slot for slot in {*old, *new} if old.get(slot) != new.get(slot)]
            name = _name(before, shape)
            count, known = volatile.get(name, (0, []))
            volatile[name] = (count + 1, sorted({*known, *slots}))
    return volatile


def _wording(masked: Masked) -> str:
    """Without the variables, as one may be missing for being like a number in the URL."""
    return " ".join(word for word in masked.template.split(" ") if word != "#") or masked.template


def _by_slot(masked: Masked) -> dict[int, str]:
    """The variables, by where they stand among the words."""
    slots, slot = [], 0
    for piece in re.findall("#|[^ #]+", masked.template):
        if piece == "#":
            slots.append(slot)
        slot = slot + 1 if piece == "#" else (slot // _SLOTS_A_WORD + 1) * _SLOTS_A_WORD
    return dict(zip(slots, masked.variables, strict=False))


def _name(masked: Masked, shape: Shape) -> str:
    """A token with no words around it goes by its length, and a short one by its path's shape.

    Not by its family: filters make a family of each combination, and each would cost a lesson.
    """
    if masked.template.strip("# "):
        return _wording(masked)
    length = sum(map(len, masked.variables))
    return f"{masked.template} {length if length >= _SHORTEST_TOKEN else shape.path_pattern}"
