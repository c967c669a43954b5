"""Holds each answer that might be a guest's, until it is known whether the session lasts.

It works in the downloader, so no later stage ever sees the answer to a session that had ended.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from scrapy import Request
from scrapy.http import Response

from sitecrawler.config.scope import site_of
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.actions.unlabelled import is_safe_to_repeat
from sitecrawler.features.login.logout_links import LogoutLinks
from sitecrawler.features.login.report import UNSURE
from sitecrawler.features.login.rotation import Rotation
from sitecrawler.features.login.session import Session
from sitecrawler.features.login.session_checks import Finding, State
from sitecrawler.features.login.suspects import Blame, Suspect, is_link
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.breaker import State as Circuit
from sitecrawler.net.failures import FailedError
from sitecrawler.net.meta import CANCELLATION, GENERATION, LEASE, ROLE, SENT_AT, SIGNED_IN
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import Access, is_for_signing_in, place_of
from sitecrawler.utils.headers import header
from sitecrawler.utils.log import logger
from sitecrawler.utils.urls import parse_url

_LONGEST_WAIT_FOR_A_PAGE = 2.0
_TRIES_FOR_AN_OLD_COOKIE = 3
_CHECKS_WITHOUT_PROOF = 8
_MOST_TARGETS = 100
_CODE = (".js", ".mjs", ".css")
_UNTOLD = Failure(Reason.UNAVAILABLE, "it could not be told whether the session lasts", True)


class Guard:
    def __init__(self, crawl: SiteCrawl, session: Session) -> None:
        self._jar = crawl.jar
        self._pacer = crawl.pacer
        self._journal = crawl.ledger
        self._session = session
        self._visits = session.requests
        self._witnesses = session.witnesses
        self._culprits = session.culprits
        self._blame = Blame(session)
        self.ways_out = LogoutLinks(crawl, session)
        self.rotation = Rotation(crawl.jar, session.witnesses, crawl.config.timeout)
        self._held: list[Suspect] = []
        self._checking = asyncio.Lock()
        self._checks = 0
        self._alive_at = 0.0  # when the latest page that offers to sign out was asked for
        self._page_came = asyncio.Event()
        self._has_signed_in_for_a_spell = False
        self._targets: Counter[str] = Counter()

    async def admit(self, request: Request) -> None:
        entry = request.meta.get(LEASE)
        is_new = GENERATION not in request.meta and not self._session.ending
        if is_new and entry and is_link(entry) and entry.linked and not entry.callback:
            given = header(request.headers, "Cookie").split(";")
            names = {*self._jar.values, *(each.partition("=")[0].strip() for each in given)}
            await self.ways_out.keep_back(entry, names - {""})
        while True:
            self._blame.keep_back(request.url, entry)
            await self._session.ready()
            await self.rotation.take_turn(request)
            if not self._session.is_paused and not self._culprits.is_convicted(request.url):
                break
            self.rotation.end_turn(request)
        request.meta[GENERATION] = self._jar.generation

    async def wants_it_again(
        self, request: Request, response: Response, cookies: Mapping[str, str]
    ) -> bool:
        """False if the answer stands. `cookies` were the jar's when it was sent."""
        url, entry = request.url, request.meta.get(LEASE)
        visit = await self._visits.read(request, response)
        access = self._witnesses.in_context(url, visit.access)
        sent_at = request.meta.get(SENT_AT, 0)
        is_current = request.meta[GENERATION] == self._jar.generation
        is_made_up = entry.is_guess if entry else ROLE not in request.meta
        if ROLE in request.meta and await self._signs_in_for_a_spell(url, access):
            return True
        if not is_current and sent_at >= self._session.renewed_at and not access.signs_out:
            return True  # it waited for its host with the old session's cookies
        if CANCELLATION in request.meta and 200 <= access.status < 300 and not access.asks:
            is_data = not access.is_page and parse_url(url).extension not in _CODE
            if is_data and is_safe_to_repeat(url, len(response.body)):
                await self._witnesses.try_data(url)
                await self._session.note_witnesses()
            return False
        if not self._witnesses.doubts(url, access) or (is_made_up and access.status == 404):
            if visit.page and access.is_page and entry and entry.purpose is Purpose.PAGE:
                self._blame.saw_page(entry, visit.page.links)
                await self.ways_out.saw_page(visit.menu, access)
            await self._accept(url, access, entry, sent_at * is_current)
            return False
        sent = request.headers.get("Cookie") or b""
        suspect = Suspect(url, access, entry, sent_at, time.time(), cookies, sent)
        self._blame.hear(suspect)
        if is_current:
            self._held.append(suspect)
            await self._wait_for_finding(suspect, request.meta[GENERATION])
        state = suspect.finding.state if suspect.finding else State.ENDED
        if state is State.UNREACHABLE:
            raise FailedError(_UNTOLD)
        if state in (State.ENDED, State.REFRESHED):
            await self._blame.prepare_another_try(suspect)
            return True
        is_outdated = await self.rotation.may_explain(suspect)
        if is_outdated and self._culprits.strike(url) < _TRIES_FOR_AN_OLD_COOKIE:
            return True
        await self._let_stand(suspect, is_sure=state is State.ALIVE)
        return False

    async def _signs_in_for_a_spell(self, url: str, probes: Access) -> bool:
        """A guest's answer that we do not know for one makes the whole host look down."""
        is_down = self._pacer.host(url).breaker.state is not Circuit.CLOSED
        may_be_guests = is_down and bool(probes.status) and not probes.signs_out
        if not may_be_guests or self._has_signed_in_for_a_spell or not self._session.can_sign_in:
            return False
        self._has_signed_in_for_a_spell = True
        await self._session.renew({}, may_borrow=True)
        return True

    async def _accept(self, url: str, access: Access, entry: Entry | None, sent_at: float) -> None:
        if not access.status:
            return
        self._culprits.release(url)
        self._session.fruitless *= entry is None
        if access.is_page and entry and entry.purpose is Purpose.PAGE and not access.asks:
            self._has_signed_in_for_a_spell &= self._pacer.host(url).watch is not None
            self._culprits.saw_page(url)
            self._witnesses.saw(url, access)
            await self._session.note_witnesses()
        if access.signs_out:
            self._alive_at = max(self._alive_at, sent_at)
            self._page_came.set()

    async def _wait_for_finding(self, suspect: Suspect, generation: int) -> None:
        """One check serves all that came before it. No finding means that the session is older."""
        try:
            async with self._checking:
                if not suspect.finding and generation == self._jar.generation:
                    await self._find(suspect)
        finally:
            self._held.remove(suspect)

    async def _find(self, first: Suspect) -> None:
        if not first.needs_proof and await self._later_page_comes(first):
            first.finding = Finding(State.ALIVE)
            return
        site = site_of(first.url)
        batch = [each for each in self._held if not each.finding and site_of(each.url) == site]
        if not self._witnesses.has_proof:
            await self._look_at_targets(batch)
        finding = self._blame.end or await self._check(batch)
        if finding.state is State.ENDED:  # which is so for those that have come since, too
            if not self._blame.end:
                logger.info("The session has ended: %s is no page now", finding.url)
            batch = [each for each in self._held if not each.finding]
            await self._blame.answer_the_end(batch, finding)
        for suspect in batch:
            suspect.finding = finding

    async def _check(self, batch: list[Suspect]) -> Finding:
        needs_proof = any(each.needs_proof for each in batch)
        if not needs_proof and self._witnesses.seem_all_public:
            return Finding(State.UNKNOWN)
        # Answers that keep coming may be a guest's, and a proven witness is cheaper to ask.
        self._checks += 1
        needs_proof |= self._checks > _CHECKS_WITHOUT_PROOF or any(
            map(self._blame.is_common, batch)
        )
        urls, cookies = [each.url for each in batch], self._jar.values
        finding = await self._session.check(urls, needs_proof)
        if finding.state is State.ENDED:
            async with self._session.paused:
                await self.rotation.wait_for_answers()
                if self._jar.changed_since(cookies):  # the witnesses went with an old one too
                    finding = await self._session.check(urls, needs_proof)
        return finding

    async def _later_page_comes(self, suspect: Suspect) -> bool:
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

    async def _look_at_targets(self, batch: list[Suspect]) -> None:
        """A sign-in page may have any name. It is told the way back, or many URLs lead to it."""
        known = self._visits.sign_in_places
        detours = [each for each in batch if each.access.to and not each.access.asks]
        for suspect in detours:
            to, place = suspect.access.to, place_of(suspect.access.to)
            if place in self._targets or len(self._targets) < _MOST_TARGETS:
                leads_back = parse_url(suspect.url).path in unquote(parse_url(to).query)
                before, self._targets[place] = self._targets[place], self._targets[place] + 1
                self._targets[place] += leads_back
                is_due = before < 2 <= self._targets[place] and self._witnesses.may_visit(to)
                if is_due and (await self._visits.make(to, SIGNED_IN)).access.asks:
                    known.add(place)
        for suspect in detours:
            suspect.access = suspect.access._replace(asks=place_of(suspect.access.to) in known)

    async def _let_stand(self, suspect: Suspect, is_sure: bool) -> None:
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
