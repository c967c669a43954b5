"""The answers that are held, and which of their URLs may have ended the session."""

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
_ENDS_TO_CONFIRM = 4  # with cookies alone, where all but the first were when it went alone
_ENDS_SESSION = Failure(Reason.ACTION, "requesting it ends the session", False)
_DEFERRED = Failure(Reason.SIGNED_OUT, "it may be what ended the session", False)
_OUT_OF_RETRIES = Failure(
    Reason.UNAVAILABLE, "the session ended each time that it was asked for", True
)


@dataclass(eq=False)
class SuspectResponse:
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
        """A missing link to sign out, or a 404, is not worth a request with no cookie."""
        is_guess = self.entry is not None and self.entry.is_guess
        return self.access.asks or (self.access.status == 403 and not is_guess)


class LogoutDetector:
    def __init__(self, session: Session) -> None:
        self._requests = session.requests
        self._menu = Menu()
        self._session = session
        self._logout_urls = session.logout_urls
        self._alike: dict[object, set[str]] = {}  # up to three URLs for each kind of answer
        self.end: CheckResult | None = None  # of a session that cannot be renewed

    def saw_page(self, entry: Entry, links: Collection[str]) -> None:
        self._menu.saw(entry.url, links, entry.is_start)

    def record(self, suspect: SuspectResponse) -> None:
        kind = suspect.access.kind
        if kind in self._alike or len(self._alike) < _MOST_KINDS:
            self._alike[kind] = {suspect.url, *islice(self._alike.get(kind, ()), 2)}

    def is_common(self, suspect: SuspectResponse) -> bool:
        return len(self._alike.get(suspect.access.kind, ())) > 2

    def raise_if_withheld(self, url: str, entry: Entry | None) -> None:
        """Raises for a URL that has ended a session, or is like one that may have."""
        if self._logout_urls.is_confirmed(url):
            raise FailedError(_ENDS_SESSION)
        if is_link(entry) and self._logout_urls.matches_a_suspect(url):
            assert entry
            if "suspicion" not in entry.facts:
                facts_of(entry)["suspicion"] = list(Suspicion(1, True, True, 0))
                raise FailedError(_DEFERRED)

    async def handle_end(self, batch: Sequence[SuspectResponse], result: CheckResult) -> None:
        if self._session.can_sign_in:
            await self._renew(batch, result)
        elif not self.end:
            self.end = result
            linked = [each for each in batch if is_link(each.entry)]
            linked.sort(key=lambda each: self._suspicion_of(each, result), reverse=True)
            if logout_url := await self._find_logout_url(
                linked, result, is_only_request=len(batch) == 1
            ):
                await self._session.confirm_logout(logout_url)
            await self._session.give_up_after_end(
                result, logout_url, linked[0].url if linked else ""
            )

    async def _find_logout_url(
        self, linked: Sequence[SuspectResponse], result: CheckResult, is_only_request: bool
    ) -> str:
        """Return the link that has ended a session which cannot be renewed, if the clues agree."""
        likely = []
        for suspect in linked:
            suspicion = self._suspicion_of(suspect, result)
            is_under_test = is_only_request and suspect.entry and "suspicion" in suspect.entry.facts
            if is_under_test and (
                suspicion.is_strong or suspicion.session_ends >= _ENDS_TO_CONFIRM
            ):
                return suspect.url
            is_odd = suspicion.has_odd_response and suspect.access.status < 400
            has_signs = (
                suspicion.is_in_unknown_section + is_odd + self._menu.stands_out(suspect.url) > 1
            )
            if has_signs and may_be_a_logout_link(suspect.url):
                likely.append((not is_odd, suspect.sent_at, suspect.url))
        if likely and not min(likely)[0]:
            return min(likely)[-1]
        return await self._find_logout_page() or (min(likely)[-1] if likely else "")

    async def _find_logout_page(self) -> str:
        """A link to sign out may give a page, which has no menu and which a guest gets too."""
        for url in islice(
            filter(may_be_a_logout_link, self._menu.possible_logout_pages), _MOST_LOGOUT_PAGES
        ):
            if self._menu.is_proven_to_have(url):
                return url
            guests = (await self._requests.send(url, ANONYMOUS)).access
            if guests.is_page and not guests.asks:
                return url
        return ""

    async def prepare_retry(self, suspect: SuspectResponse) -> None:
        """Raises if it is to have none in this run."""
        url, entry = suspect.url, suspect.entry
        if self._logout_urls.is_confirmed(url):
            raise FailedError(_ENDS_SESSION)
        if self.end and entry and is_link(entry):
            # No link can be tried without a session, so a resume leaves these to the last.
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
        suspicion = [(self._suspicion_of(each, result), url) for url, each in linked.items()]
        urls = self._logout_urls.to_test(suspicion)
        referrers = {url: entry.referrer for url in urls if (entry := linked[url].entry)}
        # A second strike has to be looked into, by the worker that has it.
        may_borrow = not urls or all(each.session_ends < 2 for each, _ in suspicion)
        await self._session.renew(referrers, may_borrow)

    def _suspicion_of(self, suspect: SuspectResponse, result: CheckResult) -> Suspicion:
        noted = facts_of(suspect.entry).get("suspicion") if suspect.entry else None
        earlier, guest = Suspicion._make(noted) if noted else None, result.access
        # A page may be a public one, as a guest sees it.
        is_usual = suspect.access.is_page or self.is_common(suspect)
        is_usual |= earlier is not None and not earlier.has_odd_response
        return Suspicion(
            session_ends=1
            + ((earlier and earlier.session_ends) or self._logout_urls.retries(suspect.url)),
            is_in_unknown_section=not self._session.checker.knows_section(suspect.url),
            has_odd_response=not is_usual
            and guest is not None
            and suspect.access.kind != guest.kind,
            earliness=-suspect.sent_at,
        )


def is_link(entry: Entry | None) -> bool:
    return entry is not None and entry.purpose is Purpose.PAGE and not entry.is_start
