"""Holds each answer that might be a guest's, until it is known whether the session lasts.

It works in the downloader, so no later stage ever sees the answer to a session that had ended.
"""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlsplit

from scrapy import Request
from scrapy.http import Response

from sitecrawler.fetch.cookies import Jar
from sitecrawler.fetch.failures import FailedError
from sitecrawler.fetch.meta import GENERATION, LEASE, SENT_AT, SIGNED_IN
from sitecrawler.model.ending import UNSURE
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Entry, Purpose
from sitecrawler.policy.access import Access, is_for_signing_in, place_of
from sitecrawler.policy.culprits import Clues
from sitecrawler.policy.retry import Failure
from sitecrawler.policy.scope import site_of
from sitecrawler.session.session import Session
from sitecrawler.session.visits import Visits
from sitecrawler.session.witnesses import Finding, State
from sitecrawler.store.protocols import Journal
from sitecrawler.utils.log import logger

_LONGEST_WAIT_FOR_A_PAGE = 2.0
_MOST_STRIKES = 12
_STRIKES_THAT_CONVICT = 4  # with cookies alone, where all but the first were when it went alone
_MOST_KINDS = _MOST_TARGETS = 100
_ENDS_IT = Failure(Reason.ACTION, "requesting it ends the session", False)
_PUT_OFF = Failure(Reason.SIGNED_OUT, "the session ended as it was asked for", False)
_UNTOLD = Failure(Reason.UNAVAILABLE, "it could not be told whether the session lasts", True)
_UNLUCKY = Failure(Reason.UNAVAILABLE, "the session ended each time that it was asked for", True)


@dataclass(eq=False)
class _Suspect:
    url: str
    access: Access
    entry: Entry | None
    sent_at: float
    answered_at: float
    finding: Finding | None = None

    @property
    def needs_proof(self) -> bool:
        """A missing link to sign out, or a 404, is not worth a request with no cookie."""
        is_guess = self.entry is not None and self.entry.is_guess
        return self.access.asks or (self.access.status == 403 and not is_guess)


