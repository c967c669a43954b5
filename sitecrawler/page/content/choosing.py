"""Chooses the paragraphs of a page that are its content.

Rules cut the boilerplate. On a page with much markup, a linear scorer then judges the uncertain
passages. If little text is left, the page is read again with a wider reach.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, pairwise
from operator import mul
from typing import NamedTuple

from sitecrawler.page.content.boilerplate import without_boilerplate
from sitecrawler.page.content.elements import Reach
from sitecrawler.page.content.names import ASIDES, HINTS, POST_META, PRICE, SUSPECT, TRUSTED
from sitecrawler.page.content.outline import HEADINGS, Outline
from sitecrawler.page.content.passages import MEASURES, Passage, Passages
from sitecrawler.page.content.reading import read
from sitecrawler.page.content.region import open_templates, region_of
from sitecrawler.page.content.selecting import Selection
from sitecrawler.page.content.stats import OutlineStats
from sitecrawler.page.content.weights import WEIGHTS
from sitecrawler.page.media import is_converted
from sitecrawler.page.tree import PageTree

# A page with less markup than this has little around its content, and the rules are enough.
_LIGHT_PAGE = 30_000
# On a page that is largely text, such as a manual's, only a name makes a passage uncertain.
_MARKUP_TO_TEXT = 6
_FEW_KINDS = 3
_MAJOR_KIND, _LEADING_KIND = 0.25, 0.4  # shares of the page's prose
_LONG_PASSAGE = 1000
_LONGEST_POST_META = 300
_WRAPPERS = 2
_NEAR_THE_HEADING = 15

# Lengths of text, in characters.
_VERY_SHORT = 200
_SHORT = 500
_PAGE_LENGTH = 1000


class Choice(NamedTuple):
    """An outline, and the paragraphs that were chosen as its content."""

    page: OutlineStats
    kept: bytearray  # a flag for each paragraph
    size: int

    @property
    def outline(self) -> Outline:
        return self.page.outline

    def has_only_headings(self) -> bool:
        boxes, paragraphs = self.outline.boxes, compress(self.outline.paragraphs, self.kept)
        return all(boxes[each.box].tag in HEADINGS for each in paragraphs if each.text)

    def with_everything(self) -> "Choice":
        return Choice(self.page, bytearray(b"\1") * len(self.kept), self.page.sizes[-1])

    def keeping(self, kept: bytearray) -> "Choice":
        return Choice(self.page, kept, _size_of(self.outline, kept))

    def kept_with_pictures(self) -> bytearray:
        """Return `kept`, without the lone pictures whose neighbouring text was cut."""
        boxes, paragraphs, kept = self.outline.boxes, self.outline.paragraphs, self.kept[:]
        texts = [place for place, paragraph in enumerate(paragraphs) if paragraph.text]
        if len(texts) == len(kept):
            return kept
        with_text = [0]
        for place, box in enumerate(boxes[1:], 1):
            with_text.append(place if self.page.size(box) else with_text[box.parent])
        for before, after in pairwise([-1, *texts, len(kept)]):
            for place in range(before + 1, after):
                box = boxes[with_text[paragraphs[place].box]]
                near = [kept[each] for each in (before, after) if box.start <= each < box.end]
                if near and not any(near):
                    kept[place] = 0
        return kept


def content_of(page: PageTree, selection: Selection | None = None) -> Choice | None:
    """Read a page and choose its content, widening the search if little is found."""
    tree = page.written()
    if tree.body is None:
        return None
    open_templates(page, tree.body)
    if selection and (always_read := selection.apply(page, tree.body)):
        outline = read(tree.body, always_read, Reach.MENUS)
        return Choice(
            OutlineStats(outline), bytearray(len(outline.paragraphs)), 0
        ).with_everything()
    body, main, always_read = region_of(page, tree, tree.body)

    def attempt(in_main: bool, reach: Reach) -> Choice:
        outline = read(main if main and in_main else body, always_read, reach)
        return choose(outline, in_main, reach > Reach.CONTENT, len(page.html))

    if is_converted(page.html):
        return attempt(False, Reach.CONTROLS).with_everything()
    in_main = main is not None
    best = attempt(in_main, Reach.CONTENT)
    if best.size >= _SHORT:
        return best
    is_bare = best.has_only_headings()
    if is_bare or (best.outline.has_more and (in_main or best.size < _VERY_SHORT)):
        wider = attempt(in_main, Reach.MENUS)  # as for a table of contents that is the page
        if wider.size > (
            best.size if is_bare else max(3 * best.size, _SHORT if in_main else _PAGE_LENGTH)
        ):
            best = wider
    if in_main and best.size < _VERY_SHORT:
        whole = attempt(False, Reach.CONTENT)
        if not best.size or whole.size > _PAGE_LENGTH:
            best = whole if whole.size else best
    for reach in () if best.size else (Reach.MENUS, Reach.CONTROLS):
        if (everything := attempt(False, reach).with_everything()).size:
            return everything
    return best


def choose(outline: Outline, is_main: bool, with_menus: bool, markup: int) -> Choice:
    """Apply the rules and the scorer to an outline. `markup` is the length of the page's HTML."""
    page = OutlineStats(outline)
    kept = without_boilerplate(page, is_main, with_menus)
    if markup > _LIGHT_PAGE:
        allowed, by_measure = kept[:], [WEIGHTS[name] for name in MEASURES]
        for passage, measures in uncertain_passages(page, kept, markup):
            if sum(map(mul, by_measure, measures)) + weight_of(passage.hints) < 0:
                kept[passage.start : passage.end] = bytes(passage.end - passage.start)
        for place in _essentials(page, kept):
            kept[place] = allowed[place]
    return Choice(page, kept, _size_of(outline, kept))


