"""The answers that are held, and which of their URLs may have ended the session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sitecrawler.fetch.failures import FailedError
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Entry, Purpose
from sitecrawler.policy.access import Access
from sitecrawler.policy.culprits import Clues
from sitecrawler.policy.retry import Failure
from sitecrawler.session.session import Session
from sitecrawler.session.witnesses import Finding

_MOST_KINDS = 100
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
    def __init__(self, session: Session) -> None:
        self._session = session
        self._culprits = session.culprits
        self._alike: dict[object, set[str]] = {}  # up to three URLs for each kind of answer
        self.end: Finding | None = None  # of a session that cannot be renewed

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
        if _is_link(entry) and self._culprits.is_like_a_suspect(url):
            assert entry
            if "suspicion" not in entry.facts:
                entry.facts["suspicion"] = list(Clues(1, True, True, 0))
                raise FailedError(_PUT_OFF)

    async def answer_the_end(self, batch: Sequence[Suspect], finding: Finding) -> None:
        if self._session.can_sign_in:
            await self._renew(batch, finding)
        elif not self.end:
            self.end, entry = finding, batch[0].entry
            await self._session.lose(finding)
            if len(batch) == 1 and entry and "suspicion" in entry.facts:  # it was fetched alone
                clues = self._clues(batch[0], finding)
                if clues.tell_against_it or clues.strikes >= _STRIKES_THAT_CONVICT:
                    await self._session.convict(entry.url)

    async def prepare_another_try(self, suspect: Suspect) -> None:
        """Raises if it is to have none in this run."""
        url, entry = suspect.url, suspect.entry
        if self._culprits.is_convicted(url):
            raise FailedError(_ENDS_IT)
        if self.end and entry and _is_link(entry):
            # No link can be tried without a session, so a resume leaves these to the last.
            clues = self._clues(suspect, self.end)
            entry.facts["suspicion"] = list(clues)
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
        noted = suspect.entry.facts.get("suspicion") if suspect.entry else None
        earlier, guest = Clues._make(noted) if noted else None, finding.access
        # A page may be a public one, as a guest sees it.
        is_usual = suspect.access.is_page or self.is_common(suspect)
        is_usual |= earlier is not None and not earlier.is_odd
        return Clues(
            strikes=1 + (earlier.strikes if earlier else self._culprits.strikes(suspect.url)),
            is_alone=not self._session.witnesses.knows_section(suspect.url),
            is_odd=not is_usual and guest is not None and suspect.access.kind != guest.kind,
            earliness=-suspect.sent_at,
        )


def _is_link(entry: Entry | None) -> bool:
    return entry is not None and entry.purpose is Purpose.PAGE and not entry.is_start
