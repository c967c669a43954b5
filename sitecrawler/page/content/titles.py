"""Tells the titles that only a style or a class marks from other text that stands out.

A title is short, is a paragraph of its own, and introduces the text after it.
"""

import re
from collections.abc import Iterator

from sitecrawler.page.content.insets import boxes_begun_by, is_on_a_card, is_within_a_text
from sitecrawler.page.content.names import PRICE
from sitecrawler.page.content.outline import BOLD, HEADINGS, Heading, Outline, Prominence, Span
from sitecrawler.page.content.tables import Table
from sitecrawler.page.nodes import squeeze

SIZES = (0, 32, 24, 19, 16, 13, 11)  # of headings in pixels, by level

_HOLD_NO_SECTION = frozenset(
    {"li", "dt", "dd", "blockquote", "aside", "nav", "summary", "legend"}
    | {"figure", "figcaption", "caption", "th"}
)
# Words in a title's class.
_OF_THE_PAGE = re.compile("page|post|entry|article|main|doc|header")
_OF_ANOTHER_THING = re.compile(
    r"card|tile|teaser|product|price|code|file|table|fig|caption|image|chart|video|widget|modal"
    r"|job|author|user|menu|nav|button|btn"
)
# A sentence, a quotation, or a figure such as 95% or 10x.
_NO_TITLE = re.compile(r"[.,;。”]$|^[\d.,]+ ?[%+x×]")
_LARGE_WITHOUT_BOLD = 20
_LONGEST_TITLE = 120
_LEAST_TEXT = 20
_MOST_PIECES = 50
_MOST_SPANS = 8
_NEAR_PARAGRAPHS = 8


def size_of(look: Prominence) -> float:
    """Return a title's size in pixels, for ranking. One that is only named a title ranks low."""
    if look.level or look.size:
        return SIZES[look.level] or look.size
    if "sub" in look.name:
        return 1
    if "section" in look.name:
        return SIZES[2]
    return SIZES[1] if _OF_THE_PAGE.match(look.name) else 2


class Titles:
    """The text of an outline that stands out. `headings` are those that are known so far."""

    def __init__(
        self, outline: Outline, tables: dict[int, Table], headings: dict[int, Heading]
    ) -> None:
        self._outline, self._tables, self._headings = outline, tables, headings
        self._table_boxes = {table.box for table in tables.values()}

    def candidates(self) -> Iterator[tuple[Heading, Prominence]]:
        """Yield each short paragraph that stands out as a whole, in order and with its look."""
        outline = self._outline
        for place, spans in sorted(outline.prominent.items()):
            if not 0 <= place < len(outline.paragraphs):
                continue
            if not 0 < len(text := outline.paragraphs[place].text) <= _LONGEST_TITLE:
                continue
            whole = [span for span in spans[:_MOST_SPANS] if self._is_all_of(place, span)]
            if whole and not any(box.tag in HEADINGS for box in outline.boxes_around(place)):
                sizes, levels, names = zip(*(span.look for span in whole), strict=True)
                name = "role" if "role" in names else max(names, key=len)
                look = Prominence(next(filter(None, sizes), 0), max(levels), name)
                yield Heading(whole[0].node, 0, squeeze(text), place, place + 1), look

    def is_one(self, title: Heading, look: Prominence) -> bool:
        if look.name == "role":
            return True
        around = self._outline.boxes_around(title.start)
        if any(box.tag in _HOLD_NO_SECTION or box in self._table_boxes for box in around):
            return False
        if PRICE.search(title.text) or _NO_TITLE.search(title.text) or self._leads_away(title):
            return False
        if _OF_ANOTHER_THING.search(look.name):
            return False
        if "section" not in look.name and is_on_a_card(self._outline, title):
            return False
        looks_like_one = bool(look.level) or self._looks_like_one(title, look)
        return looks_like_one and self._introduces_text(title, look)

    def _is_all_of(self, place: int, span: Span) -> bool:
        pieces, paragraph = self._outline.pieces, self._outline.paragraphs[place]
        if paragraph.code is not None or span.end - span.start > _MOST_PIECES:
            return False
        shown = "".join(pieces[span.start : span.end]).strip()
        return shown == "".join(pieces[paragraph.start : paragraph.end]).strip()

    def _styles(self, title: Heading) -> list[tuple[int, str]]:
        outline, paragraph = self._outline, self._outline.paragraphs[title.start]
        places = range(paragraph.start, paragraph.end)
        return [outline.styles[place] for place in places if outline.pieces[place].strip()]

    def _sizes_in(self, place: int) -> list[float]:
        return [size_of(span.look) for span in self._outline.prominent.get(place, ())]

    def _leads_away(self, title: Heading) -> bool:
        is_a_link = 3 * self._outline.paragraphs[title.start].linked > len(title.text)
        return is_a_link and any(href and href[0] != "#" for _, href in self._styles(title))

    def _looks_like_one(self, title: Heading, look: Prominence) -> bool:
        """Return whether its size or its name is enough for a text that states no level."""
        text, name = title.text, look.name
        is_bold = all(flags & BOLD for flags, _ in self._styles(title))
        is_large = look.size >= _LARGE_WITHOUT_BOLD or (look.size and is_bold)
        if not (name or is_large) or 2 * sum(map(str.isalpha, text)) < len(text):
            return False
        if "sub" in name or not (name or is_bold):  # under a heading, that is a tagline
            before = title.start - 1
            return before not in self._headings and not self._sizes_in(before)
        if is_large or "section" in name or "head" in name:
            return True
        return text[-1] != ":" and not self._is_a_caption(title)

    def _is_a_caption(self, title: Heading) -> bool:
        """Return whether a title is that of a box within a text, of code, a table or a picture."""
        around = self._outline.boxes_around(title.start)
        holders = (box for box in around if box.end - box.start > 1)
        if (holder := next(holders, None)) and holder.end == title.end:
            return True  # it stands under what it names
        if (box := next(boxes_begun_by(self._outline, title), None)) is None:
            return False
        if is_within_a_text(self._outline, box):
            return True
        if (table := self._tables.get(title.end)) is not None:
            return table.end == box.end
        shown = self._outline.paragraphs[title.end]
        return box.end == title.end + 1 and (shown.code is not None or not shown.text)

    def _introduces_text(self, title: Heading, look: Prominence) -> bool:
        """Return whether smaller text follows a title, or else a lesser heading."""
        length = 0
        following = self._outline.paragraphs[title.end : title.end + _NEAR_PARAGRAPHS]
        for place, paragraph in enumerate(following, title.end):
            sizes = self._sizes_in(place)
            if (other := self._headings.get(place)) and other.level:
                is_tagged = other.node.tag in HEADINGS
                return size_of(look) > (SIZES[other.level] if is_tagged else max(sizes))
            if look.size and any(size >= look.size for size in sizes):
                break
            length += len(paragraph.text) - paragraph.linked
            if length >= _LEAST_TEXT or (length and (paragraph.is_prose or look.level)):
                return True
        return False
