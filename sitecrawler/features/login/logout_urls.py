"""The URLs that end the session, or may, although nothing marks them as logout links."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.utils.urls import parse_url

_TESTED_AT_ONCE = 3
_MOST_REMEMBERED = 10_000
# This matches a return address, or a path segment or value that is an id or a token.
_VARYING = re.compile(r"(?<==)[^&]*(?:/|%2[fF])[^&]*|(?<=[=/])(?=[^/&?=]*\d)[^/&?=]+(?=[/&?]|$)")


class Suspicion(NamedTuple):
    """The signs that a URL ended the session. The likeliest URL's sort highest."""

    session_ends: int  # how often a session has ended as it was requested
    is_in_unknown_section: bool  # no page is known in its section
    has_odd_response: bool  # its response is not what guests get
    earliness: float  # minus the time it was sent. Unsent links have 0, or a `MenuFilter` weight.

    @property
    def is_strong(self) -> bool:
        return self.is_in_unknown_section or self.has_odd_response


class LogoutUrls:
    """The confirmed, suspected and ruled-out logout URLs, and their patterns.

    A pattern is a URL with its ids, tokens and return address masked.
    """

    def __init__(self) -> None:
        self._retries: Counter[str] = Counter()
        self._ruled_out: set[str] = set()
        self._page_patterns: set[str] = set()
        self._confirmed: dict[str, set[str]] = {}  # URLs, by pattern and by URL
        self._suspected: dict[str, set[str]] = {}

    def count_retry(self, url: str) -> int:
        """Count one more retry of the URL for the session's sake, and return its total."""
        self._retries[url] += 1
        return self._retries[url]

    def retries(self, url: str) -> int:
        return self._retries[url]

    def reset_retries(self, url: str) -> None:
        """Forget the URL's retries, as when it has got a response within a session."""
        self._retries.pop(url, None)

    def to_test(self, suspects: Sequence[tuple[Suspicion, str]]) -> list[str]:
        """Return the URLs that are worth a test.

        Most sessions end by themselves, so of the URLs that meet their first end, only the
        likeliest is tested.
        """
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
        """Return the URL's pattern, or only the URL if a page may have the same pattern."""
        is_known = len(self._page_patterns) >= _MOST_REMEMBERED or self.matches_a_page(url)
        return url if is_known else _pattern_of(url)

    def confirm(self, url: str, pattern: str) -> None:
        self._confirmed.setdefault(pattern, set()).add(url)
        self._confirmed.setdefault(url, set()).add(url)

    def add_suspect(self, url: str, pattern: str) -> None:
        """Remember a URL that was requested as an earlier run's session ended."""
        self._suspected.setdefault(pattern, set()).add(url)

    def matches_a_suspect(self, url: str) -> bool:
        is_like = bool(self._suspected) and _pattern_of(url) in self._suspected
        return is_like and not self.matches_a_page(url)

    def is_confirmed(self, url: str) -> bool:
        """Return whether the URL is confirmed, by itself or by its pattern.

        A pattern needs one confirmed URL, and a second that is confirmed or suspected.
        """
        if not self._confirmed:
            return False
        confirmed = self._confirmed.get(pattern := _pattern_of(url), set())
        is_a_family = confirmed and len(confirmed | self._suspected.get(pattern, set())) > 1
        return url in self._confirmed.get(url, ()) or bool(is_a_family)


def _pattern_of(url: str) -> str:
    origin = parse_url(url).origin
    return origin + _VARYING.sub("*", url[len(origin) :])
