"""Knows a consent banner by its name, or because it speaks of cookies and asks for assent.

A recipe for cookies and a manual's page on them have no button to accept them.
"""

import re
from collections.abc import Iterator

from sitecrawler.page.content.outline import Box
from sitecrawler.page.content.survey import Survey

_BANNER = re.compile(
    r"(?:cookies?|consent|gdpr)[_-]*(?:banner|notice|consent|bar|popup|law|dialog|modal|overlay)"
    r"|onetrust|cookiebot|didomi|cmplz|iubenda|usercentrics|\b(?:cky-|truste\b|cc-(?:window|banner))",
    re.IGNORECASE,
)
_PRIVACY = re.compile(r"cookie|privacy|tracking|datenschutz|confidentialit|privacidad|куки", re.I)
_WE_USE_COOKIES = re.compile(
    r"\b(?:we|site|website|wir|webseite|nous|sitio|sito|wij)\b[^.]{0,40}"
    r"\b(?:uses?|verwende[nt]|nutz(?:en|t)|utilis\w+|utiliz\w+|gebruik\w+)\b"
    r"(?:(?! (?:in|for|on) )[^.]){0,30}cookie"
    r"|(?:utilizamos|usamos|utilizziamo)[^.]{0,30}cookie",
    re.IGNORECASE,
)
_ASSENT = re.compile(
    r"\b(?:ac+ept\w*|accett\w+|aceit\w+|agree|got it|ok|okay|yes|allow|understand|understood|reject"
    r"|decline|akzept\w+|zustimmen|einverstanden|verstanden|akkoord|принять)\b",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"close|dismiss|schließen|fermer|cerrar|×", re.IGNORECASE)
# A link that acts as a button, and leads to no page about the word.
_ANSWERING = re.compile(r"#$|#!|javascript:|.*\?.*(?:accept|consent|cookie)", re.IGNORECASE)
_LONGEST_NOTICE = 1000
_LONGEST_ANSWER = 30
_MOST_PARAGRAPHS = 20
_WRAPPERS = 4


def is_named_banner(page: Survey, box: Box, is_minor: bool, is_inside: bool) -> bool:
    """For a box with a word such as "cookie" in its name. `is_inside` <main> or an article."""
    if _BANNER.search(box.names):
        return is_minor or page.size(box) < _LONGEST_NOTICE or page.controls(box) > 0
    if not _is_short(page, box.start, box.end):
        return False
    text = page.text(box)
    asks = _asks(page, box.start, box.end) or (not is_inside and page.controls(box))
    return bool((asks and _PRIVACY.search(text)) or (is_minor and _WE_USE_COOKIES.search(text)))


def unnamed_banners(page: Survey, kept: bytearray) -> Iterator[tuple[int, int]]:
    """The range of paragraphs of each banner that only its words give away."""
    boxes = page.outline.boxes
    for place, paragraph in enumerate(page.outline.paragraphs):
        if "ookie" not in paragraph.text or not kept[place]:
            continue
        box = boxes[page.owners[paragraph.box]]
        for _ in range(_WRAPPERS):
            if not _is_short(page, box.start, box.end) or _is_the_page(page, box):
                if _is_short(page, place, place + 1) and _asks(page, place, place + 1):
                    yield place, place + 1
                break
            if _asks(page, box.start, box.end):
                yield box.start, box.end
                break
            box = boxes[box.parent]


def _is_the_page(page: Survey, box: Box) -> bool:
    has_heading = page.heading is not None and box.start <= page.heading.start < box.end
    return box.parent < 0 or (has_heading and 2 * page.size(box) > page.sizes[-1])


def _is_short(page: Survey, start: int, end: int) -> bool:
    is_brief = page.sizes[end] - page.sizes[start] < _LONGEST_NOTICE
    return is_brief and end - start <= _MOST_PARAGRAPHS and not page.has_code(start, end)


def _asks(page: Survey, start: int, end: int) -> bool:
    outline = page.outline
    answers = page.labels(start, end) + [
        outline.pieces[piece]
        for paragraph in outline.paragraphs[start:end]
        if paragraph.linked
        for piece in range(paragraph.start, paragraph.end)
        if _ANSWERING.match(outline.styles[piece][1][:200])
    ]
    if any(map(_CLOSING.search, answers)):
        text = " ".join(each.text for each in outline.paragraphs[start:end])
        if _WE_USE_COOKIES.search(text):
            return True
    return any(len(each.strip()) < _LONGEST_ANSWER and _ASSENT.search(each) for each in answers)
