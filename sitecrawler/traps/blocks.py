"""A page's text, in the units by which pages are compared."""

from collections.abc import Iterable

from sitecrawler.extract.document import Document

# Masking is slow, so only so many of a page's blocks get it.
MOST_MASKED = 500

_LONG_BLOCK = 200
_WORDS_A_PIECE = 16
_MONTH_GRID = frozenset(map(str, range(1, 29)))


def has_month_grid(page: Document) -> bool:
    """A few days may carry a mark beside their number."""
    return len(_MONTH_GRID & page.blocks) >= len(_MONTH_GRID) - 3


def pieces(blocks: Iterable[str]) -> list[str]:
    """Cut long blocks up, so that one changed word leaves the rest recognisable."""
    found = []
    for block in blocks:
        if len(block) <= _LONG_BLOCK:
            found.append(block)
            continue
        for sentence in block.replace("。", "。. ").split(". "):
            if len(sentence) <= _LONG_BLOCK:
                found.append(sentence)
            else:
                words = sentence.split()
                starts = range(0, len(words), _WORDS_A_PIECE)
                found += [" ".join(words[start : start + _WORDS_A_PIECE]) for start in starts]
    return found
