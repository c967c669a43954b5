"""Cuts from one page the paragraphs that are its site's boilerplate.

Only the page's edges are cut. What stands between its own paragraphs stays, and so do the labels of
its own text and the cells of its own tables.
"""

from bisect import bisect_left
from collections.abc import Set
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

from sitecrawler.page.content.choosing import Choice
from sitecrawler.page.content.outline import BOLD, HEADINGS, Box
from sitecrawler.page.content.samples import LONGEST_LABEL, MOST_OF_THE_PROSE, span_of_prose
from sitecrawler.page.content.tables import data_tables
from sitecrawler.page.content.template import KeyedPage

_PICTURE = 100  # a picture weighs as much as this many characters
_PAGER = 2  # links, to the next and the previous page
_MOST_NAMES = 10  # of pages, that a menu shows without a link
_WHOLES = frozenset({"table", "ul", "ol", "dl", "figure", "details", "blockquote"})
_LABELS = HEADINGS | {"dt", "th", "summary", "legend", "caption"}


class _Amounts(NamedTuple):
    """How much of each sort a range of paragraphs has. Text is counted in characters."""

    repeated: int = 0
    repeated_links: int = 0  # their number
    links: int = 0  # the page's own, to other pages
    entries: int = 0  # their number
    own: int = 0  # any other text of its own
    prose: int = 0


class Cut:
    """The removal of a site's boilerplate from a page."""

    def __init__(self, page: KeyedPage, boilerplate: Set[int]) -> None:
        self._page, self._paragraphs = page, page.outline.paragraphs
        self._repeated = set(page.matching(boilerplate))
        title = page.title([place for place in page.places if place not in self._repeated])
        if title is None and page.first_title is not None:
            self._repeated.discard(title := page.first_title)  # it is the only one that it has
        self._own = [place for place in page.places if place not in self._repeated]
        unlinked = (place for place in self._own if not page.is_link(self._paragraphs[place]))
        self._title = next(chain(unlinked, self._own), 0) if title is None else title
        amounts = list(map(self._amounts_of, range(len(self._paragraphs))))
        self._own_texts = [place for place, each in enumerate(amounts) if each.own]
        self._totals = [[0, *accumulate(column)] for column in zip(*amounts, strict=True)]
        # The body is the least box that has the title and most of the page's own prose.
        enough = MOST_OF_THE_PROSE * self._in(page.outline.boxes[0]).prose
        around = list(page.ancestors(self._paragraphs[self._title]))
        bodies = (box for box in around if 0 < enough <= self._in(box).prose)
        self._body = body = next(bodies, around[-1])
        sizes = [
            x.own * bool(x.prose and body.start <= at < body.end) for at, x in enumerate(amounts)
        ]
        self._prose = span_of_prose(sizes)

    def choice(self) -> Choice:
        choice, boxes = self._page.choice, self._page.outline.boxes
        kept = choice.kept[:]
        # A page whose title alone is its own would be left with nothing.
        has_more = bool(self._prose) or any(place != self._title for place in self._own)
        end = len(kept) if has_more else self._title
        wholes = bytearray(len(kept))
        done = 0
        for box in boxes:
            if box.start < done or box.end > end or box.start <= self._title < box.end:
                continue
            if self._is_navigation(box):
                kept[box.start : (done := box.end)] = bytes(box.end - box.start)
            elif self._is_kept_whole(box):
                wholes[box.start : (done := box.end)] = b"\1" * (box.end - box.start)
        following: int | None = None
        for place in reversed(self._page.places):
            is_edge = place < end and not (wholes[place] or place in self._prose)
            if is_edge and place in self._repeated and not self._belongs(place, following):
                kept[place] = 0
            following = place if kept[place] else None
        return choice.keeping(kept)

    def _amounts_of(self, place: int) -> _Amounts:
        page, paragraph = self._page, self._paragraphs[place]
        size = len(paragraph.text) or _PICTURE
        if not page.choice.kept[place]:  # a link that the rules have cut is the site's too
            return _Amounts(repeated_links=bool(paragraph.linked))
        if place in self._repeated:
            return _Amounts(size, bool(paragraph.linked) or page.is_link(paragraph))
        if page.is_link(paragraph):
            return _Amounts(links=size, entries=1) if page.leads_away(paragraph) else _Amounts()
        unlinked = 0 if page.level(paragraph) else len(paragraph.text) - paragraph.linked
        return _Amounts(own=size, prose=max(0, unlinked - LONGEST_LABEL))

    def _in(self, box: Box) -> _Amounts:
        return _Amounts(*[each[box.end] - each[box.start] for each in self._totals])

    def _is_in_body(self, place: int) -> bool:
        return self._title < place < self._body.end

    def _is_navigation(self, box: Box) -> bool:
        """Return whether a box is a menu of the site, though some of its entries are the page's."""
        is_before = box.end <= self._title
        if not (is_before or box.start >= max(self._prose.stop, self._title)):
            return False
        amounts = self._in(box)
        if not amounts.repeated_links:
            return False
        # The page may be a list of links, which ends in a link such as "Next".
        least = max(self._in(self._body).own, amounts.repeated)
        if not is_before and amounts.entries > _PAGER and amounts.links > least:
            return False
        if self._is_in_body(box.start) and 2 * amounts.entries > amounts.repeated_links:
            return False
        texts = self._own_texts
        within = range(bisect_left(texts, box.start), bisect_left(texts, box.end))
        return len(within) <= _MOST_NAMES and all(self._names_a_page(texts[at]) for at in within)

    def _is_kept_whole(self, box: Box) -> bool:
        """Return whether a box is a table or a list of the page's own, which may have no gap."""
        # Above the title, a table that is not one of data lays out the site's header.
        if box.tag not in _WHOLES or (box.start < self._title and box not in self._data_tables):
            return False
        first = bisect_left(self._own, box.start)
        has_own = first < len(self._own) and self._own[first] < box.end
        return has_own and (self._is_in_body(box.start) or self._in(box).own > 0)

    @cached_property
    def _data_tables(self) -> set[Box]:
        tables = data_tables(self._page.outline).values()
        return {table.box for table in tables if "th" in table.holds}

    def _names_a_page(self, place: int) -> bool:
        """Return whether a paragraph only names this page or a linked one, as a breadcrumb does."""
        page, paragraph = self._page, self._paragraphs[place]
        title = self._paragraphs[self._title].text
        if title and paragraph.text.endswith(title):
            return len(paragraph.text) - len(title) <= 2 * paragraph.linked
        return bool(paragraph.text) and paragraph.text in page.titles_of_links

    def _belongs(self, place: int, following: int | None) -> bool:
        """Return whether repeated text is code, or the label of the kept paragraph after it."""
        page, paragraph = self._page, self._paragraphs[place]
        if place < self._title or page.is_link(paragraph):
            return False
        if paragraph.code is not None:
            return True
        if following is None:
            return False
        is_short = len(paragraph.text) <= LONGEST_LABEL
        return (
            page.outline.boxes[paragraph.box].tag in _LABELS
            or paragraph.text.endswith((":", "："))
            or (is_short and any(flags & BOLD for flags, _ in page.styles(paragraph)))
            or (is_short and len(self._paragraphs[following].text) <= LONGEST_LABEL)
        )
