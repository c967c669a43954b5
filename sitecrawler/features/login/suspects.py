"""The answers that are held, and which of their URLs may have ended the session."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sitecrawler.features.login.culprits import Clues
from sitecrawler.features.login.facts import facts_of
from sitecrawler.features.login.menu import Menu, may_be_a_way_out
from sitecrawler.features.login.requests import SessionRequests
from sitecrawler.features.login.session import Session
from sitecrawler.features.login.session_checks import Finding
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import FailedError
from sitecrawler.net.meta import ANONYMOUS
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import Access

_MOST_KINDS = 100
_FAREWELLS_ASKED = 3
_MOST_STRIKES = 12
_STRIKES_THAT_CONVICT = 4  # with cookies alone, where all but the first were when it went alone
_ENDS_IT = Failure(Reason.ACTION, "requesting it ends the session", False)
_PUT_OFF = Failure(Reason.SIGNED_OUT, "it may be what ended the session", False)
_UNLUCKY = Failure(Reason.UNAVAILABLE, "the session ended each time that it was asked for", True)


@dataclass(eq=False)
class Suspect:
    url: str
    access: Access
    entry: Entry | None
    sent_at: float
    answered_at: float
    cookies: Mapping[str, str]  # the jar's, when it was sent
    cookie_header: bytes
    finding: Finding | None = None

    @property
    def needs_proof(self) -> bool:
        """A missing link to sign out, or a 404, is not worth a request with no cookie."""
        is_guess = self.entry is not None and self.entry.is_guess
        return self.access.asks or (self.access.status == 403 and not is_guess)


class Blame:
    def __init__(self, session: Session, visits: SessionRequests) -> None:
        self._visits = visits
        self._menu = Menu()
        self._session = session
        self._culprits = session.culprits
        self._alike: dict[object, set[str]] = {}  # up to three URLs for each kind of answer
        self.end: Finding | None = None  # of a session that cannot be renewed

    def saw_page(self, entry: Entry, links: Collection[str]) -> None:
        self._menu.saw(entry.url, links, entry.is_start)

    def hear(self, suspect: Suspect) -> None:
        kind = suspect.access.kind
        if kind in self._alike or len(self._alike) < _MOST_KINDS:
            self._alike[kind] = {suspect.url, *islice(self._alike.get(kind, ()), 2)}

    def is_common(self, suspect: Suspect) -> bool:
        return len(self._alike.get(suspect.access.kind, ())) > 2

    def keep_back(self, url: str, entry: Entry | None) -> None:
        """Raises for a URL that has ended a session, or is like one that may have."""
        if self._culprits.is_convicted(url):
            raise FailedError(_ENDS_IT)
        if is_link(entry) and self._culprits.is_like_a_suspect(url):
            assert entry
            if "suspicion" not in entry.facts:
                facts_of(entry)["suspicion"] = list(Clues(1, True, True, 0))
                raise FailedError(_PUT_OFF)

    async def answer_the_end(self, batch: Sequence[Suspect], finding: Finding) -> None:
        if self._session.can_sign_in:
            await self._renew(batch, finding)
        elif not self.end:
            self.end = finding
            linked = [each for each in batch if is_link(each.entry)]
            linked.sort(key=lambda each: self._clues(each, finding), reverse=True)
            if culprit := await self._culprit(linked, finding, is_alone=len(batch) == 1):
                await self._session.convict(culprit)
            await self._session.lose(finding, culprit, linked[0].url if linked else "")

    async def _culprit(self, linked: Sequence[Suspect], finding: Finding, is_alone: bool) -> str:
        """Return the link that has ended a session which cannot be renewed, if the clues agree."""
        likely = []
        for suspect in linked:
            clues = self._clues(suspect, finding)
            is_on_trial = is_alone and suspect.entry and "suspicion" in suspect.entry.facts
            if is_on_trial and (clues.tell_against_it or clues.strikes >= _STRIKES_THAT_CONVICT):
                return suspect.url
            is_odd = clues.is_odd and suspect.access.status < 400
            has_signs = clues.is_alone + is_odd + self._menu.stands_out(suspect.url) > 1
            if has_signs and may_be_a_way_out(suspect.url):
                likely.append((not is_odd, suspect.sent_at, suspect.url))
        if likely and not min(likely)[0]:
            return min(likely)[-1]
        return await self._farewell() or (min(likely)[-1] if likely else "")

    async def _farewell(self) -> str:
        """A link to sign out may give a page, which has no menu and which a guest gets too."""
        for url in islice(filter(may_be_a_way_out, self._menu.farewells), _FAREWELLS_ASKED):
            if self._menu.is_proven_to_have(url):
                return url
            guests = (await self._visits.make(url, ANONYMOUS)).access
            if guests.is_page and not guests.asks:
                return url
        return ""

    async def prepare_another_try(self, suspect: Suspect) -> None:
        """Raises if it is to have none in this run."""
        url, entry = suspect.url, suspect.entry
        if self._culprits.is_convicted(url):
            raise FailedError(_ENDS_IT)
        if self.end and entry and is_link(entry):
            # No link can be tried without a session, so a resume leaves these to the last.
            clues = self._clues(suspect, self.end)
            facts_of(entry)["suspicion"] = list(clues)
            if clues.tell_against_it:
                await self._session.suspect(url)
            raise FailedError(_PUT_OFF)
        if self._culprits.strike(url) > _MOST_STRIKES:
            self._culprits.release(url)
            raise FailedError(_UNLUCKY)

    async def _renew(self, batch: Sequence[Suspect], finding: Finding) -> None:
        linked = {each.url: each for each in batch if each.entry and not each.entry.is_start}
        clues = [(self._clues(each, finding), url) for url, each in linked.items()]
        urls = self._culprits.to_try(clues)
        referrers = {url: entry.referrer for url in urls if (entry := linked[url].entry)}
        # A second strike has to be looked into, by the worker that has it.
        may_borrow = not urls or all(each.strikes < 2 for each, _ in clues)
        await self._session.renew(referrers, may_borrow)

    def _clues(self, suspect: Suspect, finding: Finding) -> Clues:
        noted = facts_of(suspect.entry).get("suspicion") if suspect.entry else None
        earlier, guest = Clues._make(noted) if noted else None, finding.access
        # A page may be a public one, as a guest sees it.
        is_usual = suspect.access.is_page or self.is_common(suspect)
        is_usual |= earlier is not None and not earlier.is_odd
        return Clues(
            strikes=1 + ((earlier and earlier.strikes) or self._culprits.strikes(suspect.url)),
            is_alone=not self._session.witnesses.knows_section(suspect.url),
            is_odd=not is_usual and guest is not None and suspect.access.kind != guest.kind,
            earliness=-suspect.sent_at,
        )


def is_link(entry: Entry | None) -> bool:
    return entry is not None and entry.purpose is Purpose.PAGE and not entry.is_start
