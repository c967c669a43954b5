"""Whether a word is the date or the time at which its page was fetched.

Two quick fetches show only a clock's seconds moving. This finds the rest of that clock.
"""

import re
from datetime import UTC, datetime
from functools import lru_cache

_TIME = re.compile(r"\W*\d\d?:(\d\d)(?:[ap]m)?\W*", re.IGNORECASE)
_PIECE = re.compile(r"\d+|[^\W\d]+")
_HOURS_FROM_UTC = (-12, 0, 14)


def is_the_time(word: str, at: float) -> bool:
    """Whether it has that minute or the one before, in a zone of whole or half hours."""
    found = _TIME.fullmatch(word)
    return found is not None and (int(at // 60) - int(found[1])) % 30 <= 1


def is_of_the_date(word: str, at: float) -> bool:
    pieces = _PIECE.findall(word.lower())
    return bool(pieces) and _pieces_of_the_date(int(at // 3600)).issuperset(pieces)


@lru_cache(maxsize=16)
def _pieces_of_the_date(hour: int) -> set[str]:
    days = [datetime.fromtimestamp((hour + each) * 3600, UTC) for each in _HOURS_FROM_UTC]
    written = (f"{day:%Y %m %d %a %A %b %B} {day.month} {day.day} am pm" for day in days)
    return {piece for each in written for piece in each.lower().split()}
