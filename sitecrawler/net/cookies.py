"""Decides which cookies a request carries, and which of a response's cookies are kept.

A crawler follows every link, including "Deutsch" and "mobile view". If it kept their cookies, each
page would depend on the links fetched before it. So a cookie is in one of two places: in the jar,
which requests carry, or put aside under the URL that set it, its "setter".

A Set-Cookie header goes to the jar if

- the user chose the request (a start URL, a spider's own request or a sign-in), or it is for
  robots.txt. The name then becomes protected: no followed link may delete that cookie.
- it deletes a cookie that is not protected.
- its name is proven, which means that the site is known to need it, and it is no preference.
- it repeats the jar's value, or `SetCookie.is_needed` takes it for a session or a consent.

Any other cookie is put aside, and any other deletion is ignored. When a URL is refused, the outages
feature retries it with each of `Jar.candidates`, by naming the setters in the request's COOKIES_OF.
If that turns the refusal into a page, `Jar.admit` moves those cookies to the jar and marks their
names as proven. A preference is never proven: it joins only if the caller allows it and the jar has
no value for it yet. `Jar.trust` makes the names of the user's session both proven and protected.

All of this state is saved in the ledger's notes, so it survives a resume.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.config.credentials import Credentials
from sitecrawler.config.secrets import Audience
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.net.cookie_rules import SetCookie
from sitecrawler.net.cookie_store import CookieStore, new_jar
from sitecrawler.net.meta import (
    ADMISSIONS,
    ANONYMOUS,
    COOKIES_OF,
    ELSEWHERE,
    GENERATION,
    LEASE,
    OWN,
    ROLE,
    SESSION,
    SIGNING_IN,
)
from sitecrawler.net.redirects import Cookies
from sitecrawler.utils.headers import as_text
from sitecrawler.utils.url_keys import digest

_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_MOST_ASIDE = 64
_MOST_NAMES = 200


class Candidate(NamedTuple):
    """A set of put-aside cookies to try on a refused URL, with the URLs that set them."""

    names: str
    setters: list[str]
    is_preference: bool


class Jar:
    """The crawl's cookies. `audience` limits where they go, if they may be a user's session."""

    def __init__(self, crawler: Crawler, ledger: Ledger, audience: Audience | None) -> None:
        self._audience = audience
        self._crawler = crawler
        self._ledger = ledger
        self._store = CookieStore(crawler, ledger)
        self._aside: dict[str, list[str]] = {}  # Set-Cookie headers, by the URL that sent them
        self._proven: set[str] = set()  # names that the site needs, so that any URL may set them
        self._protected: set[str] = set()  # names that no followed link may delete
        # Counts sign-ins, so that a late response to an older session cannot spoil the new one.
        self.generation = 0
        self._admissions = 0

    @property
    def cookies(self) -> list[dict[str, Any]]:
        return self._store.saved

    @property
    def has_any_aside(self) -> bool:
        return bool(self._aside)

    @property
    def values(self) -> dict[str, str]:
        """The values of the cookies that carry the session, by name."""
        return {
            each["name"]: each["value"] for each in self.cookies if each["name"] in self._proven
        }

    def changed_since(self, values: Mapping[str, str]) -> set[str]:
        return {name for name, value in self.values.items() if value != values.get(name)}

    def restore(self, notes: Notes) -> None:
        if self._crawler.settings.getbool("COOKIES_ENABLED"):
            self.load(notes.get("cookies", []))
            self._aside, proven, protected = notes.get("cookies aside", ({}, (), ()))
            self._proven, self._protected = set(proven), set(protected)

    def load(self, cookies: list[dict[str, Any]]) -> None:
        self._store.load(cookies)

    async def take_given(self, credentials: Credentials, notes: Notes) -> None:
        """Store the user's cookies if they are new. The site may have renewed the old ones."""
        if credentials.are_new(notes) and self._crawler.settings.getbool("COOKIES_ENABLED"):
            await self.forget(credentials.cookie_names)
            await self.trust(credentials.cookie_names)
            for cookie in credentials.cookies:
                await self._store.keep(Request(cookie.url), [cookie.set_cookie])

    async def trust(self, names: Iterable[str]) -> None:
        """Mark these names as the session's: any URL may renew them, and none may delete them."""
        self._proven.update(names)
        self._protected |= self._proven
        await self._note_aside()

    async def forget(self, names: Collection[str]) -> None:
        await self._store.forget(names)

    def add_to(self, request: Request) -> None:
        request.meta[ADMISSIONS] = self._admissions
        if self._is_exposed(request):
            request.headers.pop("Cookie", None)
            return
        setters = request.meta.get(COOKIES_OF)
        if not (self._store.is_loaded or request.cookies or setters) or _is_anonymous(request):
            return
        given = request.headers.get("Cookie")  # from DEFAULT_REQUEST_HEADERS
        self._store.add_to(request)
        if given or setters:
            held = request.headers.get("Cookie")
            if header := merged(given, held, self._set_by(setters or (), request.url)):
                request.headers["Cookie"] = header

    async def take_from(self, request: Request, response: Response) -> None:
        if b"Set-Cookie" not in response.headers or _is_anonymous(request):
            return
        if self._is_exposed(request):  # sent without our cookies, so it gets a guest's
            return
        if request.meta.get(GENERATION, self.generation) != self.generation:
            return
        # Drop cookies with control characters, as browsers do. They make later requests invalid.
        offered = [
            each for each in response.headers.getlist("Set-Cookie") if not _CONTROL.search(each)
        ]
        response.headers.setlist("Set-Cookie", offered)
        lines, url = list(map(as_text, offered)), request.url
        if GENERATION in request.meta:
            # If a cookie was renewed after this request left, the site may have rejected the old
            # value and set a guest's. So ignore what the response says about that cookie.
            sent = list(
                map(SetCookie.read, as_text(request.headers.get("Cookie") or b"").split(";"))
            )
            now = self.values
            old = {each.name for each in sent if each.name in now}
            old -= {
                each.name for each in sent if (now.get(each.name) or "").strip('"') == each.value
            }
            lines = [line for line in lines if SetCookie.read(line).name not in old]
        if _is_chosen_by_user(request):
            kept = lines
            names = {SetCookie.read(line).name for line in lines}
            has_changed = len(self._protected) < _MOST_NAMES and not names <= self._protected
            self._protected |= names if has_changed else set()
        else:
            is_redirect = 300 <= response.status < 400
            kept = [
                line for line in lines if self._is_harmless(SetCookie.read(line), url, is_redirect)
            ]
            aside = [
                line for line in lines if line not in kept and not SetCookie.read(line).deletes
            ]
            has_changed = self._put_aside(url, aside)
        await self._store.keep(request, kept)
        if has_changed:
            await self._note_aside()

    def for_url(self, url: str, setters: Iterable[str] = ()) -> Cookies:
        """Return the cookies that a request would carry, including those of `setters`."""
        given = self._crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        meta = {"verbatim_url": True, COOKIES_OF: self.setters_among(setters)}
        request = Request(url, headers=given, meta=meta)
        self.add_to(request)
        return carried_by(request)

    def for_scripts(self, url: str) -> list[tuple[str, str]]:
        """Return the names and values of the cookies that a script at the URL may read."""
        request = Request(url, meta={"verbatim_url": True})
        self.add_to(request)
        hidden = {each["name"] for each in self.cookies if "rest" in each}
        sent = as_text(request.headers.get("Cookie") or b"")
        pairs = (each.partition("=") for each in sent.split("; "))
        return [(name, value) for name, _, value in pairs if name and name not in hidden]

    def setters_among(self, urls: Iterable[str]) -> list[str]:
        return [url for url in urls if url in self._aside]

    def candidates(self) -> list[Candidate]:
        """Return the cookies to try on a refused URL: all plain ones, then each preference."""
        latest = {
            cookie.name: (url, cookie.is_preference(url))
            for url, lines in self._aside.items()
            for cookie in map(SetCookie.read, lines)
            if cookie.name not in self._proven or self._store.value_of(cookie.name) != cookie.value
        }
        plain = {name: url for name, (url, is_preference) in latest.items() if not is_preference}
        together = Candidate(" ".join(sorted(plain)), list(dict.fromkeys(plain.values())), False)
        singly = [
            Candidate(name, [url], True) for name, (url, _) in latest.items() if name not in plain
        ]
        return [together] * bool(plain) + singly

    def has_admitted_since(self, request: Request) -> bool:
        """Return whether cookies have been admitted since the request was given its own."""
        return bool(request.meta.get(ADMISSIONS, self._admissions) < self._admissions)

    async def admit(self, setters: Iterable[str], with_preferences: bool) -> None:
        """Move the setters' cookies to the jar."""
        before, proven = self.cookies, len(self._proven)
        for url in self.setters_among(setters):
            kept = []
            for line in self._aside[url]:
                cookie = SetCookie.read(line)
                if not cookie.is_preference(url):
                    self._proven.add(cookie.name)
                    kept.append(line)
                elif with_preferences and self._store.value_of(cookie.name) is None:
                    kept.append(line)  # the site requires a choice, and the first one stays
            self._store.put(Request(url, meta={"verbatim_url": True}), kept)
        # Count before awaiting. A refusal that came meanwhile would find nothing left to try.
        if self.cookies != before:
            self._admissions += 1
            await self._store.save()
        if len(self._proven) > proven:
            await self._note_aside()

    def _is_exposed(self, request: Request) -> bool:
        return self._audience is not None and self._audience.is_exposed(request.url)

    def _is_harmless(self, cookie: SetCookie, url: str, is_redirect: bool) -> bool:
        held = self._store.value_of(cookie.name)
        if cookie.deletes:
            return cookie.name not in self._protected
        if cookie.name in self._proven:
            return not cookie.is_preference(url)
        return cookie.value == held or cookie.is_needed(url, held, is_redirect)

    def _put_aside(self, url: str, lines: list[str]) -> bool:
        """Put cookies aside, and return whether a name is new. A new value is not worth saving."""
        if not lines:
            return False
        known = {line.partition("=")[0] for each in self._aside.values() for line in each}
        self._aside.pop(url, None)
        self._aside[url] = lines
        if len(self._aside) > _MOST_ASIDE:
            del self._aside[next(iter(self._aside))]
        return any(line.partition("=")[0] not in known for line in lines)

    async def _note_aside(self) -> None:
        state = [self._aside, sorted(self._proven), sorted(self._protected)]
        await self._ledger.note("cookies aside", state)

    def _set_by(self, setters: Iterable[str], url: str) -> bytes | None:
        jar, request = new_jar(), Request(url, meta={"verbatim_url": True})
        for setter in self.setters_among(setters):
            response = Response(setter, headers={"Set-Cookie": self._aside[setter]})
            jar.extract_cookies(response, Request(setter))
        jar.add_cookie_header(request)
        return request.headers.get("Cookie")


