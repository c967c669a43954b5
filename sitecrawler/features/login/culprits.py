"""Which link ends the session, where nothing marks it as one that would."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.utils.urls import parse_url

_TRIED_AT_ONCE = 3
_MOST_REMEMBERED = 10_000
# The page to come back to, or a part of the path or a value that is an id or a token.
_VARYING = re.compile(r"(?<==)[^&]*(?:/|%2[fF])[^&]*|(?<=[=/])(?=[^/&?=]*\d)[^/&?=]+(?=[/&?]|$)")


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
        self._forms_of_pages: set[str] = set()
        self._convicted: dict[str, set[str]] = {}  # URLs, by their form and by themselves
        self._suspected: dict[str, set[str]] = {}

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

    def saw_page(self, url: str) -> None:
        if len(self._forms_of_pages) < _MOST_REMEMBERED:
            self._forms_of_pages.add(_form_of(url))

    def has_form_of_a_page(self, url: str) -> bool:
        return _form_of(url) in self._forms_of_pages

    def form_to_blame(self, url: str) -> str:
        """What its like have in common, unless one of them has been a page."""
        is_known = len(self._forms_of_pages) >= _MOST_REMEMBERED or self.has_form_of_a_page(url)
        return url if is_known else _form_of(url)

    def convict(self, url: str, form: str) -> None:
        self._convicted.setdefault(form, set()).add(url)
        self._convicted.setdefault(url, set()).add(url)

    def suspect(self, url: str, form: str) -> None:
        """It was asked for as an earlier run's session ended."""
        self._suspected.setdefault(form, set()).add(url)

    def is_like_a_suspect(self, url: str) -> bool:
        is_like = bool(self._suspected) and _form_of(url) in self._suspected
        return is_like and not self.has_form_of_a_page(url)

    def is_convicted(self, url: str) -> bool:
        """One that is convicted speaks for its like, if another of them has ended a session too."""
        if not self._convicted:
            return False
        convicted = self._convicted.get(form := _form_of(url), set())
        is_a_family = convicted and len(convicted | self._suspected.get(form, set())) > 1
        return url in self._convicted.get(url, ()) or bool(is_a_family)


def _form_of(url: str) -> str:
    origin = parse_url(url).origin
    return origin + _VARYING.sub("*", url[len(origin) :])
