"""Checks whether the session is alive, by requesting known-good pages again.

A *known-good page* is one that the session has been given, with the `Access` that it showed then.
A public page looks the same with or without a session, so it shows nothing. A known-good page is
*proven* once a request with no session has got less from it, and *public* if that got as much.

A check requests a few known-good pages in turn, the proven ones first, and never the public ones:

- If a page comes back only after redirects that lead to itself, the result is REFRESHED.
- If a page is unchanged and proven, the result is ALIVE. Where no proof is needed, an unchanged
  page with a logout link is enough. Where it is, the page is requested as a guest to prove it.
- If two pages give less than before, the result is ENDED. A single one may just have been deleted,
  so the check goes on and needs proof. That page is forgotten if another one shows ALIVE.
- When the pages run out, the result is ENDED if one gave less, UNREACHABLE if a request failed,
  and otherwise UNKNOWN.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import chain
from typing import Any, NamedTuple

from sitecrawler.config.scope import site_of
from sitecrawler.features.login.requests import SessionRequests, SessionResponse
from sitecrawler.net.meta import ANONYMOUS, SIGNED_IN
from sitecrawler.net.probes import follow_redirects
from sitecrawler.page.access import Access
from sitecrawler.page.summary import is_respelling, names_a_page
from sitecrawler.utils.urls import parse_url

_MOST_SECTIONS = 200
_MOST_PROVEN = 4
_MOST_CHECKED = 10
_CHECKED_WITHOUT_PROOF = 4
_MOST_HOPS = 6
_ENOUGH_PUBLIC = 20
_MOST_NOTED = 12


class SessionState(Enum):
    """What a check shows of the session."""

    ALIVE = auto()
    REFRESHED = auto()  # the session had lapsed, and the site's own redirects renewed it
    ENDED = auto()
    UNKNOWN = auto()  # no page is known that needs the session
    UNREACHABLE = auto()


class CheckResult(NamedTuple):
    """A check's outcome and, if the session has ended, the page that shows it."""

    state: SessionState
    url: str = ""  # a known-good page that has changed
    access: Access | None = None  # what that page gives now


