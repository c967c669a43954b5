"""Heuristics for cookies: what each is for, and which to evict when the header grows too long."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from http.cookiejar import Cookie
from typing import NamedTuple

from sitecrawler.utils.urls import parse_url

# Many servers reject 8 kB of headers with a 400.
_LONGEST_HEADER = 6500
_NAME_STEM = 6
_SHORTEST_TOKEN = 16
_VIEWS = (
    "lang|lng|locale|sprache|idioma|region|country|currency|theme|skin|layout|view|mobile|desktop"
)
_PREFERENCE = re.compile(f"{_VIEWS}|pref|sort|mode|per.?page", re.IGNORECASE)
_SWITCH = re.compile(
    rf"(?:set|switch|change)[_-]?(?:{_VIEWS})|(?:^|[/?&_-])(?:{_VIEWS})(?:uage|mode)?[=/?][^\W\d]",
    re.IGNORECASE,
)
_LOCALE = re.compile(r"(?!ok|on|no)[a-z]{2}(?:[-_][a-z]{2,4})?", re.IGNORECASE)
_SESSION = re.compile(
    r"sess|sid$|token|csrf|xsrf|auth(?!or)|nonce|^__cf|^cf_|^awsalb", re.IGNORECASE
)
_CONSENT = re.compile(
    r"consent|cookie.?(?:pref|polic|notice)|accept|agree|gdpr|verified", re.IGNORECASE
)
_EXPIRED = re.compile(r"max-age\s*=\s*(?:-|0\s*(?:;|$))|expires\s*=[^;]*\b19\d\d\b", re.IGNORECASE)


def surplus(cookies: Iterable[Cookie]) -> Iterator[Cookie]:
    """Yield the cookies to evict so that each domain's and path's header is short enough.

    The oldest of the largest group of similar names goes first, so a lone session cookie stays.
    """
    places: defaultdict[tuple[str, str], list[Cookie]] = defaultdict(list)
    for cookie in cookies:
        places[cookie.domain.lstrip("."), cookie.path].append(cookie)
    for held in places.values():
        while _size(held) > _LONGEST_HEADER:
            by_stem: defaultdict[str, list[Cookie]] = defaultdict(list)
            for cookie in held:
                by_stem[cookie.name[:_NAME_STEM]].append(cookie)
            largest = max(by_stem.values(), key=lambda group: (len(group) > 1, _size(group)))
            held.remove(largest[0])
            yield largest[0]


def _size(cookies: list[Cookie]) -> int:
    return sum(len(f"{cookie.name}={cookie.value}; ") for cookie in cookies)


class SetCookie(NamedTuple):
    """A parsed Set-Cookie header."""

    name: str
    value: str
    deletes: bool

    @classmethod
    def read(cls, line: str) -> "SetCookie":
        name, _, value = line.partition(";")[0].partition("=")
        return cls(name.strip(), value.strip(' "'), not value or bool(_EXPIRED.search(line)))

    def is_preference(self, url: str) -> bool:
        """Return whether its name, its value or the URL that set it suggests a display choice."""
        if self.is_consent:
            return False
        after_host = parse_url(url).after_host
        words = re.split(r"[/?&=.]", after_host.lower())
        is_echo = len(self.value) > 1 and self.value.lower() in words
        is_named = _PREFERENCE.search(self.name) or _SWITCH.search(after_host)
        return bool(is_echo or is_named or _LOCALE.fullmatch(self.value))

    @property
    def is_consent(self) -> bool:
        return bool(_CONSENT.search(self.name))

    @property
    def may_sign_in(self) -> bool:
        """Whether it may be a sign-in cookie, rather than a consent or a preference."""
        return bool(_SESSION.search(self.name)) or not (self.is_consent or self.is_preference(""))

    def is_needed(self, url: str, held: str | None, is_redirect: bool) -> bool:
        """Return whether it maintains a session or a consent. `held` is its value in the jar."""
        # A link that switches a preference usually redirects, and may store it in the session.
        if self.is_preference(url) or is_redirect:
            return self.is_consent
        is_token = held is not None and len(held) >= _SHORTEST_TOKEN
        return is_token or self.is_consent or bool(_SESSION.search(self.name))
