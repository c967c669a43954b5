"""Which link ends the session, where nothing marks it as one that would."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_TRIED_AT_ONCE = 3
_MOST_REMEMBERED = 10_000
# A token, or the page to come back to.
_VARYING_VALUE = re.compile(r"(?<==)(?:[^&]*(?:/|%2[fF])[^&]*|(?=[^&]*\d)[\w.%-]{8,})(?=&|$)")


class Clues(NamedTuple):
    """Of a URL that was asked for as the session ended. The likeliest culprit's are the highest."""

    strikes: int  # how often that has happened to it
    is_alone: bool  # no page is known in its section
    is_odd: bool  # its answer is not what guests get
    earliness: float

    @property
    def tell_against_it(self) -> bool:
        return self.is_alone or self.is_odd


class Culprits:
    def __init__(self) -> None:
        self._strikes: Counter[str] = Counter()
        self._cleared: set[str] = set()
        self._convicted: set[str] = set()
        self._forms: Counter[str] = Counter()

    def strike(self, url: str) -> int:
        self._strikes[url] += 1
        return self._strikes[url]

    def strikes(self, url: str) -> int:
        return self._strikes[url]

    def release(self, url: str) -> None:
        """It has been answered within a session."""
        self._strikes.pop(url, None)

    def to_try(self, suspects: Sequence[tuple[Clues, str]]) -> list[str]:
        """Most sessions end by themselves, so at a first strike only the likeliest is tried."""
        ranked = sorted((each for each in suspects if each[1] not in self._cleared), reverse=True)
        return [
            url
            for place, (clues, url) in enumerate(ranked[:_TRIED_AT_ONCE])
            if clues.strikes > 1 or (place == 0 and clues.tell_against_it)
        ]

    def clear(self, url: str) -> None:
        if len(self._cleared) > _MOST_REMEMBERED:
            self._cleared.clear()
        self._cleared.add(url)

    def convict(self, url: str) -> None:
        if url not in self._convicted:
            self._convicted.add(url)
            self._forms[_form_of(url)] += 1

    def is_convicted(self, url: str) -> bool:
        """Two that differ only in a token speak for all their like."""
        return bool(self._convicted) and (url in self._convicted or self._forms[_form_of(url)] > 1)


def _form_of(url: str) -> str:
    address, mark, query = url.partition("?")
    return address + mark + _VARYING_VALUE.sub("", query)
