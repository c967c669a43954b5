"""Decides which paragraphs a reader sees as headings, whatever their tags.

An <h1> to <h6> is one, unless it only names a box such as a note. Other text is one if it stands
out, is short, and introduces the text after it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.names import HINTS, LONGEST_NAME, PRICE, hints_in
from sitecrawler.page.content.outline import (
    BOLD,
    HEADINGS,
    Box,
    Outline,
    Paragraph,
    Prominence,
)
from sitecrawler.page.content.tables import Table

# A box with such a class has a title of its own, and no section.
_TITLED_BOX = re.compile(
    r"admonition|callout|(?<!\S)(?:example(?:block)?|figure|table|custom-block|infobox)(?!\S)"
    r"|(?<!\S)(?:(?:[a-z]{1,3}|box|block|panel|docs?|markdown|govuk)[_-]+)?"
    r"(?:note|tip|hint|warning|caution|important|danger|attention|alert|notice|notification|seealso)"
    r"(?:[_-]*(?:box|block|card|banner|panel|wrapper|container))?(?!\S)",
    re.IGNORECASE,
)
# These boxes are like a note only in the midst of a text. Elsewhere they lay the page out.
_FRAMED = re.compile(
    r"(?<![a-z])(?:aside|side(?:bar|note)|box|panel|info|topic|border|background)(?![a-z])"
)
_NOT_OF_A_SECTION = frozenset(
    {"li", "blockquote", "figure", "figcaption", "caption", "dt", "summary", "legend", "th", "nav"}
    | {"dd", "aside"}
)
_OF_A_TEXT = frozenset({"p", "ul", "ol", "dl", "table"})
_OF_ANOTHER_THING = re.compile(
    r"card|tile|teaser|product|price|code|file|table|fig|caption|image|chart|video|widget|modal"
    r"|job|author|user|menu|nav|button|btn"
)
# A sentence, a quotation, or a figure such as 95% or 10x.
_NO_TITLE = re.compile(r"[.,;。”]$|^[\d.,]+ ?[%+x×]")
_SIZES = (0, 32, 24, 19, 16, 13, 11)  # in pixels, by level
_LARGE_WITHOUT_BOLD = 20
_LONGEST_TITLE = 120
_LONGEST_HEADING = 300
_MOST_LINES = 4
_MOST_PIECES = 50
_LEAST_TEXT = 20
_LARGEST_CARD = 400
_NEAR_PARAGRAPHS = 8
_WRAPPERS = 8


@dataclass(slots=True)
class Heading:
    """A heading, which is the paragraphs from `start` up to `end`. A box's title has level 0."""

    node: LexborNode
    level: int
    text: str
    start: int
    end: int


def headings_in(outline: Outline, tables: dict[int, Table]) -> dict[int, Heading]:
    """Return the headings and the titles of boxes, in order, by their first paragraph.

    `tables` are the outline's data tables.
    """
    page = _Page(outline, tables)
    page.add_tagged()
    page.add_styled()
    return dict(sorted(page.headings.items()))


