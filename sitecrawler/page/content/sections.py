"""Splits a page's Markdown at its headings, and long sections between their blocks."""

import re
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from sitecrawler.page.content.choosing import Choice
from sitecrawler.page.content.fragments import Fragments
from sitecrawler.page.content.outline import Heading
from sitecrawler.page.content.writers import Block, blocks_of, joined
from sitecrawler.page.tree import PageTree

# Chinese and Japanese have no spaces, so each character counts as a word, as in word processors.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_WORD = re.compile(rf"[{_UNSPACED}][^\w\s]*|[^\s{_UNSPACED}]+")


class Section(NamedTuple):
    """A heading with the text up to the next one, or a part of that."""

    anchor: str  # unescaped, and empty if no fragment leads to the heading
    headings: list[str]  # the path down to its own
    text: str  # Markdown
    word_count: int


class _Part(NamedTuple):
    """Blocks that are written together, and how many words they show."""

    blocks: list[Block]
    words: int


def sections_of(
    choice: Choice, base: str, html: str, max_words: int = 0, page: PageTree | None = None
) -> list[Section]:
    """Return the sections of a page's content. `max_words` is 0 for no limit.

    `page` is the tree that the choice was read from. Its edits are undone, so that anchors are
    those of the page as a browser gets it, with the parts that were moved or removed.
    """
    outline, kept = choice.outline, choice.kept_with_pictures()
    blocks = list(blocks_of(outline, kept, base, html))
    fragments = Fragments(page.written() if page else outline.root.parser)

    def counted(block: Block) -> _Part:
        shown = compress(outline.paragraphs[block.start : block.end], kept[block.start : block.end])
        return _Part([block], sum(len(_WORD.findall(each.text)) for each in shown))

    sections, last = [], None
    for path, own in _under_headings(blocks):
        anchor = fragments.leading_to(path[-1].node) if path else ""
        for part in _within(max_words, list(map(counted, own))):
            texts = [heading.text for heading in path]
            sections.append(Section(anchor, texts, joined(part.blocks, last), part.words))
            last = part.blocks[-1]
    return sections


def _under_headings(blocks: list[Block]) -> Iterator[tuple[list[Heading], list[Block]]]:
    """Yield each path of headings with its blocks. A list or a quotation is not cut apart."""
    path: list[Heading] = []
    own: list[Block] = []
    for block in blocks:
        if (heading := block.heading) and heading.text and not block.containers:
            if own:
                yield path, own
            path, own = [*(each for each in path if each.level < heading.level), heading], []
        own.append(block)
    if own:
        yield path, own


def _within(max_words: int, singles: list[_Part]) -> list[_Part]:
    """Join single blocks into parts of at most `max_words`, as far as they allow it."""
    limit = max_words or sum(each.words for each in singles)
    # A heading stays with the block after it. So does a term or a box's title, if both fit.
    units: list[_Part] = []
    for single in singles:
        last = units[-1].blocks[-1] if units else None
        fits = last and last.is_title and units[-1].words + single.words <= limit
        _add(single, units, to_last=bool(last and (last.heading or fits or not single.words)))
    parts: list[_Part] = []
    for unit in units:
        _add(unit, parts, to_last=bool(parts) and parts[-1].words + unit.words <= limit)
    return parts


def _add(part: _Part, parts: list[_Part], to_last: bool) -> None:
    if to_last:
        blocks, words = parts.pop()
        blocks += part.blocks
        part = _Part(blocks, words + part.words)
    parts.append(part)
