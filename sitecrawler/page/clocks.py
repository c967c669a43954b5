"""Removes from a page's text the timestamps that only tell when it was fetched."""

import re
from itertools import islice

_TIME = re.compile(r"(?<![\d:])\d\d?:(\d\d)(?::\d\d(?:[.,]\d+)?)?(?![\d:])")
_MINUTES = re.compile(r":(?<=\d:)(\d\d)")
_EPOCH = re.compile(r"(?<!\d)(\d{10})(?:\d{3}|\.\d+)?(?!\d)")
_SHORT_SPAN = r"(?:\d{1,2}|an?|a few|eine[mr]|une?|una?) ?(?:se[ckg]|min|h|stu)[^\W\d]{0,6}\.?"
_AGE = re.compile(rf"\b(?:{_SHORT_SPAN} ago|(?:vor|il y a|hace) {_SHORT_SPAN})(?!\w)")
_AGE_WORDS = (" ago", "vor ", "il y a ", "hace ")
_SECONDS_A_DAY = 86_400


def without_clocks(blocks: list[str], now: float, keeps_zone: bool = False) -> list[str]:
    """Return the blocks without clocks, current Unix times and ages such as "5 minutes ago".

    A time is a clock if it shows the minute of the fetch in some time zone, and the page has at
    most two times, unlike a timetable. With `keeps_zone` a clock is replaced by its time zone, so
    that "6:15" and "7:15" still differ at a quarter past.
    """

    def minute(time: re.Match[str]) -> str:
        if not _is_about_now(int(time[1]), now):
            return time[0]
        minutes = int(time[0].partition(":")[0]) * 60 + int(time[1]) - now / 60
        return f"[{round(minutes / 30) % 48}]" * keeps_zone

    def second(epoch: re.Match[str]) -> str:
        return "" if abs(int(epoch[1]) - now) < _SECONDS_A_DAY else epoch[0]

    text = whole = "\0".join(blocks)
    # Both patterns are slow to search for, and a literal is quick.
    if any(f"{now + days * _SECONDS_A_DAY:.0f}"[:4] in text for days in (-1, 1)):
        text = _EPOCH.sub(second, text)
    if any(word in text for word in _AGE_WORDS):
        text = _AGE.sub("", text)
    is_near = (_is_about_now(int(found[1]), now) for found in _MINUTES.finditer(text))
    if any(is_near) and len(list(islice(_TIME.finditer(text), 3))) <= 2:
        text = _TIME.sub(minute, text)
    return blocks if text == whole else text.split("\0")


def _is_about_now(minute: int, now: float) -> bool:
    return (minute - now // 60 + 1) % 30 <= 2