def _size_of(outline: Outline, kept: bytearray) -> int:
    return sum([len(each.text) for each in compress(outline.paragraphs, kept)])


def uncertain_passages(
    page: OutlineStats, kept: bytearray, markup: int
) -> Iterator[tuple[Passage, tuple[float, ...]]]:
    """Return the passages for the scorer, with their measures. All other passages are kept."""
    passages = Passages(page, kept)
    prose = sum(passages.prose_by_kind.values()) or 1
    shares = {kind: each / prose for kind, each in passages.prose_by_kind.items()}
    is_dense = markup < _MARKUP_TO_TEXT * page.unlinked(page.outline.boxes[0])
    suspect = SUSPECT & ~ASIDES if is_dense else SUSPECT
    is_plain = is_dense or len(shares) <= _FEW_KINDS
    texts = {
        each.owner
        for each in passages.all
        if each.has_paragraph and shares[each.kind] > _MAJOR_KIND
    }
    doubtful = []
    for passage in passages.all:
        size = page.sizes[passage.end] - page.sizes[passage.start]
        is_new = 2 * passage.repeated < size
        is_solid = is_new and (passage.has_data or size > _LONG_PASSAGE)
        is_sure = not passage.hints & suspect and (
            is_plain or is_solid or page.has_code(passage.start, passage.end)
        )
        is_leading = is_new and shares[passage.kind] > _LEADING_KIND
        if not (is_sure or is_leading or _is_within_a_text(page, passage, texts)):
            doubtful.append(passage)
    return zip(doubtful, passages.measured(doubtful), strict=True)


def _is_within_a_text(page: OutlineStats, passage: Passage, texts: set[int]) -> bool:
    """Return whether a passage, such as a note, is in `texts`, the boxes of the main prose."""
    if passage.hints & SUSPECT & ~ASIDES:
        return False
    if passage.hints & TRUSTED:
        return True
    owner = passage.owner
    for _ in range(_WRAPPERS):
        if owner in texts or not owner:
            break
        owner = page.owners[page.outline.boxes[owner].parent]
    return owner in texts


@lru_cache(maxsize=1024)
def weight_of(hints: int) -> float:
    return sum(WEIGHTS[name] for name, hint in HINTS.items() if hints & hint)


def _essentials(page: OutlineStats, kept: bytearray) -> Iterator[int]:
    """Yield what the scorer may not cut: the h1, a price, post metadata, kept text's titles."""
    boxes, paragraphs = page.outline.boxes, page.outline.paragraphs
    if heading := page.heading:
        yield from range(heading.start, heading.end)
        for place in range(heading.end, min(heading.end + _NEAR_THE_HEADING, len(kept))):
            if len(text := paragraphs[place].text) < 50 and PRICE.search(text):
                yield place
                break
    post_meta = [
        box
        for box, own, around in page.hinted
        if own & POST_META
        and not around & (POST_META | SUSPECT)
        and page.size(box) < _LONGEST_POST_META
    ]
    for box in post_meta[:4]:
        yield from range(box.start, box.end)
    for place in range(len(kept) - 1):
        if kept[place + 1] > kept[place]:
            box = boxes[paragraphs[place].box]
            if box.tag in HEADINGS or boxes[box.parent].tag in HEADINGS:
                yield place
