"""Suspect responses, and the search among their URLs for one that ended the session.

Most sessions simply expire, but some are ended by a logout link that no word or markup gives away.
When a session ends, each URL whose response is held gets a `Suspicion`. What follows depends on
whether the crawl can sign in again.

With a form, the likeliest URLs are tested in the new session (`Session.renew`). One that ends that
too is confirmed as a logout URL, and is never requested again. The other requests are repeated.

With only cookies or headers, nothing can be tested and the run ends. A URL is confirmed if several
signs point to it. The other links are deferred, with their suspicion stored in their records. A
resume also defers the links that match a strong suspect's pattern. Once its queue is empty it
requests the deferred links one at a time, the likeliest last (`plugin.py`). If the session then
ends again, the lone request is confirmed, provided that its suspicion is strong or that it has
met several ends.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sitecrawler.features.login.facts import facts_of
from sitecrawler.features.login.logout_urls import Suspicion
from sitecrawler.features.login.menu import Menu, may_be_a_logout_link
from sitecrawler.features.login.session import Session
from sitecrawler.features.login.session_checks import CheckResult
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import FailedError
from sitecrawler.net.meta import ANONYMOUS
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import Access

_MOST_KINDS = 100
_MOST_LOGOUT_PAGES = 3
_MOST_RETRIES = 12
_ENDS_TO_CONFIRM = 4  # where there is no form. All but the first end came in a lone request.
_ENDS_SESSION = Failure(Reason.ACTION, "requesting it ends the session", False)
_DEFERRED = Failure(Reason.SIGNED_OUT, "it may be what ended the session", False)
_OUT_OF_RETRIES = Failure(
    Reason.UNAVAILABLE, "the session ended each time that it was asked for", True
)


@dataclass(eq=False)
class SuspectResponse:
    """A response that may be a guest's, held until a check gives it a result."""

    url: str
    access: Access
    entry: Entry | None
    sent_at: float
    received_at: float
    cookies: Mapping[str, str]  # the jar's, when it was sent
    cookie_header: bytes
    result: CheckResult | None = None

    @property
    def needs_proof(self) -> bool:
        """Whether only a proven page can clear it. A 404 or a missing logout link needs less."""
        is_guess = self.entry is not None and self.entry.is_guess
        return self.access.asks or (self.access.status == 403 and not is_guess)


