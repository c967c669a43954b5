"""The date that a URL stands for, which bounds how far an empty calendar is followed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_YEAR = r"(19\d\d|20\d\d|2100)"
_ANY_YEAR = re.compile(r"19\d\d|20\d\d|2100|1\d{9}")
_YEAR_FIRST = re.compile(rf"(?<![\dA-Za-z]){_YEAR}[-/_.](\d\d?)(?:[-/_.](\d\d?)T?)?(?!(?<!T)\w)")
_COMPACT = re.compile(rf"(?<![\dA-Za-z]){_YEAR}(\d\d)(\d\d)?(?![\dA-Za-z])")
_YEAR_LAST = re.compile(rf"(?<![\dA-Za-z])(?:(\d\d?)[-/_.])?(\d\d?)[-/_.]{_YEAR}(?![\dA-Za-z])")
_EPOCH = re.compile(r"(?<![\dA-Za-z])(1[5-9]\d{6}00)(?![\dA-Za-z])")
# Page numbers are left out, so that /2024/page/3 is not March.
_PAGE_NUMBER = re.compile(r"\b(?:p|pg|pag\w*|seite|strona|offset|start)[=/]\d+", re.IGNORECASE)
_MONTH = re.compile(r"(?:^|[\W_])m(?!in)", re.IGNORECASE)  # month, Monat, mois, mes
_SECONDS_A_MONTH = 2_629_746


class Date(NamedTuple):
    """A month, or a day of it."""

    month: int  # counted from year 0
    day: int  # 0 for a whole month


def date_in(path: str, pairs: Sequence[str]) -> Date | None:
    """Return the date in a path and its name=value pairs, if they have one."""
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
    """Read ?y=2031&m=3, under any names. In most orders the month is next to the year."""
    named = [("", text) for text in _PAGE_NUMBER.sub("", path).split("/")]
    named += [pair.partition("=")[::2] for pair in pairs if not _PAGE_NUMBER.fullmatch(pair)]
    numbers = [(name, int(text)) for name, text in named if text.isdecimal() and len(text) <= 4]
    years = [place for place, (_, number) in enumerate(numbers) if 1900 <= number <= 2100]
    small = [
        (number > 12, not _MONTH.search(name), abs(place - years[0]), number)
        for place, (name, number) in enumerate(numbers)
        if len(years) == 1 and 1 <= number <= 31
    ]
    if not small:
        return None
    month, day, *_ = [each[-1] for each in sorted(small)] + [0]
    return _date(numbers[years[0]][1], month, day)


def _date(year: int, month: int, day: int) -> Date | None:
    return Date(year * 12 + month - 1, day) if 1 <= month <= 12 else None
