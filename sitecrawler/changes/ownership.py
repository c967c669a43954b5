"""Which of a page's lines are its own, and which are the site's: its menus, banners and widgets.

A change that is missed leaves an index stale, and a false one only costs an update. So a block is
the page's own unless its markup, its label or the site's other pages say otherwise.
"""

import re
from collections.abc import Container, Sequence
from typing import Protocol

from sitecrawler.changes.layout import Block, Layout, Line
from sitecrawler.changes.regions import TEXT_TAGS, Regions
from sitecrawler.extract.content.outline import HEADINGS

_MENU_TAGS = ("nav", "menu")
_MENU_ROLES = ("navigation", "menu", "menubar", "search", "banner", "contentinfo")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
# These name the layout around the content or what a post is filed under, or are made up.
_NO_NAME = re.compile(
    r"(?<!\S)(?:(?:no|has|with|without|tag|category)[_-]\S+|\S*\d[a-zA-Z]\S*"
    r"|ad(?:vert)?[_-]+(?:price|detail|description)\S*)"  # on a site of small ads
)
_WIDGET_NAMES = frozenset(
    {"ad", "ads", "advert", "advertisement", "sponsor", "sponsored", "ticker", "clock"}
    | {"trending", "recommendations", "upsell", "upsells", "minicart", "consent", "captcha"}
    | {"breadcrumb", "breadcrumbs", "qotd"}
)
# Content has these names too, so they count only for a list of links.
_LIST_NAMES = frozenset(
    {"nav", "navbar", "navigation", "menu", "sidebar", "footer", "widget", "related", "similar"}
    | {"recommended", "popular", "random", "prev", "previous", "next", "share", "sharing"}
    | {"pagination", "pager"}
)
_FRAME_NAMES = frozenset({"masthead", "topbar", "footer", "sidebar"})
_WIDGET_LABEL = re.compile(
    r"\W*(?:trending|popular (?:now|today|posts|articles|pages|products)"
    r"|most (?:read|viewed|popular)|(?:you (?:may|might)|customers|people|others|readers)"
    r" (?:\w+ ){0,3}(?:like|bought|viewed|read)"
    r"|recommended for you|recently viewed|related (?:posts|articles|products|items|pages|stories)"
    r"|random \w+|\w+ of the (?:day|moment)|did you know|advertisement|sponsored"
    r"|ähnliche \w+|das könnte \w+ auch|meistgelesen|vous aimerez aussi|articles similaires"
    r"|también te puede|lo más leído)(?: \w+){0,2}\s*(?:[:?…]|$)",
    re.IGNORECASE,
)
_CURRENCY = r"(?:[$€£¥₹₽₩₺円元]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|PLN|kr|zł|Rs)\b\.?)"
_OFFER = re.compile(
    rf"{_CURRENCY}\s?\d|\d\s?{_CURRENCY}"
    r"|\b(?:price|preis|prix|precio|in stock|of stock|sold out|discontinued)\b|^(?:un)?available$",
    re.IGNORECASE,
)
_COPYRIGHT = re.compile(r"(?:©|\(c\)|copyright)\W*\d{4}", re.IGNORECASE)
_SHORT = 300
_FEW_LINKS = 2
_LINKS_READ = 20
_TARGETS_ASKED = 3
_MENU_SHARE = 0.7


class Witnesses(Protocol):
    """The site's other pages, as they were."""

    def links_of(self, address: str) -> Container[str] | None:
        """The links of the page at that address, or None if it was no page."""

    def beside(self, address: str) -> Sequence[Regions]:
        """The start page and a few others, but not this one."""


