"""Finds where a line is in its page: in the content or outside it, and in which slot.

That says where to look for noise. It never makes a line noise.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import islice

from sitecrawler.features.diff.layout import Block, Layout, Line, Sums

_TEXT_TAGS = ("", "p", "li", "dt", "dd", "tr", "pre", "h1", "h2", "h3", "h4", "h5", "h6")

_SIDE_TAGS = ("nav", "menu", "aside", "dialog")
_SIDE_ROLES = ("navigation", "menu", "menubar", "search", "banner", "contentinfo", "complementary")
_TEMPLATE_TAGS = ("header", "nav", "footer")
_TEMPLATE_ROLES = ("banner", "navigation", "contentinfo")
_FEWEST_IN_A_MENU = 3
_HEADINGS_READ = 20
_DEEPEST_IN_A_LIST = 5


class Regions:
    """A page's layout, with its main part, its heading and the block around its content."""

    def __init__(self, layout: Layout, at: float) -> None:
        self.layout = layout
        self.at = at  # when the page was fetched
        mains = (each for each in layout.blocks if each.tag == "main" or each.role == "main")
        self._main = max(filter(self.size, mains), key=self.size, default=None)
        self.heading = self._find_heading()
        around = _self_and_ancestors(self.heading)
        self._article = next((each for each in around if each.tag == "article"), None)
        self._whole = self._main or next(iter(layout.blocks), None)
        # The smallest block that has the heading and most of the prose.
        cores = (
            each for each in around if each.tag not in _TEXT_TAGS and self._is_most_prose(each)
        )
        self.content = self._main or next(cores, self._whole)
        self._content_ancestors = {*around, *_self_and_ancestors(self._main), *layout.blocks[:1]}
        self._slots: dict[int, dict[int, list[Line]]] = {}

    @cached_property
    def lines(self) -> list[Line]:
        return [self.layout.title, self.layout.description, *self.layout.lines]

    @cached_property
    def by_kind(self) -> dict[int, list[Line]]:
        found = defaultdict(list)
        for line in self.lines:
            found[line.block.kind].append(line)
        return dict(found)

    @cached_property
    def linked(self) -> set[tuple[int, str]]:
        """The addresses and the texts of its links, each with the kind of its line."""
        return {(ln.block.kind, part) for ln in self.lines for link in ln.links for part in link}

    def is_outside_content(self, line: Line) -> bool:
        """Return whether a line is outside the content, or in a menu or a similar block."""
        block = line.block
        is_outside = block.parent is not None and not _is_inside(block, self.content)
        return is_outside or block.parent in self._marked

    def is_aside(self, line: Line) -> bool:
        """Return whether a line is in a sidebar, which may well be about this page."""
        return line.block.parent in self._asides

    def is_in_template(self, line: Line) -> bool:
        """Return whether a line is in the site's header, navigation or footer."""
        return (
            line.block.parent in self._template
            and self.is_outside_content(line)
            and not self.is_aside(line)
        )

    def is_in_menu(self, line: Line) -> bool:
        """Return whether a line is in a list of links, or is a row of links."""
        sums = self.layout.sums(line.block)
        is_a_row = sums.links >= _FEWEST_IN_A_MENU and 2 * sums.linked >= sums.size
        return is_a_row or self.list_around(line) is not None

    def list_around(self, line: Line) -> Block | None:
        """Return the list of links that contains a line."""
        item = line.block
        for _ in range(_DEEPEST_IN_A_LIST):
            if (block := item.parent) is None or block in self._content_ancestors:
                break
            sums = self.layout.sums(block)
            has_items = item.tag == "li" or (item.tag and block.kinds_within[item.kind] > 1)
            if has_items and sums.links and 2 * sums.linked >= sums.size:
                return block
            item = block
        return None

    def slot_of(self, line: Line) -> int:
        """Return a hash of a line's position, whatever its text. The items of a list share one."""
        if not (block := self.list_around(line)):
            element = line.block.parent
            siblings = element and element.parent and element.parent.kinds_within[element.kind]
            return hash((line.block.place, siblings))
        if block.names or block in self._marked or not block.start:
            return block.place
        # Only the line above distinguishes an unnamed list from the lists of other pages.
        return hash(self.layout.lines[block.start - 1].text)

    def slots(self, kind: int) -> dict[int, list[Line]]:
        if kind not in self._slots:
            found = self._slots[kind] = {}
            for line in self.by_kind.get(kind, ()):
                found.setdefault(self.slot_of(line), []).append(line)
        return self._slots[kind]

    def size(self, block: Block) -> int:
        return self.layout.sums(block).size

    def prose(self, block: Block | None) -> int:
        """Return the size of a block's text outside links."""
        sums = self.layout.sums(block) if block else Sums()
        return sums.size - sums.linked

    @cached_property
    def _marked(self) -> set[Block]:
        return self._within(
            lambda block: (
                not _is_inside(block, self._main or self._article)
                if block.tag in ("header", "footer")
                else block.tag in _SIDE_TAGS or block.role in _SIDE_ROLES
            )
        )

    @cached_property
    def _asides(self) -> set[Block]:
        return self._within(lambda block: block.tag == "aside" or block.role == "complementary")

    @cached_property
    def _template(self) -> set[Block]:
        def is_template(block: Block) -> bool:
            is_marked = block.tag in _TEMPLATE_TAGS or block.role in _TEMPLATE_ROLES
            is_own = _is_inside(block, self._main or self._article)
            return (is_marked or "footer" in block.names.split()) and not is_own

        return self._within(is_template)

    def _within(self, is_wanted: Callable[[Block], bool]) -> set[Block]:
        """Return the wanted blocks and their descendants, but no ancestor of the content."""
        found: set[Block] = set()
        for block in self.layout.blocks:
            if block.parent in found or (is_wanted(block) and block not in self._content_ancestors):
                found.add(block)
        return found

    def _is_most_prose(self, block: Block) -> bool:
        return 2 * self.prose(block) > self.prose(self._whole)

    def _find_heading(self) -> Block | None:
        """Return the page's h1. One outside <main>, in a link or in a header may name the site."""
        headings = (each for each in self.layout.blocks if each.tag == "h1" and self.size(each))
        return max(
            islice(headings, _HEADINGS_READ),
            key=lambda each: (
                _is_inside(each, self._main),
                not self.layout.sums(each).links,
                all(outer.tag != "header" for outer in _self_and_ancestors(each)),
            ),
            default=None,
        )


def _self_and_ancestors(block: Block | None) -> list[Block]:
    """Return a block and its ancestors, from the inside out."""
    found = []
    while block is not None and block.parent is not None:
        found.append(block)
        block = block.parent
    return found


def _is_inside(block: Block, outer: Block | None) -> bool:
    return outer is not None and outer.start <= block.start and block.end <= outer.end
