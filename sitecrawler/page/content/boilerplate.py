"""Rules that cut boilerplate: menus, footers, consent banners and the like.

A class or id alone is never enough. A restaurant's menu has few links, and a manual's section on
signing in has code. A consent banner mentions cookies and has a button to accept them, which a
recipe or a manual's page on cookies lacks.
"""

import re
from collections.abc import Iterator

from sitecrawler.page.content import names
from sitecrawler.page.content.outline import HEADINGS, Box
from sitecrawler.page.content.stats import OutlineStats

_COMMENT_FORM = re.compile(r"comment-?(?:respond|form)|(?<!\S)respond(?!\S)", re.IGNORECASE)
_UNDER_A_POST = re.compile(r"comments-area|comment-?list|wp-block-comments|disqus| comments$")
_OF_A_POST = re.compile(r"(?:entry|post|article|card|comment|blockquote|message|panel)[_-]*footer")
_COPYRIGHT = re.compile(
    r"^©|(?:©|\(c\)|copyright)\D{0,40}\d{4}|(?:copyright|\d) ?©|rights reserved", re.IGNORECASE
)
_LONGEST_NOTICE = 700
_LONGEST_LABEL = 60
_SHORTEST_ARTICLE = 1000
_MOST_FOOTERS = 3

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
_CONSENT_LABEL = re.compile(
    r"\b(?:ac+ept\w*|accett\w+|aceit\w+|agree|got it|ok|okay|yes|allow|understand|understood|reject"
    r"|decline|akzept\w+|zustimmen|einverstanden|verstanden|akkoord|принять)\b",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"close|dismiss|schließen|fermer|cerrar|×", re.IGNORECASE)
# A link that acts as a button, and leads to no page about the word.
_BUTTON_HREF = re.compile(r"#$|#!|javascript:|.*\?.*(?:accept|consent|cookie)", re.IGNORECASE)
_LONGEST_BANNER = 1000
_LONGEST_BUTTON = 30
_MOST_PARAGRAPHS = 20
_WRAPPERS = 4


def without_boilerplate(page: OutlineStats, is_main: bool, with_menus: bool) -> bytearray:
    """Flag each paragraph that may be content. With `is_main`, only <main> was read."""
    kept = bytearray(b"\1") * len(page.outline.paragraphs)
    footers = sum(bool(own & ~around & names.FOOTER) for _, own, around in page.hinted)
    cut_until = 0
    for box, own, around in page.hinted:
        if box.end <= cut_until:
            continue
        is_inside = is_main or bool(around & names.ARTICLE)
        if footers > _MOST_FOOTERS and is_inside:  # one for each post
            own &= ~names.FOOTER
        if with_menus and not own & names.BREADCRUMB and _follows_heading(page, box):
            own &= ~names.MENU
        if _is_boilerplate(page, box, own, around, is_inside):
            _cut(kept, box.start, box.end)
            cut_until = box.end
    for start, end in _unnamed_banners(page, kept):
        _cut(kept, start, end)
    if not is_main:
        _trim_edges(page, kept)
    return kept


def _follows_heading(page: OutlineStats, box: Box) -> bool:
    if page.heading:
        return box.start >= page.heading.end
    return page.sizes[box.start] > page.links[box.start]


def _is_boilerplate(page: OutlineStats, box: Box, own: int, around: int, is_inside: bool) -> bool:
    size, linked = page.size(box), page.linked(box)
    rest = page.unlinked(page.outline.boxes[0]) - (size - linked)
    is_minor = size - linked < rest
    if own & names.CONSENT and _is_named_banner(page, box, is_minor, is_inside):
        return True
    if own & names.COMMENTS:
        if _COMMENT_FORM.search(box.names) and page.controls(box) + linked:
            return True
        if rest > _SHORTEST_ARTICLE and _UNDER_A_POST.search(box.names):
            return page.sizes[box.start] - page.links[box.start] > _SHORTEST_ARTICLE
    if own & names.FOOTER and not around & (names.ARTICLE | names.COMMENTS):
        is_quoted = page.outline.boxes[box.parent].tag in ("blockquote", "figure", "li")
        # A table's total or a card's price may also be named a footer.
        is_plain = is_inside and box.tag != "footer" and not linked and size < _LONGEST_LABEL
        if not (is_quoted or is_plain or _OF_A_POST.search(box.names)):
            return (is_minor and _is_near_the_end(page, box)) or (
                not is_inside and rest > 0 and box.tag == "footer" and _is_near_the_end(page, box)
            )
    if not is_inside and own & (names.HEADER | names.SIDEBAR) and not own & names.CALLOUT:
        if own & names.HEADER and page.heading and _follows_heading(page, box):
            return False  # of a section or a post
        return is_minor or (box.tag == "aside" and rest > 0 and linked > 0)
    if not is_minor or (is_inside and 2 * size > page.sizes[-1] and size > _LONGEST_NOTICE):
        return False
    is_short = size < _LONGEST_NOTICE
    return bool(
        (own & names.NOSCRIPT and size)
        or (own & names.NOPRINT and size < _LONGEST_LABEL)
        or (own & names.MENU and linked > size / 3 and (is_short or linked > 0.8 * size))
        or (own & names.MENU and linked and is_short and not is_inside)
        or (own & names.BREADCRUMB and linked and is_short)
        or (
            own & (names.SIDEBAR | names.RELATED | names.SHARE)
            and linked > size / 2
            and size < rest
        )
        or (
            own & (names.SIGNUP | names.OVERLAY)
            and is_short
            and page.controls(box)
            and not page.has_code(box.start, box.end)
        )
    )


