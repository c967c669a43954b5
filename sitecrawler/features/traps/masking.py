"""Removes from a page's text what says nothing new: dates, hashes and echoes of its URL.

"Page 57, results 561-570" at /list?page=57 becomes "results". "Price 12.50" keeps its number.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from sitecrawler.features.traps.shapes import HASH
from sitecrawler.features.traps.tuning import PAGE_SIZES

_WORD = re.compile(r"\d+(?:[.,:]\d+)+|[぀-ヿ一-鿿]|[^\W_぀-ヿ一-鿿]+")
# A translation table: letters to lower case, digits to zeros, and all else to spaces.
_PLAIN = (
    "".join(
        each.lower() if each.isalpha() else "0" if each.isdigit() else " "
        for each in map(chr, range(128))
    )
    .encode()
    .ljust(256)
)
_DIGIT = re.compile(r"\d")
_PIECE = re.compile(r"\d+|[^\W\d_]+")
# In any language: a year with a weekday, a day and a month before it, or numbers after it.
_YEAR = r"(?:19|20|21)\d\d(?![\d]|[.,]\d\d?(?![\d.]))"
_DATE = re.compile(
    rf"(?<![\w.,]){_YEAR}(?:[^\w\s]\d\d?\b|[^\x00-\x7f]\d\d?){{1,2}}"
    rf"|(?<![\w.,])(?:(?:[^\W\d]{{1,20}}|\d\d?[a-z]{{0,2}})[ ,./-]{{1,2}}){{1,3}}{_YEAR}"
)
_WORDS_AND_YEAR = re.compile(r"\D+ (\d{4})")
_HAS_YEAR = re.compile(_YEAR)
_RANGE = re.compile(r"(?<![\w.,-])(\d{1,12})(?:\s*[-–—]\s*|\s+\w{1,3}\s+)(\d{1,12})(?![\w-])")
_DAY = re.compile(r"(?<![\d:.])\d\d?(?![\d:]|\.\d)")
_WEEK = 7


class Masker:
    """A splitter of one page's text into words, which drops those that say nothing new."""

    def __init__(
        self, url: str, title: str = "", also_echoed: str = "", is_dated: bool = False
    ) -> None:
        self.made_of = url, title, also_echoed, is_dated
        self._title, self._is_dated = title, is_dated
        spellings = [url.partition("://")[2], also_echoed]
        while (plain := unquote(spellings[0])) != spellings[0]:
            spellings.insert(0, plain)
        self._echoes = set(_PIECE.findall(" ".join(spellings).lower()))
        self._echoes |= {piece.lstrip("0") for piece in self._echoes}
        self._has_year = any(map(_HAS_YEAR.fullmatch, self._echoes))
        own = _PIECE.findall(spellings[0].partition("/")[2])
        self._numbers = {int(piece) for piece in own if _is_number(piece) and not is_dated}

    def __call__(self, block: str) -> list[str]:
        echoes = self._echoes
        if block.isascii():  # most blocks are, and a table is quicker than a pattern
            plain = block.encode().translate(_PLAIN).decode()
            if "0" not in plain:
                return [word for word in plain.split() if word not in echoes]
        elif not _DIGIT.search(block):
            return [word for word in _WORD.findall(block.lower()) if word not in echoes]
        block = HASH.sub("", block)
        if _HAS_YEAR.search(block):
            block = _DATE.sub(self._without_date, block)
        if self._numbers:
            block = _RANGE.sub(self._without_page_range, block)
        return [
            word
            for word in _WORD.findall(block.lower())
            if not (word in echoes if word.isalpha() else self._is_echo(word))
        ]

    def _is_echo(self, word: str) -> bool:
        """Return whether a word with a digit in it only echoes the URL."""
        if not _is_number(word):
            return word.isalnum() and self._echoes.issuperset(_PIECE.findall(word))
        # The URL's own number, a neighbour, or the page that its offset starts.
        number = int(word)
        return word in self._echoes or any(
            abs(number - own) <= 1
            or (number > 1 and own % (number - 1) == 0 and own // (number - 1) in PAGE_SIZES)
            for own in self._numbers
        )

    def _without_date(self, match: re.Match[str]) -> str:
        """Blank a date. Words and a year count only if they name the page: they may be a price."""
        if not (words_and_year := _WORDS_AND_YEAR.fullmatch(match[0])) or match[0] in self._title:
            return " "
        year = int(words_and_year[1])
        is_near = self._is_dated and any(str(year + step) in self._echoes for step in (-1, 0, 1))
        return " " if is_near or (self._is_dated and not self._has_year) else match[0]

    def _without_page_range(self, match: re.Match[str]) -> str:
        first, size = int(match[1]), int(match[2]) - int(match[1]) + 1
        starts = {start for own in self._numbers for start in (own, own * size, (own - 1) * size)}
        return " " if size > 1 and first - 1 in starts else match[0]


def without_days(blocks: Sequence[str]) -> list[str]:
    """Drop a dated page's labels that count up, which are its days or weeks and not data."""
    labels = [(block, set(map(int, _DAY.findall(block)))) for block in blocks if len(block) < 30]
    labels = [label for label in labels if label[1]]
    days = set()
    for place, (block, numbers) in enumerate(labels):
        for _, later in labels[place + 1 : place + _WEEK + 2]:
            if any(number + 1 in later for number in numbers):
                days |= {block, *(text for text, each in labels[place:][:9] if each is later)}
    return [block for block in blocks if block not in days] if len(days) >= 5 else list(blocks)


def _is_number(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 19
