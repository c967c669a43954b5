"""Which link ends the session, where nothing marks it as one that would."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.utils.urls import parse_url

_TESTED_AT_ONCE = 3
_MOST_REMEMBERED = 10_000
# The page to come back to, or a part of the path or a value that is an id or a token.
_VARYING = re.compile(r"(?<==)[^&]*(?:/|%2[fF])[^&]*|(?<=[=/])(?=[^/&?=]*\d)[^/&?=]+(?=[/&?]|$)")


class Suspicion(NamedTuple):
    """Of a URL that was asked for as the session ended. The likeliest culprit's are the highest."""

    session_ends: int  # how often that has happened to it
    is_in_unknown_section: bool  # no page is known in its section
    has_odd_response: bool  # its answer is not what guests get
    earliness: float

    @property
    def is_strong(self) -> bool:
        return self.is_in_unknown_section or self.has_odd_response


class LogoutUrls:
    def __init__(self) -> None:
        self._retries: Counter[str] = Counter()
        self._ruled_out: set[str] = set()
        self._page_patterns: set[str] = set()
        self._confirmed: dict[str, set[str]] = {}  # URLs, by their pattern and by themselves
        self._suspected: dict[str, set[str]] = {}

    def count_retry(self, url: str) -> int:
        self._retries[url] += 1
        return self._retries[url]

    def retries(self, url: str) -> int:
        return self._retries[url]

    def reset_retries(self, url: str) -> None:
        """It has been answered within a session."""
        self._retries.pop(url, None)

    def to_test(self, suspects: Sequence[tuple[Suspicion, str]]) -> list[str]:
        """Most sessions end by themselves, so at a first strike only the likeliest is tried."""
        ranked = sorted((each for each in suspects if each[1] not in self._ruled_out), reverse=True)
        return [
            url
            for place, (suspicion, url) in enumerate(ranked[:_TESTED_AT_ONCE])
            if suspicion.session_ends > 1 or (place == 0 and suspicion.is_strong)
        ]

    def rule_out(self, url: str) -> None:
        if len(self._ruled_out) > _MOST_REMEMBERED:
            self._ruled_out.clear()
        self._ruled_out.add(url)

    def saw_page(self, url: str) -> None:
        if len(self._page_patterns) < _MOST_REMEMBERED:
            self._page_patterns.add(_pattern_of(url))

    def matches_a_page(self, url: str) -> bool:
        return _pattern_of(url) in self._page_patterns

    def pattern_to_skip(self, url: str) -> str:
        """What its like have in common, unless one of them has been a page."""
        is_known = len(self._page_patterns) >= _MOST_REMEMBERED or self.matches_a_page(url)
        return url if is_known else _pattern_of(url)

    def confirm(self, url: str, pattern: str) -> None:
        self._confirmed.setdefault(pattern, set()).add(url)
        self._confirmed.setdefault(url, set()).add(url)

    def add_suspect(self, url: str, pattern: str) -> None:
        """It was asked for as an earlier run's session ended."""
        self._suspected.setdefault(pattern, set()).add(url)

    def matches_a_suspect(self, url: str) -> bool:
        is_like = bool(self._suspected) and _pattern_of(url) in self._suspected
        return is_like and not self.matches_a_page(url)

    def is_confirmed(self, url: str) -> bool:
        """One that is convicted speaks for its like, if another of them has ended a session too."""
        if not self._confirmed:
            return False
        confirmed = self._confirmed.get(pattern := _pattern_of(url), set())
        is_a_family = confirmed and len(confirmed | self._suspected.get(pattern, set())) > 1
        return url in self._confirmed.get(url, ()) or bool(is_a_family)


def _pattern_of(url: str) -> str:
    origin = parse_url(url).origin
    return origin + _VARYING.sub("*", url[len(origin) :])
