"""Looks for the logout link in a menu, on a site where no words show which it is.

Each link of the menu is first requested as a guest. A link that treats a guest as only a logout
link would is skipped. One that merely might be the logout link goes last, where it costs no page.
"""

from collections.abc import Collection, Mapping

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.actions import ASKED_AS_GUEST
from sitecrawler.features.login.facts import facts_of
from sitecrawler.features.login.logout_urls import Suspicion
from sitecrawler.features.login.menu import may_be_a_logout_link
from sitecrawler.features.login.requests import SessionResponse
from sitecrawler.features.login.session import Session
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.net.cookie_rules import SetCookie
from sitecrawler.net.failures import FailedError
from sitecrawler.net.meta import ANONYMOUS
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import Access, place_of
from sitecrawler.page.risks.link_address import address_of
from sitecrawler.utils.headers import as_text
from sitecrawler.utils.urls import parse_url

_NOTE = "menu"
_PAGES_READ = 20
_MOST_LINKS = 40
_LOGOUT_LINK = Failure(Reason.ACTION, "it answers a guest as a link to sign out does", False)
_GOES_LAST = Failure(Reason.SIGNED_OUT, "it may sign out", False)


class MenuFilter:
    """The filter that withholds the session from menu links that may log out."""

    def __init__(self, crawl: SiteCrawl, session: Session) -> None:
        self._session = session
        self._requests = session.requests
        self._gate = crawl.gate
        self._ledger = crawl.ledger
        # With max_depth, the order of requests sets the depths.
        self._may_reorder = crawl.arguments.max_depth is None
        self._menu: dict[str, int] = {}  # as `menu_in` gives it
        self._pages = self._links = 0
        self._has_found_logout = False  # whether a logout link is known by its words
        self._guest_responses: dict[str, SessionResponse] = {}  # for the session's pages

    @property
    def wants_menu(self) -> bool:
        """Whether the next page's menu is to be read."""
        return not self._has_found_logout and self._pages < _PAGES_READ

    async def saw_page(self, menu: Mapping[str, int], access: Access) -> None:
        """Note a page's menu before its links are queued, for a resume and for other workers."""
        self._pages += 1
        self._has_found_logout |= access.signs_out
        if self._has_found_logout or self._pages > _PAGES_READ:
            return
        found = sorted(menu.items(), key=lambda each: each[1], reverse=True)
        may_request = self._session.checker.may_request
        new = [x for x in found if x[0] not in self._menu and may_be_a_logout_link(x[0])]
        if new := [x for x in new if may_request(x[0])][: max(0, _MOST_LINKS - len(self._menu))]:
            self._menu |= (await self._ledger.notes()).get(_NOTE, {}) | dict(new)
            await self._ledger.note(_NOTE, self._menu)

    async def raise_if_withheld(self, entry: Entry, cookies: Collection[str]) -> None:
        """Raise `FailedError` for a link that gets the session last or never.

        `cookies` are the names of the session's cookies.
        """
        if self._has_found_logout or not cookies or self._gate.allows_action(entry.url):
            return
        self._links += 1
        if self._links <= _MOST_LINKS:  # an earlier run or another worker may have read the menu
            self._menu |= (await self._ledger.notes()).get(_NOTE, {})
        if (place := self._menu.get(entry.url)) is None:
            return
        own = await self._requests.send(entry.url, ANONYMOUS)
        if own.access.is_page and own.page and entry.url in own.page.links:
            return  # a guest's menu has it too
        usual = await self._usual_refusal(entry)
        clears = _deletes_a_cookie(own, cookies) and not (
            usual and _deletes_a_cookie(usual, cookies)
        )
        is_odd = usual is not None and _redirects_like_a_logout(own.access, usual.access)
        if (clears and usual) or (is_odd and place):
            entry.facts["as_guest"] = True
            await self._ledger.note(ASKED_AS_GUEST, entry.url)
            raise FailedError(_LOGOUT_LINK)
        if (clears or is_odd or place) and self._may_reorder and "suspicion" not in entry.facts:
            weight = place + 1_000_000 * (clears or is_odd)
            facts_of(entry)["suspicion"] = list(Suspicion(0, True, True, weight))
            raise FailedError(_GOES_LAST)

    async def _usual_refusal(self, link: Entry) -> SessionResponse | None:
        """Return how the site turns a guest away from a page that the session has given."""
        checker = self._session.checker
        for url in filter(checker.may_request, [link.referrer, *checker.proven]):
            if url not in self._guest_responses:
                self._guest_responses[url] = await self._requests.send(url, ANONYMOUS)
            guests = self._guest_responses[url].access
            if guests.asks or guests.status == 403:
                return self._guest_responses[url]
        return None


def _deletes_a_cookie(result: SessionResponse, cookies: Collection[str]) -> bool:
    lines = result.response.headers.getlist("Set-Cookie") if result.response else ()
    return any(
        each.deletes and each.name in cookies for each in map(SetCookie.read, map(as_text, lines))
    )


def _redirects_like_a_logout(own: Access, usual: Access) -> bool:
    """Return whether a guest is sent home or to sign in, with no return address, unlike usual."""
    if not own.to or own.kind == usual.kind or parse_url(own.to).query:
        return False
    is_home = address_of(own.to).segments in ((), ("index",))
    return is_home or place_of(own.to) == place_of(usual.to)
