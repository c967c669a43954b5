"""Which of a page's lines are its own, and which are the site's: its menus, banners and widgets.

A change that is missed leaves an index stale, and a false one only costs an update. So a block is
the page's own unless its markup, its label or the site's other pages say otherwise.
"""

import re
from collections.abc import Container, Sequence
from functools import cached_property
from typing import Protocol

from sitecrawler.changes.layout import Block, Layout, Line

_MENU_TAGS = ("nav", "menu")
_MENU_ROLES = ("navigation", "menu", "menubar", "search", "banner", "contentinfo", "dialog")
_TEXT_TAGS = ("", "p", "li", "dt", "dd", "tr", "pre", "h1", "h2", "h3", "h4", "h5", "h6")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
# These name the layout around the content, or what a post is filed under.
_NO_NAME = re.compile(r"(?<!\S)(?:no|has|with|without|tag|category)[_-]\S+")
_WIDGET_NAMES = frozenset(
    {"ad", "ads", "advert", "advertisement", "sponsor", "sponsored", "ticker", "clock"}
    | {"trending", "recommendations", "upsell", "upsells", "minicart", "consent", "captcha"}
    | {"breadcrumb", "breadcrumbs", "pagination", "pager", "qotd"}
)
# Content has these names too, so they count only for a list of links.
_LIST_NAMES = frozenset(
    {"nav", "navbar", "navigation", "menu", "sidebar", "footer", "widget", "related", "similar"}
    | {"recommended", "popular", "random", "prev", "previous", "next", "share", "sharing"}
)
_FRAME_NAMES = frozenset({"header", "masthead", "topbar", "footer", "sidebar", "widget", "banner"})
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
_CURRENCY = r"(?:[$€£¥₹₽₩₺円元]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|PLN|kr|zł)\b)"
_OFFER = re.compile(
    rf"{_CURRENCY}\s?\d|\d\s?{_CURRENCY}"
    r"|\b(?:price|preis|prix|precio|in stock|of stock|sold out)\b",
    re.IGNORECASE,
)
_COPYRIGHT = re.compile(r"(?:©|\(c\)|copyright)\W*\d{4}", re.IGNORECASE)
_SHORT = 300
_FEW_LINKS = 2
_TARGETS_ASKED = 3
_LINES_READ = 200


class Witnesses(Protocol):
    """The site's other pages, as they were."""

    def links_of(self, address: str) -> Container[str] | None:
        """None if it was no page."""

    def beside(self, address: str) -> Sequence["Ownership"]:
        """The start page and a few others, but not this one."""


