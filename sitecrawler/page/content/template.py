"""Cuts from one page the text that its site repeats, and describes the page for `learning.py`.

A paragraph's key is a hash of its text and of the tags around it. Given the keys of the site's
boilerplate, only the page's edges are cut: what stands between its own paragraphs stays, and so do
the labels of its own text and the cells of its own tables.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cached_property
from itertools import accumulate, compress
from operator import attrgetter
from typing import NamedTuple

from xxhash import xxh32_intdigest

from sitecrawler.page.content import learning
from sitecrawler.page.content.choosing import Choice
from sitecrawler.page.content.learning import LONGEST_LABEL, Mark, Sample
from sitecrawler.page.content.outline import BOLD, HEADINGS, LINK, Box, Paragraph
from sitecrawler.page.content.tables import data_tables
from sitecrawler.page.nodes import squeeze
from sitecrawler.page.tree import PageTree

_EDGE = 500  # paragraphs at each end of a page that have keys
_PICTURE = 100  # a picture weighs as much as this many characters
_PAGER = 2  # links, to the next and the previous page
_MOST_OF_THE_PROSE = 2 / 3
_WHOLES = frozenset({"table", "ul", "ol", "dl", "figure", "details", "blockquote"})
_LABELS = HEADINGS | {"dt", "th", "summary", "legend", "caption"}


class KeyedPage:
    """A page's chosen paragraphs, each with its key."""

    def __init__(self, choice: Choice, tree: PageTree) -> None:
        self.choice, self.outline, self._tree = choice, choice.outline, tree
        self.places = list(compress(range(len(choice.kept)), choice.kept))

    @cached_property
    def keys(self) -> dict[int, int]:
        """The keys, by paragraph."""
        return self._keys_of(self.places)

    @cached_property
    def template(self) -> str:
        """A name that pages share if they have one language, and their title in one place."""
        title, root = self._first_title, self._tree.written().root
        around = [] if title is None else list(self.ancestors(self.outline.paragraphs[title]))
        language = root.attrs.get("lang") if root else ""
        return f"{_hash(f'{language} {[*map(_name_of, around[:-1])]}'):x}"

    @cached_property
    def _first_title(self) -> int | None:
        return self.title(self.places)

    def sample(self) -> Sample:
        """Describe the page, with what the rules have cut, which they may miss on another page."""
        paragraphs, places = self.outline.paragraphs, self._paths(_name_of)
        marks = [
            Mark(key, places[paragraphs[at].box], len(paragraphs[at].text), self._role_at(at))
            for at, key in sorted((self._keys_of(range(len(paragraphs))) | self.keys).items())
        ]
        headings = [each.key for each in marks if each.role == learning.HEADING]
        return Sample(_hash(f"{self.document_title} {headings}"), marks)

    def _keys_of(self, places: Sequence[int]) -> dict[int, int]:
        paths, paragraphs = self._paths(attrgetter("tag")), self.outline.paragraphs
        return {
            place: _hash(self._text(each := paragraphs[place]), paths[each.box])
            for place in (*places[:_EDGE], *places[_EDGE:][-_EDGE:])
        }

    def _role_at(self, place: int) -> int:
        paragraph = self.outline.paragraphs[place]
        if place < (self._first_title or 0):
            return learning.ABOVE
        if not self.choice.kept[place] or self.is_link(paragraph):
            return learning.LINK
        return learning.HEADING if self.level(paragraph) else learning.TEXT

    def _paths(self, name_of: Callable[[Box], str]) -> list[int]:
        """Return a hash for each box, of its name and of those of the boxes around it."""
        paths = [0]
        for box in self.outline.boxes[1:]:
            paths.append(_hash(name_of(box), paths[box.parent]))
        return paths

    def title(self, places: list[int]) -> int | None:
        """Return the paragraph that is the page's title, which is no link to another page.

        It is an h1, or else what <title> repeats, or else the first of the highest headings.
        """
        paragraphs, stated = self.outline.paragraphs, self.document_title
        ranked = []
        for place in places[:_EDGE]:
            paragraph = paragraphs[place]
            level, is_stated = self.level(paragraph), paragraph.text in stated
            is_menu = paragraph.linked and self.is_link(paragraph) and self.leads_away(paragraph)
            if (level or is_stated) and len(paragraph.text) > (0 if level else 2) and not is_menu:
                ranked.append((level != 1, not is_stated, not level, level, place))
        return min(ranked)[-1] if ranked else None

    def level(self, paragraph: Paragraph) -> int:
        tag = self.outline.boxes[paragraph.box].tag
        return int(tag[1]) if tag in HEADINGS else 0

    def ancestors(self, paragraph: Paragraph) -> Iterator[Box]:
        place = paragraph.box
        while place >= 0:
            yield (box := self.outline.boxes[place])
            place = box.parent

    def is_link(self, paragraph: Paragraph) -> bool:
        if not paragraph.text:
            return any(flags & LINK for flags, _ in self.styles(paragraph))
        return 2 * paragraph.linked > len(paragraph.text)

    def leads_away(self, paragraph: Paragraph) -> bool:
        return any(href and href[0] != "#" for _, href in self.styles(paragraph))

    def styles(self, paragraph: Paragraph) -> list[tuple[int, str]]:
        return self.outline.styles[paragraph.start : paragraph.end]

    @cached_property
    def document_title(self) -> str:
        node = self._tree.written().css_first("title")
        return squeeze(node.text() if node else "")

    @cached_property
    def titles_of_links(self) -> set[str]:
        nodes = self._tree.written().css("a[title],link[title]")
        return {squeeze(node.attrs["title"]) for node in nodes}

    def _text(self, paragraph: Paragraph) -> str:
        """Return a paragraph's text or, if it has none, the file names of its pictures."""
        if paragraph.text:
            return paragraph.text
        nodes = filter(None, map(self.outline.pictures.get, range(paragraph.start, paragraph.end)))
        values = (value or "" for node in nodes for value in node.attributes.values())
        return " ".join(value[-200:].rpartition("/")[2] for value in values)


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
        self._repeated = {place for place, key in page.keys.items() if key in boilerplate}
        self._own = [place for place in page.places if place not in self._repeated]
        title = page.title(self._own)
        unlinked = (place for place in self._own if not page.is_link(self._paragraphs[place]))
        self._title = next(unlinked, 0) if title is None else title
        amounts = map(self._amounts_of, range(len(self._paragraphs)))
        self._totals = [[0, *accumulate(column)] for column in zip(*amounts, strict=True)]
        # The body is the least box that has the title and most of the page's own prose.
        enough = _MOST_OF_THE_PROSE * self._in(page.outline.boxes[0]).prose
        around = list(page.ancestors(self._paragraphs[self._title]))
        bodies = (box for box in around if 0 < enough <= self._in(box).prose)
        self._body = body = next(bodies, around[-1])
        prose = [place for place in self._prose_places() if body.start <= place < body.end]
        self._start, self._end = (prose[0], prose[-1] + 1) if prose else (self._title,) * 2

    def choice(self) -> Choice:
        choice, boxes = self._page.choice, self._page.outline.boxes
        kept = choice.kept[:]
        # A page whose title alone is its own would be left with nothing.
        has_more = any(place != self._title for place in self._own)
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
            is_edge = place < end and not (wholes[place] or self._start <= place < self._end)
            if is_edge and place in self._repeated and not self._belongs(place, following):
                kept[place] = 0
            following = place if kept[place] else None
        return choice.keeping(kept)

    def _prose_places(self) -> Iterator[int]:
        for place in self._own:
            paragraph = self._paragraphs[place]
            if len(paragraph.text) - paragraph.linked > LONGEST_LABEL and not self._page.level(
                paragraph
            ):
                yield place

    def _amounts_of(self, place: int) -> _Amounts:
        page, paragraph = self._page, self._paragraphs[place]
        size = len(paragraph.text) or _PICTURE
        if not page.choice.kept[place]:  # a link that the rules have cut is the site's too
            return _Amounts(repeated_links=bool(paragraph.linked))
        if place in self._repeated:
            return _Amounts(size, bool(paragraph.linked) or page.is_link(paragraph))
        if page.is_link(paragraph):
            return _Amounts(links=size, entries=1) if page.leads_away(paragraph) else _Amounts()
        return _Amounts(
            own=size, prose=max(0, len(paragraph.text) - paragraph.linked - LONGEST_LABEL)
        )

    def _in(self, box: Box) -> _Amounts:
        return _Amounts(*[each[box.end] - each[box.start] for each in self._totals])

    def _is_in_body(self, place: int) -> bool:
        return self._title < place < self._body.end

    def _is_navigation(self, box: Box) -> bool:
        """Return whether a box is a menu of the site, though some of its entries are the page's."""
        is_before = box.end <= self._title
        if not (is_before or box.start >= max(self._end, self._title)):
            return False
        amounts = self._in(box)
        if not amounts.repeated_links:
            return False
        # The page may be a list of links, which ends in a link such as "Next".
        is_long = amounts.entries > _PAGER and amounts.links > self._in(self._body).own
        may_be_list = is_long or self._is_in_body(box.start)
        if may_be_list and not is_before and amounts.links > amounts.repeated:
            return False
        places = range(box.start, box.end) if amounts.own else ()
        return all(self._names_a_page(place) for place in places if self._is_own_text(place))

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

    def _is_own_text(self, place: int) -> bool:
        own = self._totals[_Amounts._fields.index("own")]
        return own[place + 1] > own[place]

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


def _hash(text: str, seed: int = 0) -> int:
    return xxh32_intdigest(text.encode(errors="replace"), seed)


def _name_of(box: Box) -> str:
    """Return a box's tag and first class. Further classes, and numbers, tend to name one page."""
    first = "".join((box.attributes.get("class") or "").split()[:1])
    is_telling = not any(map(str.isdigit, first))
    return f"{box.tag}.{first * is_telling}"
