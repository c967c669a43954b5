"""Where in a page its content stands: its main part, its heading, and the block around that."""

from functools import cached_property

from sitecrawler.changes.layout import Block, Layout, Line

TEXT_TAGS = ("", "p", "li", "dt", "dd", "tr", "pre", "h1", "h2", "h3", "h4", "h5", "h6")

_HEADINGS_READ = 20
_LINES_READ = 200  # of a block, since blocks that enclose each other would read the same again


class Regions:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        mains = (each for each in layout.blocks if each.tag == "main" or each.role == "main")
        self.main = max(filter(self._size, mains), key=self._size, default=None)
        self.heading = self._find_heading()
        around = _around(self.heading)
        self._article = next((each for each in around if each.tag == "article"), None)
        self._whole = self.main or next(iter(layout.blocks), None)
        # The smallest block that has the heading and most of the prose.
        cores = (each for each in around if each.tag not in TEXT_TAGS and self.is_most_prose(each))
        self._core = next(cores, self._whole)
        self.spine = {*around, *_around(self.main), *layout.blocks[:1]}

    def is_marked_content(self, block: Block) -> bool:
        return _is_inside(block, self.main) or _is_inside(block, self._article)

    def is_apart(self, block: Block) -> bool:
        """Whether the content has a block of its own, and this one lies outside it."""
        return not _is_inside(block, self.main or self._core)

    def is_in_a_core(self, block: Block) -> bool:
        """Whether the content has a block of its own, and this one lies inside it."""
        return not self.is_apart(block) and self._core is not self.layout.blocks[0]

    def is_above(self, block: Block) -> bool:
        return self.heading is not None and block.end <= self.heading.start

    def is_most_prose(self, block: Block) -> bool:
        return self._whole is not None and 2 * self._prose(block) > self._prose(self._whole)

    def is_most_text(self, block: Block) -> bool:
        """As `is_most_prose`, but the text of links counts too."""
        is_within = self._whole is not None and _is_inside(block, self._whole)
        return is_within and 2 * self._size(block) > self._size(self._whole or block)

    def is_list(self, block: Block) -> bool:
        """Whether at least half of its text is in links."""
        sums = self.layout.sums(block)
        return sums.links > 0 and 2 * sums.linked >= sums.size

    def lines_in(self, block: Block) -> list[Line]:
        return self.layout.lines[block.start : min(block.end, block.start + _LINES_READ)]

    @cached_property
    def contents(self) -> set[tuple[int, str]]:
        """Each kind of block with "", and with the texts, labels and links of its lines."""
        found = {(block.kind, "") for block in self.layout.blocks}
        for line in self.layout.lines:
            found.update((line.block.kind, each) for each in (line.text, line.label, *line.links))
        return found

    def _find_heading(self) -> Block | None:
        """A site's name may be an h1 too: outside the main part, a link, or in the header."""
        headings = [each for each in self.layout.blocks if each.tag == "h1" and self._size(each)]
        return max(
            headings[:_HEADINGS_READ],
            key=lambda each: (
                _is_inside(each, self.main),
                not self.layout.sums(each).links,
                all(outer.tag != "header" for outer in _around(each)),
            ),
            default=None,
        )

    def _size(self, block: Block) -> int:
        return self.layout.sums(block).size

    def _prose(self, block: Block) -> int:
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