def _is_near_the_end(page: OutlineStats, box: Box) -> bool:
    """Return whether most of the text outside a box comes before it."""
    before = page.sizes[box.start] - page.links[box.start]
    after = page.sizes[-1] - page.links[-1] - page.sizes[box.end] + page.links[box.end]
    return before >= after or after < _LONGEST_NOTICE


def _trim_edges(page: OutlineStats, kept: bytearray) -> None:
    """Cut unmarked menus and footers: links and copyright lines around the prose."""
    boxes, paragraphs = page.outline.boxes, page.outline.paragraphs
    has_prose = page.unlinked(boxes[0]) > 200
    lead = []
    for place, paragraph in enumerate(paragraphs):
        if not kept[place]:
            continue
        is_heading = boxes[paragraph.box].tag in HEADINGS
        if not is_heading and paragraph.linked >= 0.6 * len(paragraph.text):
            lead.append(place)
        elif page.heading is None or place >= page.heading.start or len(paragraph.text) > 200:
            is_small = page.sizes[place] < max(300, page.sizes[-1] / 2)
            if is_small and page.links[place] and (is_heading or has_prose):
                for each in lead:
                    kept[each] = 0
            break
    for place in [place for place in range(len(kept))[-20:] if kept[place]][:-3:-1]:
        paragraph = paragraphs[place]
        size, tag = len(paragraph.text), boxes[paragraph.box].tag
        is_notice = size < 400 and not paragraph.code and _COPYRIGHT.search(paragraph.text)
        is_menu = tag == "div" and has_prose and paragraph.linked > 0.7 * size
        is_menu = is_menu and not _ends_a_list(page, place)
        if not (is_notice or is_menu) or tag == "h1" or 2 * size > page.sizes[-1]:
            break
        kept[place] = 0


def _ends_a_list(page: OutlineStats, place: int) -> bool:
    """Return whether several paragraphs shortly before this one are marked up as it is."""
    boxes = page.outline.boxes
    near = [boxes[each.box] for each in page.outline.paragraphs[max(0, place - 20) : place + 1]]
    looks = [[(x.tag, x.attributes.get("class")) for x in (box, boxes[box.parent])] for box in near]
    is_loose = near[-1].parent == 0 and not near[-1].attributes.get("class")
    return looks.count(looks[-1]) > 2 and not is_loose


def _cut(kept: bytearray, start: int, end: int) -> None:
    kept[start:end] = bytes(end - start)


def _is_named_banner(page: OutlineStats, box: Box, is_minor: bool, is_inside: bool) -> bool:
    """Return whether a box with a word such as "cookie" in its name is a consent banner.

    `is_inside` says that the box is within <main> or an article.
    """
    if _BANNER.search(box.names):
        return is_minor or page.size(box) < _LONGEST_BANNER or page.controls(box) > 0
    if not _is_short(page, box.start, box.end):
        return False
    text = page.text(box)
    asks = _asks_consent(page, box.start, box.end) or (not is_inside and page.controls(box))
    return bool((asks and _PRIVACY.search(text)) or (is_minor and _WE_USE_COOKIES.search(text)))


def _unnamed_banners(page: OutlineStats, kept: bytearray) -> Iterator[tuple[int, int]]:
    """Yield the range of paragraphs of each consent banner that only its text identifies."""
    boxes = page.outline.boxes
    for place, paragraph in enumerate(page.outline.paragraphs):
        if "ookie" not in paragraph.text or not kept[place]:
            continue
        box = boxes[page.owners[paragraph.box]]
        for _ in range(_WRAPPERS):
            if not _is_short(page, box.start, box.end) or _is_the_page(page, box):
                if _is_short(page, place, place + 1) and _asks_consent(page, place, place + 1):
                    yield place, place + 1
                break
            if _asks_consent(page, box.start, box.end):
                yield box.start, box.end
                break
            box = boxes[box.parent]


def _is_the_page(page: OutlineStats, box: Box) -> bool:
    has_heading = page.heading is not None and box.start <= page.heading.start < box.end
    return box.parent < 0 or (has_heading and 2 * page.size(box) > page.sizes[-1])


def _is_short(page: OutlineStats, start: int, end: int) -> bool:
    is_brief = page.sizes[end] - page.sizes[start] < _LONGEST_BANNER
    return is_brief and end - start <= _MOST_PARAGRAPHS and not page.has_code(start, end)


def _asks_consent(page: OutlineStats, start: int, end: int) -> bool:
    outline = page.outline
    labels = page.labels(start, end) + [
        outline.pieces[piece]
        for paragraph in outline.paragraphs[start:end]
        if paragraph.linked
        for piece in range(paragraph.start, paragraph.end)
        if _BUTTON_HREF.match(outline.styles[piece][1][:200])
    ]
    if any(map(_CLOSING.search, labels)):
        text = " ".join(each.text for each in outline.paragraphs[start:end])
        if _WE_USE_COOKIES.search(text):
            return True
    return any(
        len(each.strip()) < _LONGEST_BUTTON and _CONSENT_LABEL.search(each) for each in labels
    )