class Hearing:
    """What the witnesses say of the blocks of one page, in either of its versions."""

    def __init__(self, witnesses: Witnesses, address: str) -> None:
        self._witnesses = witnesses
        self._address = address
        self._places: set[int] = set()

    def is_the_sites(self, page: Regions, block: Block) -> bool:
        """The witnesses know only the old version. What takes its place is the site's too."""
        if _is_offer(page, block):
            return False
        if block.place in self._places or self._is_menu(page, block) or self._recurs(page, block):
            self._places.add(block.place)
        return block.place in self._places

    def _is_menu(self, page: Regions, block: Block) -> bool:
        """The pages that a menu leads to have that menu too."""
        if not page.is_list(block) or (page.main and page.is_most_text(block)):
            return False
        links = {link: line.block.kind for line in page.lines_in(block) for link in line.links}
        targets = [link for link in links if link != self._address][:_LINKS_READ]
        known = {link: theirs for link in targets if (theirs := self._witnesses.links_of(link))}
        if len(known) == 1:
            others = self._witnesses.beside(self._address)
            return any((links[link], link) in each.contents for link in known for each in others)
        return bool(known) and all(
            sum(link in theirs or link == target for link in known) > _MENU_SHARE * len(known)
            for target, theirs in list(known.items())[-_TARGETS_ASKED:]
        )

    def _recurs(self, page: Regions, block: Block) -> bool:
        is_apart, is_short = page.is_apart(block), page.layout.sums(block).size < _SHORT
        is_box = block.tag not in TEXT_TAGS or (block.tag == "tr" and block.parent in page.spine)
        if page.is_marked_content(block) or not (is_apart or is_box or page.is_above(block)):
            return False
        if page.is_most_prose(block) and not is_short:
            return False
        lines = page.lines_in(block)
        if page.main and (is_short or page.is_list(block)):  # a slot that every page has
            wanted = {(block.kind, "")}
        else:  # beside the content, the same label is enough: "Weather: …"
            wanted = {(each.block.kind, each.label if is_apart else each.text) for each in lines}
        others = self._witnesses.beside(self._address)
        return bool(others) and all(wanted <= other.contents for other in others)


def own_lines(
    page: Regions, other: Layout | None = None, hearing: Hearing | None = None
) -> list[Line]:
    """The witnesses are not asked about a block that the `other` version has too."""
    sites: set[Block] = set()
    label = None  # the last heading that names a widget
    for block in page.layout.blocks:
        if block.parent in sites or (label and _is_under(page, block, label)):
            sites.add(block)
        elif block.end > block.start and block not in page.spine:
            differs = other is not None and page.layout.sums(block).mark not in other.marks
            if _is_marked(page, block) or (
                differs and hearing and hearing.is_the_sites(page, block)
            ):
                sites.add(block)
                is_label = _WIDGET_LABEL.match(page.layout.lines[block.start].text)
                label = block if is_label and block.tag in HEADINGS else None
    return [line for line in page.layout.lines if line.block not in sites]


def _is_under(page: Regions, block: Block, label: Block) -> bool:
    """A widget may have no box around its heading and its list."""
    follows = block.parent is label.parent and block.start == label.end
    has_links = follows and page.layout.sums(block).links > 0
    return has_links and block not in page.spine and not page.is_most_prose(block)


def _is_marked(page: Regions, block: Block) -> bool:
    """Whether its own markup or wording shows it to be the site's."""
    is_content, first = page.is_marked_content(block), page.layout.lines[block.start].text
    is_short = page.layout.sums(block).size < _SHORT
    if block.tag in _MENU_TAGS or block.role in _MENU_ROLES:
        return not (is_content and page.is_most_text(block))  # a page may be a table of contents
    if (block.tag in ("header", "footer") or block.role == "dialog") and not is_content:
        return not page.is_in_a_core(block)
    names = _names_of(block)
    is_minor = is_short or not (page.is_most_prose(block) or page.is_most_text(block))
    if is_minor and (names & _WIDGET_NAMES or _WIDGET_LABEL.match(first)):
        return not (first.lower() == "most popular" and _is_offer(page, block))  # of the plans
    is_aside = block.tag == "aside" or block.role == "complementary"
    if page.is_list(block) and (is_aside or names & _LIST_NAMES):
        return not (page.is_most_text(block) and (is_content or page.is_in_a_core(block)))
    if is_content:
        return False
    if is_aside or (is_minor and names & _FRAME_NAMES):
        return not (page.is_in_a_core(block) or _is_offer(page, block))
    return not block.tag and is_short and bool(_COPYRIGHT.search(first))


def _is_offer(page: Regions, block: Block) -> bool:
    """A price beside links to other things is theirs."""
    has_few_links = page.layout.sums(block).links <= _FEW_LINKS
    return has_few_links and any(_OFFER.search(line.text) for line in page.lines_in(block))


def _names_of(block: Block) -> set[str]:
    names = _NO_NAME.sub("", block.names) + f" {block.tag}" * ("-" in block.tag)
    return {part.lower() for part in _NAME_PART.findall(names)} if names else set()