class SessionChecker:
    """The known-good pages of a session, and the check that requests them again."""

    def __init__(self, requests: SessionRequests, may_request: Callable[[str], bool]) -> None:
        self._requests = requests
        self.may_request = may_request
        self._proven: dict[str, Access] = {}
        # By section, the first page that looked most signed in, and the next few like it. Not the
        # latest: once a session has ended unseen, only public pages come.
        self._best: dict[str, tuple[str, Access]] = {}
        self._others: dict[str, list[tuple[str, Access]]] = {}
        self._usual: dict[str, Access] = {}  # by site, the page that looked most signed in
        self._public: set[str] = set()
        self._data: set[str] = set()  # the URLs that `try_data` has tried
        self.has_changes = False  # since the last `dump`

    @property
    def has_proof(self) -> bool:
        return bool(self._proven)

    @property
    def proven(self) -> list[str]:
        return list(self._proven)

    @property
    def looks_all_public(self) -> bool:
        return len(self._public) >= _ENOUGH_PUBLIC and not self.looks_signed_in

    def knows_section(self, url: str) -> bool:
        return bool(parse_url(url).section) and _section(url) in self._best

    @property
    def looks_signed_in(self) -> bool:
        return self.has_proof or any(page.signs_out for page in self._usual.values())

    @property
    def looks_signed_out(self) -> bool:
        return not self.looks_signed_in and any(page.signs_in for page in self._usual.values())

    def in_context(self, url: str, access: Access) -> Access:
        """Take a page with only a sign-in form as asking to sign in, unless the form is usual."""
        usual = self._usual_at(url)
        is_instead = access.is_only_form and usual is not None and not usual.has_form
        return access._replace(asks=True) if is_instead else access

    def is_suspect(self, url: str, access: Access) -> bool:
        """Return whether a site might give this response to a guest in place of a page."""
        # Django gives 400 if the session is deleted during a request.
        if access.asks or access.status >= 400:
            return True
        if access.to:
            return not is_respelling(url, access.to)
        if access.status == 204:  # as from a link that only acts
            return names_a_page(url)
        usual = self._usual_at(url)
        return access.is_page and usual is not None and access.is_less_than(usual)

    def _usual_at(self, url: str) -> Access | None:
        """Return how a page near this URL looks to someone who is signed in."""
        best = self._best.get(_section(url))
        return best[1] if best else self._usual.get(_site(url))

    def saw(self, url: str, page: Access) -> None:
        """Consider a page that the session was given as a known-good page."""
        section, usual = _section(url), self._usual.get(_site(url))
        if usual is None or page.rank > usual.rank:
            self._usual[_site(url)] = page
        best = self._best.get(section)
        if page.rank > best[1].rank if best else len(self._best) < _MOST_SECTIONS:
            self._best[section] = url, page
            self.has_changes |= len(self._best) <= _MOST_NOTED or page != usual
        elif best and page.rank == best[1].rank:
            others = self._others.setdefault(section, [])
            others += [(url, page)] * (len(others) < _MOST_CHECKED and url != best[0])

    def prove(self, url: str, page: Access) -> None:
        if url not in self._proven and len(self._proven) < _MOST_PROVEN:
            self._proven[url], self.has_changes = page, True

    async def try_data(self, url: str) -> None:
        """Try to prove a URL of an app's data, since the app's shell is the same for everyone."""
        if self._proven or url in self._data or len(self._data) >= _MOST_CHECKED:
            return
        self._data.add(url)
        data = (await self._requests.send(url, SIGNED_IN)).access  # with no header of the app's
        if data.status == 204 and await self._requests.gives_a_guest_less(url, data):
            self.prove(url, data)

    def forget(self, url: str) -> None:
        self._proven.pop(url, None)
        section = _section(url)
        self._others[section] = [each for each in self._others.get(section, ()) if each[0] != url]
        if self._best.get(section, ("",))[0] == url:
            del self._best[section]

    async def check(self, urls: Sequence[str], needs_proof: bool) -> CheckResult:
        """Return the session's state on the site of `urls`, whose responses are suspect."""
        changed: list[CheckResult] = []
        otherwise = SessionState.UNKNOWN
        for url, page in self._pages_to_check(urls)[
            : _MOST_CHECKED if needs_proof else _CHECKED_WITHOUT_PROOF
        ]:
            now, is_refreshed = await self._fetch_again(url)
            if not now.status:
                otherwise = SessionState.UNREACHABLE
            elif now.is_less_than(page):
                changed.append(CheckResult(SessionState.ENDED, url, now))
                if len(changed) > 1:
                    break
            elif is_refreshed:
                return CheckResult(SessionState.REFRESHED)
            elif await self._confirms_session(url, page, needs_proof or bool(changed)):
                for gone in changed:
                    self.forget(gone.url)
                return CheckResult(SessionState.ALIVE)
        return min(changed, key=_gives_a_page, default=CheckResult(otherwise))

    async def rejects_cookies(self, url: str, cookies: bytes) -> bool:
        """Return whether the site's best known-good page gives less for this Cookie header."""
        for known_url, page in self._pages_to_check([url])[:1]:
            return await self._requests.gives_a_guest_less(known_url, page, {"Cookie": cookies})
        return False

    def dump(self) -> list[Any]:
        self.has_changes = False
        best = sorted(self._best.values(), key=lambda each: each[1].rank, reverse=True)
        return [list(self._proven.items()), best[:_MOST_NOTED]]

    def load(self, dumped: Sequence[Any]) -> None:
        for url, page in dumped[0]:
            self.prove(url, Access(*page))
        for url, page in dumped[1]:
            self.saw(url, Access(*page))
        self.has_changes = False

    def _pages_to_check(self, urls: Sequence[str]) -> list[tuple[str, Access]]:
        """Return the site's known-good pages, the most telling first."""
        site, sections = _site(urls[0]), set(map(_section, urls))
        others = [*self._best.values(), *chain.from_iterable(self._others.values())]
        others.sort(
            key=lambda each: (each[1].signs_out, _section(each[0]) in sections), reverse=True
        )
        pages = dict([*self._proven.items(), *others])
        return [
            (url, page)
            for url, page in pages.items()
            if _site(url) == site and url not in self._public
        ]

    async def _fetch_again(self, url: str) -> tuple[Access, bool]:
        """Return what the URL gives, and whether that took redirects, as to renew a session."""

        async def fetch(at: str) -> tuple[SessionResponse, str]:
            response = await self._requests.send(at, SIGNED_IN)
            to = response.access.to
            return response, to if to and self.may_request(to) else ""

        first, *later = await follow_redirects(url, fetch, _MOST_HOPS + 1)
        if later and later[-1].url == url and later[-1].access.is_page:
            return later[-1].access, True
        return first.access, False

    async def _confirms_session(self, url: str, page: Access, needs_proof: bool) -> bool:
        """Return whether an unchanged page shows a live session. Prove it first if need be."""
        if url in self._proven or not needs_proof:
            return url in self._proven or page.signs_out
        as_guest = (await self._requests.send(url, ANONYMOUS)).access
        if as_guest.status and as_guest.is_less_than(page):
            self.prove(url, page)
            return True
        if as_guest.status:
            self._public.add(url)
            others = self._others.get(_section(url), [])
            others[:] = [each for each in others if each[0] != url]
        return False


def _gives_a_page(result: CheckResult) -> bool:
    """Return whether the URL still gives a page, which tells less of how guests are refused."""
    return result.access is not None and result.access.is_page


def _site(url: str) -> str:
    return ":".join(site_of(url))


def _section(url: str) -> str:
    return f"{_site(url)}/{parse_url(url).section}"