class _Page:
    """An outline, with the headings that have been found in it so far."""

    def __init__(self, outline: Outline, tables: dict[int, Table]) -> None:
        self._outline, self._boxes, self._paragraphs = outline, outline.boxes, outline.paragraphs
        self._tables = tables
        self.headings: dict[int, Heading] = {}

    def add_tagged(self) -> None:
        found: list[Heading] = []
        for box in self._boxes:
            if box.tag in HEADINGS and (not found or found[-1].end <= box.start):
                found += self._tagged(box)
        self.headings = {heading.start: heading for heading in found}
        starts = [*self.headings, len(self._paragraphs)]
        for heading, following in zip(found, starts[1:], strict=True):
            boxes = (box for box in self._begun_by(heading) if box.end <= following)
            if heading.level > 1 and any(map(self._is_like_a_note, boxes)):
                heading.level = 0

    def add_styled(self) -> None:
        styled: dict[int, Prominence] = {}
        data = {table.box for table in self._tables.values()}
        # The last comes first, since a title introduces only the text up to the next one.
        for heading, look in reversed(list(self._prominent())):
            around = self._around(heading.start)
            if any(box.tag in HEADINGS for box in around):
                continue
            if any(map(self._is_only_a_note, self._begun_by(heading))):
                self.headings[heading.start] = heading
            elif look.name == "role" or (
                not any(box.tag in _NOT_OF_A_SECTION or box in data for box in around)
                and self._is_a_title(heading, look)
            ):
                heading.level = look.level or 2
                self.headings[heading.start], styled[heading.start] = heading, look
        if styled:
            self._rank(styled)

    def _tagged(self, box: Box) -> list[Heading]:
        """Return a box as a heading. One that was left open is only its first text."""
        own = self._paragraphs[box.start : min(box.end, box.start + _MOST_LINES)]
        holders = (self._boxes[each.box] for each in own[1:])
        is_open = box.end - box.start > 1 and (
            sum(len(each.text) for each in own) > _LONGEST_HEADING
            or any(each is not box and each.tag not in ("div", "span") for each in holders)
            or len(own) < box.end - box.start
        )
        if is_open:
            own = own[:1] if own[0].text else own[:2]
        if box.node is None or any(each.code is not None for each in own):
            return []
        text = " ".join(" ".join([each.text for each in own]).split()) or self._outline.alt_of(
            own[0]
        )
        return [Heading(box.node, int(box.tag[1]), text, box.start, box.start + len(own))]

    def _prominent(self) -> Iterator[tuple[Heading, Prominence]]:
        """Yield each short paragraph that elements make stand out as a whole, with its look."""
        pieces = self._outline.pieces
        for place, spans in sorted(self._outline.prominent.items()):
            if not 0 <= place < len(self._paragraphs) or place in self.headings:
                continue
            paragraph = self._paragraphs[place]
            if not 0 < len(paragraph.text) <= _LONGEST_TITLE or paragraph.code is not None:
                continue
            words = "".join(pieces[paragraph.start : paragraph.end]).strip()
            whole = [
                span
                for span in spans[:_WRAPPERS]
                if span.end - span.start < _MOST_PIECES
                and "".join(pieces[span.start : span.end]).strip() == words
            ]
            if whole:
                sizes, levels, names = zip(*(span.look for span in whole), strict=True)
                name = "role" if "role" in names else max(names, key=len)
                look = Prominence(next(filter(None, sizes), 0), max(levels), name)
                text = " ".join(paragraph.text.split())
                yield Heading(whole[0].node, 0, text, place, place + 1), look

    def _around(self, place: int) -> list[Box]:
        """Return the nearest boxes around a paragraph, from the innermost and without the root."""
        around: list[Box] = []
        box = self._boxes[self._paragraphs[place].box]
        while box.parent >= 0 and len(around) < _WRAPPERS:
            around.append(box)
            box = self._boxes[box.parent]
        return around

    def _begun_by(self, heading: Heading) -> Iterator[Box]:
        """Yield the boxes that hold more than a heading, and have at most an icon before it."""
        for box in self._around(heading.start):
            before = heading.start - box.start
            if before > 1 or (before and len(self._paragraphs[box.start].text) > 2):
                return
            if box.end > heading.end:
                yield box

    def _is_only_a_note(self, box: Box) -> bool:
        inside = range(box.start + 1, min(box.end, box.start + 10 * _NEAR_PARAGRAPHS))
        return self._is_like_a_note(box) and self.headings.keys().isdisjoint(inside)

    def _is_like_a_note(self, box: Box) -> bool:
        attributes = box.attributes
        classes = (attributes.get("class") or "")[:LONGEST_NAME]
        if box.tag == "article" or box.end - box.start == len(self._paragraphs):
            return False
        if attributes.get("role") in ("note", "alert", "doc-tip", "doc-notice"):
            return True
        if _TITLED_BOX.search(classes):
            return True
        if not _FRAMED.search(f"{box.tag} {classes} {attributes.get('style')}"[:500]):
            return False
        if box.end == len(self._paragraphs) or box.end in self.headings:
            is_followed = box.tag == "aside" or "side" in classes
        else:
            is_followed = self._is_text_beside(box, box.end)
        return is_followed and self._is_text_beside(box, box.start - 1)

    def _is_text_beside(self, box: Box, place: int) -> bool:
        """Return whether a paragraph is running text in the same parent as a box."""
        for other in self._around(place) if 0 <= place < len(self._paragraphs) else ():
            if other.parent == box.parent:
                is_one = other.end - other.start == 1
                return other.tag in _OF_A_TEXT or (is_one and _is_prose(self._paragraphs[place]))
        return False

    def _is_a_title(self, heading: Heading, look: Prominence) -> bool:
        paragraph, text = self._paragraphs[heading.start], heading.text
        own = range(paragraph.start, paragraph.end)
        styles = [self._outline.styles[at] for at in own if self._outline.pieces[at].strip()]
        is_bold = all(flags & BOLD for flags, _ in styles)
        leads_away = 2 * paragraph.linked > len(text) and any(
            href[:1] not in "#" for _, href in styles
        )
        if leads_away or PRICE.search(text) or _NO_TITLE.search(text):
            return False
        if _OF_ANOTHER_THING.search(look.name) or self._is_on_a_card(heading):
            return False
        is_large = look.size >= _LARGE_WITHOUT_BOLD or (look.size and is_bold)
        if look.level:
            return self._introduces_text(heading, look)
        if not (look.name or is_large) or 2 * sum(map(str.isalpha, text)) < len(text):
            return False
        is_minor = "sub" in look.name or not (look.name or is_bold)
        if is_minor and self._follows_a_title(heading.start):
            return False  # a tagline
        is_only_a_title = not (is_large or "section" in look.name or "head" in look.name)
        if is_only_a_title and (text[-1] == ":" or self._is_a_caption(heading)):
            return False
        return self._introduces_text(heading, look)

    def _follows_a_title(self, place: int) -> bool:
        spans = self._outline.prominent.get(place - 1, ())
        before = self.headings.get(place - 1)
        return before is not None or any(span.look.level == 1 for span in spans)

    def _is_a_caption(self, heading: Heading) -> bool:
        """Return whether a title is that of an inset box, or of code, a table or a picture."""
        box = next(self._begun_by(heading), None)
        if box is None:
            return False
        if self._is_text_beside(box, box.start - 1) and self._is_text_beside(box, box.end):
            return True
        if (table := self._tables.get(heading.end)) is not None:
            return table.end == box.end
        shown = self._paragraphs[heading.end]
        return box.end == heading.end + 1 and (shown.code is not None or not shown.text)

    def _is_on_a_card(self, heading: Heading) -> bool:
        """Return whether a title is in a small box with a price or a link, or named as a card."""
        boxes = [box for box in self._around(heading.start) if box.end - box.start > 1]
        for box in boxes[:2]:
            own = self._paragraphs[box.start : min(box.end, box.start + _NEAR_PARAGRAPHS)]
            if len(own) < box.end - box.start or sum(len(x.text) for x in own) > _LARGEST_CARD:
                break
            if hints_in(box.names[:LONGEST_NAME]) & HINTS["card"]:
                return True
            if box is boxes[0] and any(map(_is_of_a_card, own)):
                return True
        return False

    def _introduces_text(self, heading: Heading, look: Prominence) -> bool:
        """Return whether smaller text follows a title, perhaps under a lesser heading."""
        size = 0
        for place in range(heading.end, heading.end + _NEAR_PARAGRAPHS):
            if place == len(self._paragraphs):
                break
            if (other := self.headings.get(place)) and other.level:
                return self._is_above(heading, look, other)
            paragraph = self._paragraphs[place]
            spans = self._outline.prominent.get(place, ())
            if look.size and any(span.look.size >= look.size for span in spans):
                break
            size += len(paragraph.text) - paragraph.linked
            if size >= _LEAST_TEXT or (size and (_is_prose(paragraph) or look.level)):
                return True
        return False

    def _is_above(self, heading: Heading, look: Prominence, other: Heading) -> bool:
        if other.node.tag in HEADINGS:
            return _size(look) > _SIZES[other.level]
        spans = self._outline.prominent[other.start]
        return _size(look) > max(_size(span.look) for span in spans)

    def _rank(self, styled: dict[int, Prominence]) -> None:
        """Give each styled title that states no level the one below the last larger heading."""
        counts = Counter(styled.values())
        largest = max(map(_size, counts))
        above: list[tuple[float, int]] = []  # sizes and levels
        for place, heading in sorted(self.headings.items()):
            if not heading.level:
                continue
            look = styled.get(place)
            size = _size(look) if look else _SIZES[heading.level]
            if look and not look.level:
                is_the_pages = not above and counts[look] == 1 and size == largest
                larger = [level for other, level in above if other > size or level == 1]
                heading.level = 1 if is_the_pages else min(6, max(larger, default=1) + 1)
            above = [*(each for each in above if each[1] < heading.level), (size, heading.level)]


def _size(look: Prominence) -> float:
    """Return a title's size in pixels, for ranking. One that only has a name ranks low."""
    if look.level or look.size:
        return _SIZES[look.level] or look.size
    if "sub" in look.name:
        return 1
    if re.match("(?:page|post|entry|article|main|doc|header)", look.name):
        return _SIZES[1]
    return _SIZES[2] if "section" in look.name else 2


def _is_prose(paragraph: Paragraph) -> bool:
    return paragraph.code is not None or paragraph.text.endswith((".", "!", "。"))


def _is_of_a_card(paragraph: Paragraph) -> bool:
    """Return whether a paragraph is only a picture, a link or a price."""
    text = paragraph.text
    return paragraph.linked == len(text) or (len(text) < 30 and bool(PRICE.search(text)))