def _is_chosen_by_user(request: Request) -> bool:
    """Return whether the request is for a start URL, robots.txt, a sign-in or the user's code."""
    if entry := request.meta.get(LEASE):
        return entry.is_start or "request" in entry.facts
    return OWN not in request.meta or request.meta.get(ROLE) == "robots" or _signs_in(request)


def _signs_in(request: Request) -> bool:
    return request.meta.get(SESSION) == SIGNING_IN


def _is_anonymous(request: Request) -> bool:
    return request.meta.get(SESSION) == ANONYMOUS or request.meta.get(ROLE) == ELSEWHERE


def merged(*headers: bytes | None) -> bytes:
    """Join Cookie headers. Of two cookies with one name, the later header's wins."""
    pairs: list[bytes] = []
    for header in filter(None, headers):
        names = _names(header)
        earlier = [pair for pair in pairs if _names(pair).isdisjoint(names)]
        pairs = [*filter(None, map(bytes.strip, header.split(b";"))), *earlier]
    return b"; ".join(pairs)


def carried_by(request: Request) -> Cookies:
    header = request.headers.get("Cookie") or b""
    return digests_of(header)


def digests_of(header: bytes) -> Cookies:
    return Cookies(digest(repr(sorted(_names(header))))[:8], digest(repr(header))[:8])


def _names(header: bytes) -> set[bytes]:
    return {pair.partition(b"=")[0].strip() for pair in header.split(b";") if pair}
