"""Takes out of a block of text what changes by itself: clocks, dates and echoes of the URL.

"Page 57 of results, 12:00:03" at /list?page=57 becomes "page of results".
"Price 12.50" keeps its number.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

# "57 of 600", in any language. Four digits from 1900 on would be a year.
OF_TOTAL = re.compile(
    r"(?<![\d:./-])(\d{1,4})(?: ?/ ?| [^\W\d]{1,4} )(\d{1,3}|1[0-8]\d\d)(?![\d:./-])"
)

_WORD = re.compile(r"[a-z0-9](?:[a-z0-9_.,:/+=%?&-]*[a-z0-9])?|[^\W\x00-\x7f]+", re.IGNORECASE)
_PIECE = re.compile(r"[a-z]+|\d+|[^\W\x00-\x7f]+")
_NUMBER_OR_TOKEN = re.compile(r"[a-z]*\d[a-z\d]*", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_CASE_FLIP = re.compile(r"[a-z][A-Z]")
_DECIMAL = re.compile(r"\d+[.,]\d+")
_CLOCK_OR_DATE = re.compile(
    r"\d\d?:\d\d|(?:19|20)\d\d[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d"
    r"|^(?:19|20)\d\d[-/]\d\d?$|^\d\d?/(?:19|20)\d\d$|^1[6-9]\d{8}(?:\d{3}|\.\d+)?$"
)
_YEAR = re.compile(r"19\d\d|20\d\d|2100")
_SMALL = re.compile(r"\d\d?(?:[a-z]{1,2})?")
_RANGE = re.compile(r"(?<![\w.,-])(\d{1,9})(?:\s*[-–—]\s*|\s+\w{1,3}\s+)(\d{1,9})(?![\w-]|[.,]\d)")
PAGE_SIZES = frozenset({5, 10, 12, 15, 20, 24, 25, 30, 40, 48, 50, 100})
# A hint for pages that are not plainly a calendar's. Other languages go by position.
_DATE_WORD = re.compile(
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
    r"|january|february|march|april|june|july|august|september|october|november|december"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|年|月|日|년|월|일)"
)
_WORDS_BEFORE_A_YEAR = 6
_LONGEST_COUNTER = 60


class Masked(NamedTuple):
    words: list[str]
    template: str  # the words, with # for each that holds a number or a token
    variables: list[str]
    date_words: list[str]  # taken out for standing next to a date
    echoed: bool  # a number of the URL's was taken out


class Masker:
    def __init__(self, url: str, is_calendar: bool, also_echoed: str = "") -> None:
        text = url.split("/", 3)[3]
        spellings = [text, also_echoed]
        while "%" in text and (plain := unquote(text)) != text:
            spellings.append(text := plain)
        self._echoes = set(_PIECE.findall(" ".join(spellings).lower()))
        self._numbers = {int(piece) for piece in self._echoes if _is_number(piece)}
        self._site = set(_PIECE.findall("/".join(url.split("/", 3)[:3])))
        self._is_calendar = is_calendar

    def __call__(self, block: str) -> Masked:
        if len(block) < _LONGEST_COUNTER:
            block = OF_TOTAL.sub(_without_overrun, block)
        if self._numbers:
            block = _RANGE.sub(self._without_page_range, block)
        found: list[str] = _WORD.findall(block)
        lowered = [word.lower() for word in found]
        in_date = self._date_places(lowered)
        words, shapes, variables, date_words = [], [], [], []
        echoed = False
        # A grid's cell or a short label may be a date. A sentence's numbers are data.
        is_label = self._is_calendar and len(found) <= 4
        for place, word in enumerate(lowered):
            numeric = not word.isalpha() and bool(_DIGIT.search(word))
            if numeric and self._is_time(word, is_label or place in in_date):
                continue
            if self._is_echo(word, numeric):
                echoed |= numeric
            elif place in in_date and not numeric:
                date_words.append(word)
            elif numeric or _looks_random(found[place]):
                words.append(word)
                shapes.append("#")
                variables.append(word)
            else:
                words.append(word)
                shapes.append(word)
        return Masked(words, " ".join(shapes), variables, date_words, echoed)

    def _is_time(self, word: str, in_date: bool) -> bool:
        if in_date and (_YEAR.fullmatch(word) or _SMALL.fullmatch(word)):
            return True
        return bool(_CLOCK_OR_DATE.search(word))

    def _is_echo(self, word: str, numeric: bool) -> bool:
        if word.isalpha():
            return word in self._echoes
        if _is_number(word):
            return self._follows_from_url(int(word))
        if numeric and _DECIMAL.fullmatch(word):
            return False
        return all(
            piece in self._echoes
            or piece in self._site
            or (_is_number(piece) and int(piece) in self._numbers)
            for piece in _PIECE.findall(word)
        )

    def _follows_from_url(self, number: int) -> bool:
        """The URL's own number, its neighbours, or the page that its offset starts."""
        return any(
            abs(number - own) <= 1
            or (number > 1 and own % (number - 1) == 0 and own // (number - 1) in PAGE_SIZES)
            for own in self._numbers
        )

    def _without_page_range(self, match: re.Match[str]) -> str:
        """ "Results 561-570" says no more than page=57 or offset=560 does."""
        first, last = int(match[1]), int(match[2])
        size = last - first + 1
        starts = {start for own in self._numbers for start in (own, own * size, (own - 1) * size)}
        return " " if size > 1 and first - 1 in starts else match[0]

    def _date_places(self, words: list[str]) -> set[int]:
        hinted = {place for place, word in enumerate(words) if _DATE_WORD.fullmatch(word)}
        places: set[int] = set()
        for place, word in enumerate(words):
            if word[0] > "9":
                continue
            is_year = _YEAR.fullmatch(word)
            if not is_year and not _SMALL.fullmatch(word):
                continue
            nearby = hinted.intersection(range(place - 2, place + 3))
            if nearby:
                places |= nearby | {place}
            elif is_year and (self._is_calendar or _ends_in_day(words[max(0, place - 4) : place])):
                places.update(range(place - _WORDS_BEFORE_A_YEAR, place + 1) if place else range(6))
            elif self._is_calendar and len(words) <= 6 and self._echoes_day(word):
                places.update(range(place - 2, place + 3))
        return places

    def _echoes_day(self, word: str) -> bool:
        return _is_number(word) and int(word) in self._numbers


def masked_picture(url: str) -> Masked:
    """Never for echoes: /photo/7 showing /7.jpg is a gallery."""
    url = url[:300]
    template = "picture " + _NUMBER_OR_TOKEN.sub("#", url)
    return Masked([url], template, _NUMBER_OR_TOKEN.findall(url), [], False)


def _without_overrun(match: re.Match[str]) -> str:
    """Page "57 of 6" counts only requests. A size, "57 x 6" or "57 mm 6", is data."""
    is_count = match[0].split()[1:2] in (["of"], ["von"], ["de"], ["sur"], ["di"], ["van"], ["из"])
    return " " if is_count and int(match[1]) > int(match[2]) else match[0]


def _ends_in_day(words: list[str]) -> bool:
    """Whether these words, before a year, read like "3 März" or "3 de marzo de"."""
    return (
        bool(words)
        and words[-1].isalpha()
        and any(
            (_SMALL.fullmatch(word) and word[:2] <= "31") or (word.isdigit() and len(word) == 1)
            for word in words[:-1]
        )
    )


def _is_number(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 19


def _looks_random(word: str) -> bool:
    return len(word) >= 6 and (len(_CASE_FLIP.findall(word)) >= 2 or len(word) >= 20)
