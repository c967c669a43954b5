"""Looks for a menu's link to sign out, on a site where no words show which it is.

Each link of the menu is first asked for as a guest. One that treats a guest as only a sign-out
would is left out. One that merely might be the way out goes last, where it costs no page.
"""

from collections.abc import Collection, Mapping

from sitecrawler.features.actions import ASKED_AS_GUEST
from sitecrawler.features.actions.link_address import address_of
from sitecrawler.features.login.culprits import Clues
from sitecrawler.features.login.facts import facts_of
from sitecrawler.features.login.menu import may_be_a_way_out
from sitecrawler.features.login.requests import SessionRequests, SessionResponse
from sitecrawler.features.login.session import Session
from sitecrawler.ledger.protocols import Journal
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.net.cookie_rules import Offer
from sitecrawler.net.failures import FailedError
from sitecrawler.net.meta import ANONYMOUS
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import Access, place_of
from sitecrawler.utils.headers import as_text
from sitecrawler.utils.urls import parse_url

_NOTE = "menu"
_PAGES_READ = 20
_MOST_LINKS = 40
_SIGNS_OUT = Failure(Reason.ACTION, "it answers a guest as a link to sign out does", False)
_GOES_LAST = Failure(Reason.SIGNED_OUT, "it may sign out", False)


class LogoutLinks:
    def __init__(
        self, session: Session, visits: SessionRequests, journal: Journal, may_reorder: bool
    ) -> None:
        self._session = session
        self._visits = visits
        self._journal = journal
        self._may_reorder = may_reorder  # with max_depth, the order of requests sets the depths
        self._menu: dict[str, int] = {}  # as `menu_in` gives it
        self._pages = self._links = 0
        self._is_known = False  # the link to sign out, by its words
        self._answers: dict[str, SessionResponse] = {}  # that a guest got for pages of the session

    @property
    def wants_menu(self) -> bool:
        """Whether the next page's menu is to be read."""
        return not self._is_known and self._pages < _PAGES_READ

    async def saw_page(self, menu: Mapping[str, int], access: Access) -> None:
        """The menu is noted before its links are queued, for a resume and for other workers."""
        self._pages += 1
        self._is_known |= access.signs_out
        if self._is_known or self._pages > _PAGES_READ:
            return
        found = sorted(menu.items(), key=lambda each: each[1], reverse=True)
        may_visit = self._session.witnesses.may_visit
        new = [x for x in found if x[0] not in self._menu and may_be_a_way_out(x[0])]
        if new := [x for x in new if may_visit(x[0])][: max(0, _MOST_LINKS - len(self._menu))]:
            self._menu |= (await self._journal.notes()).get(_NOTE, {}) | dict(new)
            await self._journal.note(_NOTE, self._menu)

    async def keep_back(self, entry: Entry, cookies: Collection[str]) -> None:
        """Raises for a link that gets the session last or never. `cookies` are its names."""
        if self._is_known or not cookies or self._session.allows_action(entry.url):
            return
        self._links += 1
        if self._links <= _MOST_LINKS:  # an earlier run or another worker may have read the menu
            self._menu |= (await self._journal.notes()).get(_NOTE, {})
        if (place := self._menu.get(entry.url)) is None:
            return
        own = await self._visits.make(entry.url, ANONYMOUS)
        if own.access.is_page and own.page and entry.url in own.page.links:
            return  # a guest's menu has it too
        usual = await self._refusal(entry)
        clears = _cleared_by(own, cookies) and not (usual and _cleared_by(usual, cookies))
        is_odd = usual is not None and _sees_off(own.access, usual.access)
        if (clears and usual) or (is_odd and place):
            entry.facts["as_guest"] = True
            await self._journal.note(ASKED_AS_GUEST, entry.url)
            raise FailedError(_SIGNS_OUT)
        if (clears or is_odd or place) and self._may_reorder and "suspicion" not in entry.facts:
            weight = place + 1_000_000 * (clears or is_odd)
            facts_of(entry)["suspicion"] = list(Clues(0, True, True, weight))
            raise FailedError(_GOES_LAST)

    async def _refusal(self, link: Entry) -> SessionResponse | None:
        """Return how the site turns a guest away from a page that the session has given."""
        witnesses = self._session.witnesses
        for url in filter(witnesses.may_visit, [link.referrer, *witnesses.proven]):
            if url not in self._answers:
                self._answers[url] = await self._visits.make(url, ANONYMOUS)
            guests = self._answers[url].access
            if guests.asks or guests.status == 403:
                return self._answers[url]
        return None


def _cleared_by(visit: SessionResponse, cookies: Collection[str]) -> bool:
    lines = visit.response.headers.getlist("Set-Cookie") if visit.response else ()
    return any(
        each.deletes and each.name in cookies for each in map(Offer.read, map(as_text, lines))
    )


def _sees_off(own: Access, usual: Access) -> bool:
    """Whether it sends a guest home, or to sign in with no way back, where pages do otherwise."""
    if not own.to or own.kind == usual.kind or parse_url(own.to).query:
        return False
    is_home = address_of(own.to).segments in ((), ("index",))
    return is_home or place_of(own.to) == place_of(usual.to)
