"""Decides which paragraphs a reader sees as headings, whatever their tags, and at which levels.

An <h1> to <h6> is one, unless it only names a box such as a note. So is other text that stands out
as a title.
"""

from collections import Counter

from sitecrawler.page.content.insets import boxes_begun_by, is_like_a_note
from sitecrawler.page.content.outline import HEADINGS, Box, Heading, Outline, Prominence
from sitecrawler.page.content.tables import Table
from sitecrawler.page.content.titles import SIZES, Titles, size_of
from sitecrawler.page.nodes import squeeze

_LONGEST_HEADING = 300
_MOST_LINES = 4
_LONGEST_NOTE = 80  # paragraphs


def headings_in(outline: Outline, tables: dict[int, Table]) -> dict[int, Heading]:
    """Return the headings and the titles of boxes, by their first paragraph.

    `tables` are the outline's data tables.
    """
    headings: dict[int, Heading] = {}
    end = 0
    for box in [box for box in outline.boxes if box.tag in HEADINGS]:
        if box.start >= end and (heading := _tagged(outline, box)):
            headings[box.start], end = heading, heading.end
    for heading in headings.values():
        if heading.level > 1 and _names_a_note(outline, heading, headings):
            heading.level = 0
    if not outline.prominent:
        return headings
    titles = Titles(outline, tables, headings)
    styled: dict[int, Prominence] = {}
    # The last comes first, since a title introduces only the text up to the next one.
    for heading, look in reversed(list(titles.candidates())):
        if _names_a_note(outline, heading, headings):
            headings[heading.start] = heading
        elif titles.is_one(heading, look):
            heading.level = look.level or 2
            headings[heading.start], styled[heading.start] = heading, look
    if styled:
        _rank(headings, styled)
    return headings


def _tagged(outline: Outline, box: Box) -> Heading | None:
    """Return a box as a heading. One that was left open is only its first text."""
    own = outline.paragraphs[box.start : min(box.end, box.start + _MOST_LINES)]
    if len(own) > 1 and _was_left_open(outline, box):
        own = own[:1] if own[0].text else own[:2]
    if box.node is None or any(each.code is not None for each in own):
        return None
    text = squeeze(" ".join([each.text for each in own])) or outline.alt_of(own[0])
    return Heading(box.node, int(box.tag[1]), text, box.start, box.start + len(own))


def _was_left_open(outline: Outline, box: Box) -> bool:
    if box.end - box.start > _MOST_LINES:
        return True
    own = outline.paragraphs[box.start : box.end]
    holders = [outline.boxes[each.box] for each in own[1:]]
    has_text = any(each is not box and each.tag not in ("div", "span") for each in holders)
    return has_text or sum(len(each.text) for each in own) > _LONGEST_HEADING


def _names_a_note(outline: Outline, heading: Heading, headings: dict[int, Heading]) -> bool:
    """Return whether a heading begins a box such as a note, and is the only one in it."""
    for box in boxes_begun_by(outline, heading):
        if box.end - box.start > _LONGEST_NOTE:
            break
        if not headings.keys().isdisjoint(range(heading.end, box.end)):
            break
        if is_like_a_note(outline, box):
            return True
    return False


def _rank(headings: dict[int, Heading], styled: dict[int, Prominence]) -> None:
    """Give each styled title that states no level the one below the last larger heading."""
    counts = Counter(styled.values())
    largest = max(map(size_of, counts))
    above: list[tuple[float, int]] = []  # sizes and levels
    for place, heading in sorted(headings.items()):
        if not heading.level:
            continue
        look = styled.get(place)
        size = size_of(look) if look else SIZES[heading.level]
        if look and not look.level:
            is_the_pages = not above and counts[look] == 1 and size == largest
            larger = [level for other, level in above if other > size or level == 1]
            heading.level = 1 if is_the_pages else min(6, max(larger, default=1) + 1)
        above = [*(each for each in above if each[1] < heading.level), (size, heading.level)]