class LogoutDetector:
    """The search for the URL that ended a session, which also defers or fails the suspects."""

    def __init__(self, session: Session) -> None:
        self._requests = session.requests
        self._menu = Menu()
        self._session = session
        self._logout_urls = session.logout_urls
        self._alike: dict[object, set[str]] = {}  # up to three URLs for each kind of response
        self.end: CheckResult | None = None  # set once a session has ended for good

    def saw_page(self, entry: Entry, links: Collection[str]) -> None:
        self._menu.saw(entry.url, links, entry.is_start)

    def record(self, suspect: SuspectResponse) -> None:
        kind = suspect.access.kind
        if kind in self._alike or len(self._alike) < _MOST_KINDS:
            self._alike[kind] = {suspect.url, *islice(self._alike.get(kind, ()), 2)}

    def is_common(self, suspect: SuspectResponse) -> bool:
        """Return whether several URLs have given this kind of response."""
        return len(self._alike.get(suspect.access.kind, ())) > 2

    def raise_if_withheld(self, url: str, entry: Entry | None) -> None:
        """Raise `FailedError` for a logout URL, or to defer a link that resembles a suspect."""
        if self._logout_urls.is_confirmed(url):
            raise FailedError(_ENDS_SESSION)
        if is_link(entry) and self._logout_urls.matches_a_suspect(url):
            assert entry
            if "suspicion" not in entry.facts:
                facts_of(entry)["suspicion"] = list(Suspicion(1, True, True, 0))
                raise FailedError(_DEFERRED)

    async def handle_end(self, batch: Sequence[SuspectResponse], result: CheckResult) -> None:
        """Renew a session that has ended or, if there is no form, give up on it."""
        if self._session.can_sign_in:
            await self._renew(batch, result)
        elif not self.end:
            self.end = result
            linked = [each for each in batch if is_link(each.entry)]
            linked.sort(key=lambda each: self._suspicion_of(each, result), reverse=True)
            logout_url = await self._find_logout_url(linked, result, len(batch) == 1)
            if logout_url:
                await self._session.confirm_logout(logout_url)
            await self._session.give_up_after_end(
                result, logout_url, linked[0].url if linked else ""
            )

    async def _find_logout_url(
        self, linked: Sequence[SuspectResponse], result: CheckResult, is_only_request: bool
    ) -> str:
        """Return the link that ended a session which cannot be renewed, if the signs agree."""
        likely = []
        for suspect in linked:
            suspicion = self._suspicion_of(suspect, result)
            is_under_test = is_only_request and suspect.entry and "suspicion" in suspect.entry.facts
            if is_under_test and (
                suspicion.is_strong or suspicion.session_ends >= _ENDS_TO_CONFIRM
            ):
                return suspect.url
            is_odd = suspicion.has_odd_response and suspect.access.status < 400
            signs = suspicion.is_in_unknown_section + is_odd + self._menu.stands_out(suspect.url)
            if signs > 1 and may_be_a_logout_link(suspect.url):
                likely.append((not is_odd, suspect.sent_at, suspect.url))
        if likely and not min(likely)[0]:
            return min(likely)[-1]
        return await self._find_logout_page() or (min(likely)[-1] if likely else "")

    async def _find_logout_page(self) -> str:
        """Return a logout link that gave a page, which lacks the menu and which guests get too."""
        urls = filter(may_be_a_logout_link, self._menu.possible_logout_pages)
        for url in islice(urls, _MOST_LOGOUT_PAGES):
            if self._menu.is_proven_to_have(url):
                return url
            guests = (await self._requests.send(url, ANONYMOUS)).access
            if guests.is_page and not guests.asks:
                return url
        return ""

    async def prepare_retry(self, suspect: SuspectResponse) -> None:
        """Count a retry, or raise `FailedError` if the URL is to have none in this run."""
        url, entry = suspect.url, suspect.entry
        if self._logout_urls.is_confirmed(url):
            raise FailedError(_ENDS_SESSION)
        if self.end and entry and is_link(entry):
            # No link can be tested without a session, so a resume requests these last.
            suspicion = self._suspicion_of(suspect, self.end)
            facts_of(entry)["suspicion"] = list(suspicion)
            if suspicion.is_strong:
                await self._session.note_suspect(url)
            raise FailedError(_DEFERRED)
        if self._logout_urls.count_retry(url) > _MOST_RETRIES:
            self._logout_urls.reset_retries(url)
            raise FailedError(_OUT_OF_RETRIES)

    async def _renew(self, batch: Sequence[SuspectResponse], result: CheckResult) -> None:
        linked = {each.url: each for each in batch if each.entry and not each.entry.is_start}
        suspicions = [(self._suspicion_of(each, result), url) for url, each in linked.items()]
        urls = self._logout_urls.to_test(suspicions)
        referrers = {url: entry.referrer for url in urls if (entry := linked[url].entry)}
        # A URL that has met two ends must be tested, and only this worker knows of it.
        may_borrow = not urls or all(each.session_ends < 2 for each, _ in suspicions)
        await self._session.renew(referrers, may_borrow)

    def _suspicion_of(self, suspect: SuspectResponse, result: CheckResult) -> Suspicion:
        noted = facts_of(suspect.entry).get("suspicion") if suspect.entry else None
        earlier, guest = Suspicion._make(noted) if noted else None, result.access
        # A page may be a public one, as a guest sees it.
        is_usual = suspect.access.is_page or self.is_common(suspect)
        is_usual |= earlier is not None and not earlier.has_odd_response
        is_odd = not is_usual and guest is not None and suspect.access.kind != guest.kind
        ends = (earlier and earlier.session_ends) or self._logout_urls.retries(suspect.url)
        return Suspicion(
            session_ends=ends + 1,
            is_in_unknown_section=not self._session.checker.knows_section(suspect.url),
            has_odd_response=is_odd,
            earliness=-suspect.sent_at,
        )


def is_link(entry: Entry | None) -> bool:
    """Return whether the entry is a page other than a start URL."""
    return entry is not None and entry.purpose is Purpose.PAGE and not entry.is_start