class Ownership:
    def __init__(self, layout: Layout, address: str) -> None:
        self.layout = layout
        self._address = address
        blocks = layout.blocks
        mains = [each for each in blocks if each.tag == "main" or each.role == "main"]
        main = max(mains, key=lambda each: layout.sums(each).size, default=None)
        self._main = main if main and main.end > main.start else None
        self._heading = self._find_heading()
        self._spine = {*_around(self._heading), *_around(self._main)}
        self._prose = self._prose_in(self._main or blocks[0]) if blocks else 0

    def own_lines(
        self, other: Layout | None, witnesses: Witnesses | None, places: set[int]
    ) -> list[Line]:
        """A block that the other version has too needs no witness. `places` collects those of the
        blocks that witnesses gave to the site, and what stands there in the other is the site's.
        """
        sites: set[Block] = set()
        for block in self.layout.blocks:
            if block.parent in sites:
                sites.add(block)
            elif block.end > block.start and block not in self._spine and block.tag != "body":
                if self._is_marked(block):
                    sites.add(block)
                elif witnesses and other and self.layout.sums(block).mark not in other.marks:
                    if self._is_offer(block):
                        continue
                    if block.place in places or self._recurs(block, witnesses):
                        places.add(block.place)
                        sites.add(block)
        return [line for line in self.layout.lines if line.block not in sites]

    @cached_property
    def texts(self) -> set[tuple[int, str]]:
        """Each line and its label, by the kind of block that it stands in."""
        lines = self.layout.lines
        return {(line.block.kind, text) for line in lines for text in (line.text, _label(line))}

    def _find_heading(self) -> Block | None:
        """A site's name may be an h1 too: the first, a link, or outside the main part."""
        headings = [each for each in self.layout.blocks if each.tag == "h1"][:20]
        headings = [each for each in headings if self.layout.sums(each).size]
        return max(
            headings,
            key=lambda each: (
                _is_inside(each, self._main),
                not self.layout.sums(each).links,
                all(outer.tag != "header" for outer in _around(each)),
            ),
            default=None,
        )

    def _is_marked(self, block: Block) -> bool:
        """Whether its own markup or wording shows it to be the site's."""
        sums, first = self.layout.sums(block), self.layout.lines[block.start]
        is_within = _is_inside(block, self._main) or _is_inside(block, self._article)
        is_bulk = 2 * self._prose_in(block) > self._prose
        if block.tag in _MENU_TAGS or block.role in _MENU_ROLES:
            # A table of contents may be all that a page has.
            return not (self._main and is_within and 2 * sums.size > self._size(self._main))
        if block.tag in ("header", "footer") and not is_within:
            return not _is_inside(block, self._core) or self._core is self.layout.blocks[0]
        names = _names_of(block)
        if (sums.size < _SHORT or not is_bulk) and (
            names & _WIDGET_NAMES or _WIDGET_LABEL.match(first.text)
        ):
            return True
        is_aside = block.tag == "aside" or block.role == "complementary"
        if self._is_list(block) and (is_aside or names & _LIST_NAMES):
            return 2 * sums.size < self._size(self._main) if is_within and self._main else True
        if is_within or self._is_offer(block):
            return False
        if is_aside or (names & _FRAME_NAMES and (sums.size < _SHORT or not is_bulk)):
            return not _is_inside(block, self._core) or self._core is self.layout.blocks[0]
        return block.tag == "" and sums.size < _SHORT and bool(_COPYRIGHT.search(first.text))

    def _recurs(self, block: Block, witnesses: Witnesses) -> bool:
        if self._is_list(block) and self._is_menu(block, witnesses):
            return True
        if _is_inside(block, self._main) or _is_inside(block, self._article):
            return False
        is_apart = bool(self._main) or not _is_inside(block, self._core)
        is_above = self._heading is not None and block.end <= self._heading.start
        is_box = block.tag not in _TEXT_TAGS or (block.tag == "tr" and block.parent in self._spine)
        if not (is_apart or is_above or is_box):
            return False
        others, lines = witnesses.beside(self._address), self._lines_in(block)
        if not others or 2 * self._prose_in(block) > max(self._prose, 2 * _SHORT):
            return False
        if is_apart and self._main:  # where the site has a slot on every page
            return all(block.kind in other.kinds for other in others) and (
                self.layout.sums(block).size < _SHORT or self._is_list(block)
            )
        # Beside the content, the same label is enough: "Trending: …".
        wanted = {(each.block.kind, _label(each) if is_apart else each.text) for each in lines}
        return all(wanted <= other.texts for other in others)

    @cached_property
    def kinds(self) -> set[int]:
        return {block.kind for block in self.layout.blocks}

    def _is_menu(self, block: Block, witnesses: Witnesses) -> bool:
        """The pages that a menu leads to have that menu too."""
        links = [link for line in self._lines_in(block) for link in line.links]
        targets = [link for link in dict.fromkeys(links) if link != self._address][:20]
        known = [(link, theirs) for link in targets if (theirs := witnesses.links_of(link))]
        # A page's own list may repeat the menu, so in the main part nothing but a menu is one.
        if not known or (_is_inside(block, self._main) and self._is_bulk_of_main(block)):
            return False
        shown = [link for link, _ in known]
        shares = [
            sum(link in theirs or link == target for link in shown) / len(shown)
            for target, theirs in known[-_TARGETS_ASKED:]
        ]
        if len(shown) == 1:
            return any(other.has_link(block, *shown) for other in witnesses.beside(self._address))
        return min(shares) > 0.7

    def has_link(self, like: Block, link: str) -> bool:
        first = (each for each in self.layout.blocks if each.kind == like.kind)
        return any(link in line.links for each in first for line in self._lines_in(each))

    def _is_bulk_of_main(self, block: Block) -> bool:
        return self._main is not None and 2 * self._size(block) > self._size(self._main)

    def _is_list(self, block: Block) -> bool:
        sums = self.layout.sums(block)
        return sums.links > 0 and 2 * sums.linked >= sums.size

    def _is_offer(self, block: Block) -> bool:
        """A price beside links to other things is theirs."""
        return self.layout.sums(block).links <= _FEW_LINKS and any(
            _OFFER.search(line.text) for line in self._lines_in(block)
        )

    @cached_property
    def _article(self) -> Block | None:
        return next((each for each in _around(self._heading) if each.tag == "article"), None)

    @cached_property
    def _core(self) -> Block:
        """The smallest block that has the heading and most of the prose."""
        cores = (each for each in _around(self._heading) if each.tag not in _TEXT_TAGS)
        return next(
            (each for each in cores if 2 * self._prose_in(each) > self._prose),
            self.layout.blocks[0],
        )

    def _lines_in(self, block: Block) -> list[Line]:
        return self.layout.lines[block.start : min(block.end, block.start + _LINES_READ)]

    def _size(self, block: Block) -> int:
        return self.layout.sums(block).size

    def _prose_in(self, block: Block) -> int:
        sums = self.layout.sums(block)
        return sums.size - sums.linked


def _around(block: Block | None) -> list[Block]:
    """Itself and those that enclose it, from the inside out."""
    found = []
    while block is not None and block.parent is not None:
        found.append(block)
        block = block.parent
    return found


def _is_inside(block: Block, outer: Block | None) -> bool:
    return outer is not None and outer.start <= block.start and block.end <= outer.end


def _names_of(block: Block) -> set[str]:
    names = _NO_NAME.sub("", block.names) + f" {block.tag}" * ("-" in block.tag)
    return {part.lower() for part in _NAME_PART.findall(names)} if names else set()


def _label(line: Line) -> str:
    return line.text.partition(":")[0]
