"""Recognizes the boxes whose titles begin no section: notes, captioned things and cards."""

import re
from collections.abc import Iterator
from functools import lru_cache

from sitecrawler.page.content.names import HINTS, LONGEST_NAME, PRICE, hints_in
from sitecrawler.page.content.outline import Box, Heading, Outline, Paragraph

_NOTE_ROLES = ("note", "alert", "doc-tip", "doc-notice")
_NOTE = re.compile(
    r"admonition|callout|(?<!\S)(?:example(?:block)?|figure|table|custom-block|infobox)(?!\S)"
    r"|(?<!\S)(?:(?:[a-z]{1,3}|box|block|panel|docs?|markdown|govuk)[_-]+)?"
    r"(?:note|tip|hint|warning|caution|important|danger|attention|alert|notice|notification|seealso)"
    r"(?:[_-]*(?:box|block|card|banner|panel|wrapper|container))?(?!\S)",
    re.IGNORECASE,
)
# These are like a note only beside or within a text. Elsewhere they lay the page out.
_ASIDE = re.compile(r"(?<![a-z])(?:aside|sidebar|sidenote)(?![a-z])")
_FRAMED = re.compile(r"(?<![a-z])(?:box|panel|info|topic|border|background)(?![a-z])")
_OF_A_TEXT = frozenset({"p", "ul", "ol", "dl", "table"})
_LARGEST_CARD = 400
_MOST_ON_A_CARD = 8  # paragraphs
_LONGEST_PRICE = 30


def boxes_begun_by(outline: Outline, heading: Heading) -> Iterator[Box]:
    """Yield the boxes that hold more than a heading, and have at most an icon before it."""
    for box in outline.boxes_around(heading.start):
        before = heading.start - box.start
        if before > 1 or (before and len(outline.paragraphs[box.start].text) > 2):
            return
        if box.end > heading.end:
            yield box


def is_like_a_note(outline: Outline, box: Box) -> bool:
    attributes = box.attributes
    if box.tag == "article" or box.end - box.start == len(outline.paragraphs):
        return False
    classes, style = attributes.get("class") or "", attributes.get("style") or ""
    is_note, is_aside, is_framed = _kinds(box.tag, classes[:LONGEST_NAME], style[:LONGEST_NAME])
    if is_note or attributes.get("role") in _NOTE_ROLES:
        return True
    if is_aside:
        return any(_is_text_beside(outline, box, place) for place in (box.start - 1, box.end))
    return is_framed and is_within_a_text(outline, box)


def is_within_a_text(outline: Outline, box: Box) -> bool:
    return all(_is_text_beside(outline, box, place) for place in (box.start - 1, box.end))


def is_on_a_card(outline: Outline, heading: Heading) -> bool:
    """Return whether a title is in a small box that is named a card, or is one of a listing."""
    for box in outline.boxes_around(heading.start):
        if box.end - box.start > _MOST_ON_A_CARD:
            break
        own = outline.paragraphs[box.start : box.end]
        if sum(len(each.text) for each in own) > _LARGEST_CARD:
            break
        if hints_in(box.names[:LONGEST_NAME]) & HINTS["card"]:
            return True
        if any(map(_is_of_a_card, own)) and _has_a_twin(outline, box):
            return True
    return False


@lru_cache(maxsize=1024)
def _kinds(tag: str, classes: str, style: str) -> tuple[bool, bool, bool]:
    """Return whether a box is named as a note, as an aside, and as having a frame."""
    is_framed = bool(_FRAMED.search(f"{classes} {style}"))
    return bool(_NOTE.search(classes)), bool(_ASIDE.search(f"{tag} {classes}")), is_framed


def _sibling_at(outline: Outline, box: Box, place: int) -> Box | None:
    """Return the child of a box's parent that holds a paragraph, if one does."""
    around = outline.boxes_around(place) if 0 <= place < len(outline.paragraphs) else ()
    return next((other for other in around if other.parent == box.parent), None)


def _is_text_beside(outline: Outline, box: Box, place: int) -> bool:
    if (other := _sibling_at(outline, box, place)) is None:
        return False
    is_alone = other.end - other.start == 1
    return other.tag in _OF_A_TEXT or (is_alone and outline.paragraphs[place].is_prose)


def _has_a_twin(outline: Outline, box: Box) -> bool:
    beside = filter(None, (_sibling_at(outline, box, place) for place in (box.start - 1, box.end)))
    own = box.tag, box.attributes.get("class")
    return any((other.tag, other.attributes.get("class")) == own for other in beside)


def _is_of_a_card(paragraph: Paragraph) -> bool:
    """Return whether a paragraph is only a picture, a link or a price."""
    text = paragraph.text
    return paragraph.linked == len(text) or (
        len(text) < _LONGEST_PRICE and bool(PRICE.search(text))
    )
