"""The date that a URL stands for, which bounds how far an empty calendar is followed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_YEAR = r"(19\d\d|20\d\d|2100)"
_ANY_YEAR = re.compile(r"19\d\d|20\d\d|2100|1\d{9}")
_YEAR_FIRST = re.compile(rf"(?<![\dA-Za-z]){_YEAR}[-/_.](\d\d?)(?:[-/_.](\d\d?))?(?![\dA-Za-z])")
_COMPACT = re.compile(rf"(?<![\dA-Za-z]){_YEAR}(\d\d)(\d\d)?(?![\dA-Za-z])")
_YEAR_LAST = re.compile(rf"(?<![\dA-Za-z])(?:(\d\d?)[-/_.])?(\d\d?)[-/_.]{_YEAR}(?![\dA-Za-z])")
_EPOCH = re.compile(r"(?<![\dA-Za-z])(1[5-9]\d{6}00)(?![\dA-Za-z])")
# A hint that /2024/page/3 is not March.
_PAGE_NUMBER = re.compile(r"\b(?:p|pg|pag\w*|seite|strona|offset|start)[=/]\d+", re.IGNORECASE)
_SECONDS_A_MONTH = 2_629_746


class Date(NamedTuple):
    month: int  # counted from year 0
    day: int  # 0 for a whole month


def date_in(path: str, pairs: Sequence[str]) -> Date | None:
    text = " ".join([path, *pairs]) if pairs else path
    if not _ANY_YEAR.search(text):
        return None
    if match := _YEAR_FIRST.search(text) or _COMPACT.search(text):
        year, month, day = match.groups()
    elif match := _YEAR_LAST.search(text):
        day, month, year = match.groups()
    elif match := _EPOCH.search(text):
        return Date(1970 * 12 + int(match[1]) // _SECONDS_A_MONTH, 0)
    else:
        return _from_parameters(path, pairs)
    return _date(int(year), int(month), int(day or 0))


def _from_parameters(path: str, pairs: Sequence[str]) -> Date | None:
    """?y=2031&m=3, under any names. With a day as well, which number is the month is a guess."""
    values = [pair.partition("=")[2] for pair in pairs if not _PAGE_NUMBER.fullmatch(pair)]
    values += _PAGE_NUMBER.sub("", path).split("/")
    numbers = [int(value) for value in values if value.isdigit() and len(value) <= 4]
    years = [number for number in numbers if 1900 <= number <= 2100]
    small = [number for number in numbers if 1 <= number <= 31]
    if len(years) != 1 or not small:
        return None
    return _date(years[0], min(small), max(small) if len(small) > 1 else 0)


def _date(year: int, month: int, day: int) -> Date | None:
    return Date(year * 12 + month - 1, day) if 1 <= month <= 12 else None