class Guard:
    def __init__(self, session: Session, visits: Visits, jar: Jar, journal: Journal) -> None:
        self._session = session
        self._witnesses, self._culprits = session.witnesses, session.culprits
        self._visits = visits
        self._jar = jar
        self._journal = journal
        self._held: list[_Suspect] = []
        self._checking = asyncio.Lock()
        self._alive_at = 0.0  # when the latest page that offers to sign out was asked for
        self._page_came = asyncio.Event()
        self._end: Finding | None = None  # of a session that cannot be renewed
        self._alike: dict[object, set[str]] = {}  # up to three URLs for each kind of answer
        self._targets: Counter[str] = Counter()

    async def admit(self, request: Request) -> None:
        if not self._culprits.is_convicted(request.url):
            await self._session.ready()
        if self._culprits.is_convicted(request.url):
            raise FailedError(_ENDS_IT)
        request.meta[GENERATION] = self._jar.generation

    async def wants_it_again(self, request: Request, response: Response, cookies: Any) -> bool:
        """False if the answer stands. `cookies` were the jar's when it was sent."""
        url, entry = request.url, request.meta.get(LEASE)
        access = self._witnesses.in_context(url, self._visits.read(request, response).access)
        sent_at = request.meta.get(SENT_AT, 0)
        is_current = request.meta[GENERATION] == self._jar.generation
        is_made_up = entry is None or entry.is_guess
        if not self._witnesses.doubts(url, access) or (is_made_up and access.status == 404):
            await self._accept(url, access, entry, sent_at * is_current)
            return False
        suspect = _Suspect(url, access, entry, sent_at, time.time())
        if access.kind in self._alike or len(self._alike) < _MOST_KINDS:
            self._alike[access.kind] = {url, *islice(self._alike.get(access.kind, ()), 2)}
        if is_current:
            self._held.append(suspect)
            await self._wait_for_finding(suspect, request.meta[GENERATION])
        state = suspect.finding.state if suspect.finding else State.ENDED
        if state is State.UNREACHABLE:
            raise FailedError(_UNTOLD)
        if state in (State.ENDED, State.REFRESHED):
            self._prepare_another_try(suspect)
            return True
        # A site that renews its cookie refuses a request that was already on its way.
        if access.asks and cookies != self._jar.cookies and self._culprits.strike(url) == 1:
            return True
        await self._let_stand(suspect, is_sure=state is State.ALIVE)
        return False

    async def _accept(self, url: str, access: Access, entry: Entry | None, sent_at: float) -> None:
        if not access.status:
            return
        self._culprits.release(url)
        self._session.fruitless *= entry is None
        if access.is_page and entry and entry.purpose is Purpose.PAGE and not access.asks:
            self._witnesses.saw(url, access)
            await self._session.note_witnesses()
        if access.signs_out:
            self._alive_at = max(self._alive_at, sent_at)
            self._page_came.set()

    async def _wait_for_finding(self, suspect: _Suspect, generation: int) -> None:
        """One check serves all that came before it. No finding means that the session is older."""
        try:
            async with self._checking:
                if not suspect.finding and generation == self._jar.generation:
                    await self._find(suspect)
        finally:
            self._held.remove(suspect)

    async def _find(self, first: _Suspect) -> None:
        if not first.needs_proof and await self._later_page_comes(first):
            first.finding = Finding(State.ALIVE)
            return
        site = site_of(first.url)
        batch = [each for each in self._held if not each.finding and site_of(each.url) == site]
        if not self._witnesses.has_proof:
            await self._look_at_targets(batch)
        finding = self._end or await self._check(batch)
        if finding.state is State.ENDED:  # which is so for those that have come since, too
            batch = [each for each in self._held if not each.finding]
            await (self._renew if self._session.can_sign_in else self._lose)(batch, finding)
        for suspect in batch:
            suspect.finding = finding

    async def _check(self, batch: list[_Suspect]) -> Finding:
        needs_proof = any(each.needs_proof for each in batch)
        if not needs_proof and self._witnesses.seem_all_public:
            return Finding(State.UNKNOWN)
        # Answers that keep coming alike may be a guest's, and a proven witness is cheaper to ask.
        needs_proof |= any(len(self._alike.get(each.access.kind, ())) > 2 for each in batch)
        return await self._session.check([each.url for each in batch], needs_proof)

    async def _later_page_comes(self, suspect: _Suspect) -> bool:
        """One that offers to sign out shows at no cost that the session lasts."""
        if self._alive_at:
            took = suspect.answered_at - suspect.sent_at
            left = suspect.answered_at + min(2 * took, _LONGEST_WAIT_FOR_A_PAGE) - time.time()
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    while self._alive_at <= suspect.answered_at:
                        self._page_came.clear()
                        await self._page_came.wait()
        return self._alive_at > suspect.answered_at

    async def _look_at_targets(self, batch: list[_Suspect]) -> None:
        """A sign-in page may have any name. It is told the way back, or many URLs lead to it."""
        known = self._visits.sign_in_places
        detours = [each for each in batch if each.access.to and not each.access.asks]
        for suspect in detours:
            to, place = suspect.access.to, place_of(suspect.access.to)
            if place in self._targets or len(self._targets) < _MOST_TARGETS:
                leads_back = urlsplit(suspect.url).path in unquote(urlsplit(to).query)
                before, self._targets[place] = self._targets[place], self._targets[place] + 1
                self._targets[place] += leads_back
                is_due = before < 2 <= self._targets[place] and self._witnesses.may_visit(to)
                if is_due and (await self._visits.make(to, SIGNED_IN)).access.asks:
                    known.add(place)
        for suspect in detours:
            suspect.access = suspect.access._replace(asks=place_of(suspect.access.to) in known)

    async def _renew(self, batch: list[_Suspect], finding: Finding) -> None:
        assert finding.access
        logger.info("The session has ended: at %s, %s", finding.url, finding.access.describe())
        linked = {each.url: each for each in batch if each.entry and not each.entry.is_start}
        clues = [(self._clues(each, finding), url) for url, each in linked.items()]
        urls = self._culprits.to_try(clues)
        referrers = {url: entry.referrer for url in urls if (entry := linked[url].entry)}
        # A second strike has to be looked into, by the worker that has it.
        await self._session.renew(
            referrers, may_borrow=all(c.strikes < 2 for c, _ in clues) or not urls
        )

    async def _lose(self, batch: list[_Suspect], finding: Finding) -> None:
        if self._end:
            return
        self._end, entry = finding, batch[0].entry
        await self._session.lose(finding)
        if len(batch) == 1 and entry and "suspicion" in entry.facts:  # it was fetched alone
            clues = self._clues(batch[0], finding)
            if clues.tell_against_it or clues.strikes >= _STRIKES_THAT_CONVICT:
                await self._session.convict(entry.url)

    def _clues(self, suspect: _Suspect, finding: Finding) -> Clues:
        noted = suspect.entry.facts.get("suspicion") if suspect.entry else None
        earlier = Clues._make(noted) if noted else None
        kind = suspect.access.kind
        # A page may be a public one, as a guest sees it.
        is_usual = suspect.access.is_page or len(self._alike.get(kind, ())) > 2
        is_usual |= earlier is not None and not earlier.is_odd
        return Clues(
            strikes=1 + (earlier.strikes if earlier else self._culprits.strikes(suspect.url)),
            is_alone=not self._witnesses.knows_section(suspect.url),
            is_odd=not is_usual and finding.access is not None and kind != finding.access.kind,
            earliness=-suspect.sent_at,
        )

    def _prepare_another_try(self, suspect: _Suspect) -> None:
        """Raises if it is to have none in this run."""
        entry = suspect.entry
        if self._culprits.is_convicted(suspect.url):
            raise FailedError(_ENDS_IT)
        if self._end and entry and entry.purpose is Purpose.PAGE and not entry.is_start:
            # No link can be tried without a session, so a resume leaves these to the last.
            entry.facts["suspicion"] = list(self._clues(suspect, self._end))
            raise FailedError(_PUT_OFF)
        if self._culprits.strike(suspect.url) > _MOST_STRIKES:
            self._culprits.release(suspect.url)
            raise FailedError(_UNLUCKY)

    async def _let_stand(self, suspect: _Suspect, is_sure: bool) -> None:
        """It is the URL's own answer. A request to sign in is still no page."""
        url, access, entry = suspect.url, suspect.access, suspect.entry
        await self._accept(url, access, entry, 0)
        if not entry or not access.asks or entry.purpose is not Purpose.PAGE:
            return
        if access.status == 401 and (is_sure or entry.is_start):
            return
        if access.is_page and "hops" not in entry.facts and is_for_signing_in(url, ()):
            if entry.is_start:
                return
            raise FailedError(Failure(Reason.SIGN_IN_PAGE, access.describe(), False))
        if not is_sure:
            await self._journal.note(UNSURE, url)
        raise FailedError(Failure(Reason.SIGN_IN, access.describe(), False))
