"""Holds each response that may be a guest's, until it is known whether the session is alive.

The guard works in the downloader, so no later stage sees a response to a session that had ended.

Before a request goes out, `admit` withholds logout links and waits while the session is paused.
It then stamps the request with the jar's *generation*, which rises at each renewal of the session.

A response is *suspect* if a site might give it to a guest in place of a page: a sign-in form, a
redirect, an error, or a page that looks less signed in than those near it. Any other response is
accepted at once. A suspect of an older generation is treated as ENDED with no check. One of the
current generation is held, and one check (`session_checks.py`) decides for all that are held for
its site:

    ALIVE        The response is the URL's own. A request to sign in becomes a failure.
    UNKNOWN      As for ALIVE, but a request to sign in is also noted as `UNSURE`, and the plug-in
                 looks at it again when the queue is empty.
    REFRESHED    The request is sent again.
    ENDED        `suspects.py` looks for a URL that ended the session, and `session.py` signs in
                 again. The request is then sent again, unless it is for a logout URL. If the crawl
                 cannot sign in, links are deferred to a resume and the run ends.
    UNREACHABLE  The request fails, and is retried like any other temporary failure.

Only one check runs at a time. Two shortcuts save most of them: a page with a logout link that was
requested after the suspect came shows ALIVE, and a site whose pages all seem public gives UNKNOWN.
Neither applies to a suspect that `needs_proof`.

A site that rotates its cookie can make a live session look ended (`rotation.py`). So a check that
gives ENDED is repeated if a cookie changed meanwhile, and a suspect that was sent with an outdated
cookie is sent again.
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
from sitecrawler.features.login.menu_filter import MenuFilter
from sitecrawler.features.login.report import UNSURE
from sitecrawler.features.login.rotation import CookieRotation
from sitecrawler.features.login.session import Session
from sitecrawler.features.login.session_checks import CheckResult, SessionState
from sitecrawler.features.login.suspects import LogoutDetector, SuspectResponse, is_link
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.breaker import State as Circuit
from sitecrawler.net.failures import FailedError
from sitecrawler.net.meta import CANCELLATION, GENERATION, LEASE, ROLE, SENT_AT, SIGNED_IN
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import Access, is_for_signing_in, place_of
from sitecrawler.page.risks.unlabelled import is_safe_to_repeat
from sitecrawler.utils.headers import header
from sitecrawler.utils.log import logger
from sitecrawler.utils.urls import parse_url

_LONGEST_WAIT_FOR_A_PAGE = 2.0
_TRIES_FOR_AN_OLD_COOKIE = 3
_CHECKS_WITHOUT_PROOF = 8
_MOST_TARGETS = 100
_CODE_EXTENSIONS = (".js", ".mjs", ".css")
_STATE_UNKNOWN = Failure(Reason.UNAVAILABLE, "it could not be told whether the session lasts", True)


class SessionGuard:
    """The judge of whether a request may go out, and whether its response can be trusted."""

    def __init__(self, crawl: SiteCrawl, session: Session) -> None:
        self._jar = crawl.jar
        self._pacer = crawl.pacer
        self._ledger = crawl.ledger
        self._session = session
        self._requests = session.requests
        self._checker = session.checker
        self._logout_urls = session.logout_urls
        self._detector = LogoutDetector(session)
        self.menu_filter = MenuFilter(crawl, session)
        self.rotation = CookieRotation(crawl.jar, session.checker, crawl.config.timeout)
        self._held: list[SuspectResponse] = []
        self._checking = asyncio.Lock()
        self._checks = 0
        self._alive_at = 0.0  # when the latest page with a logout link was requested
        self._page_came = asyncio.Event()
        self._has_signed_in_for_outage = False
        self._redirect_targets: Counter[str] = Counter()

    async def admit(self, request: Request) -> None:
        """Wait until the request may go out, or raise `FailedError` if it must not."""
        entry = request.meta.get(LEASE)
        is_new = GENERATION not in request.meta and not self._session.ending
        if (
            is_new
            and entry
            and is_link(entry)
            and entry.is_linked_or_guessed
            and not entry.callback
        ):
            given = header(request.headers, "Cookie").split(";")
            names = {*self._jar.values, *(each.partition("=")[0].strip() for each in given)}
            await self.menu_filter.raise_if_withheld(entry, names - {""})
        while True:
            self._detector.raise_if_withheld(request.url, entry)
            await self._session.ready()
            await self.rotation.take_turn(request)
            if not self._session.is_paused and not self._logout_urls.is_confirmed(request.url):
                break
            self.rotation.end_turn(request)
        request.meta[GENERATION] = self._jar.generation

    async def should_retry(
        self, request: Request, response: Response, cookies: Mapping[str, str]
    ) -> bool:
        """Return True to send the request again, or False to accept the response.

        `cookies` are those that the jar had when the request was sent. Raise `FailedError` if the
        URL is to fail or be deferred.
        """
        url, entry = request.url, request.meta.get(LEASE)
        parsed = await self._requests.read(request, response)
        access = self._checker.in_context(url, parsed.access)
        sent_at = request.meta.get(SENT_AT, 0)
        is_current = request.meta[GENERATION] == self._jar.generation
        is_guess = entry.is_guess if entry else ROLE not in request.meta
        if ROLE in request.meta and await self._signs_in_for_outage(url, access):
            return True
        if not is_current and sent_at >= self._session.renewed_at and not access.signs_out:
            return True  # it waited for its host with the old session's cookies
        if CANCELLATION in request.meta and 200 <= access.status < 300 and not access.asks:
            is_data = not access.is_page and parse_url(url).extension not in _CODE_EXTENSIONS
            if is_data and is_safe_to_repeat(url, len(response.body)):
                await self._checker.try_data(url)
                await self._session.note_known_good_pages()
            return False
        if not self._checker.is_suspect(url, access) or (is_guess and access.status == 404):
            if parsed.page and access.is_page and entry and entry.purpose is Purpose.PAGE:
                self._detector.saw_page(entry, parsed.page.links)
                await self.menu_filter.saw_page(parsed.menu, access)
            await self._accept(url, access, entry, sent_at * is_current)
            return False
        sent = request.headers.get("Cookie") or b""
        suspect = SuspectResponse(url, access, entry, sent_at, time.time(), cookies, sent)
        self._detector.record(suspect)
        if is_current:
            self._held.append(suspect)
            await self._wait_for_result(suspect, request.meta[GENERATION])
        state = suspect.result.state if suspect.result else SessionState.ENDED
        if state is SessionState.UNREACHABLE:
            raise FailedError(_STATE_UNKNOWN)
        if state in (SessionState.ENDED, SessionState.REFRESHED):
            await self._detector.prepare_retry(suspect)
            return True
        is_outdated = await self.rotation.may_explain(suspect)
        if is_outdated and self._logout_urls.count_retry(url) < _TRIES_FOR_AN_OLD_COOKIE:
            return True
        await self._accept_suspect(suspect, is_sure=state is SessionState.ALIVE)
        return False

    async def _signs_in_for_outage(self, url: str, access: Access) -> bool:
        """Sign in again if a probe finds the host down, once per outage. Return whether it did.

        A guest's response that is not recognised as one makes the whole host look down.
        """
        is_down = self._pacer.host(url).breaker.state is not Circuit.CLOSED
        may_be_guests = is_down and bool(access.status) and not access.signs_out
        if not may_be_guests or self._has_signed_in_for_outage or not self._session.can_sign_in:
            return False
        self._has_signed_in_for_outage = True
        await self._session.renew({}, may_borrow=True)
        return True

    async def _accept(self, url: str, access: Access, entry: Entry | None, sent_at: float) -> None:
        """Learn from a response that is the URL's own. `sent_at` is 0 if it proves no session."""
        if not access.status:
            return
        self._logout_urls.reset_retries(url)
        self._session.idle_sign_ins *= entry is None
        if access.is_page and entry and entry.purpose is Purpose.PAGE and not access.asks:
            self._has_signed_in_for_outage &= self._pacer.host(url).watch is not None
            self._logout_urls.saw_page(url)
            self._checker.saw(url, access)
            await self._session.note_known_good_pages()
        if access.signs_out:
            self._alive_at = max(self._alive_at, sent_at)
            self._page_came.set()

    async def _wait_for_result(self, suspect: SuspectResponse, generation: int) -> None:
        """Wait for the result of a check. The suspect gets none if a renewal comes first."""
        try:
            async with self._checking:
                if not suspect.result and generation == self._jar.generation:
                    await self._resolve(suspect)
        finally:
            self._held.remove(suspect)

    async def _resolve(self, first: SuspectResponse) -> None:
        """Give a result to this suspect and, if that takes a check, to the others of its site."""
        if not first.needs_proof and await self._later_page_comes(first):
            first.result = CheckResult(SessionState.ALIVE)
            return
        site = site_of(first.url)
        batch = [each for each in self._held if not each.result and site_of(each.url) == site]
        if not self._checker.has_proof:
            await self._find_sign_in_targets(batch)
        result = self._detector.end or await self._check(batch)
        if result.state is SessionState.ENDED:  # this holds for suspects that came since, too
            if not self._detector.end:
                logger.info("The session has ended: %s no longer gives its page", result.url)
            batch = [each for each in self._held if not each.result]
            await self._detector.handle_end(batch, result)
        for suspect in batch:
            suspect.result = result

    async def _check(self, batch: list[SuspectResponse]) -> CheckResult:
        needs_proof = any(each.needs_proof for each in batch)
        if not needs_proof and self._checker.looks_all_public:
            return CheckResult(SessionState.UNKNOWN)
        # Suspects that keep coming may be a guest's, and a proven page is cheaper to check.
        self._checks += 1
        needs_proof |= self._checks > _CHECKS_WITHOUT_PROOF or any(
            map(self._detector.is_common, batch)
        )
        urls, cookies = [each.url for each in batch], self._jar.values
        result = await self._session.check(urls, needs_proof)
        if result.state is SessionState.ENDED:
            async with self._session.paused:
                await self.rotation.wait_for_responses()
                if self._jar.changed_since(cookies):  # the check may have used an old cookie
                    result = await self._session.check(urls, needs_proof)
        return result

    async def _later_page_comes(self, suspect: SuspectResponse) -> bool:
        """Wait briefly for a later page with a logout link, which shows a live session for free."""
        if self._alive_at:
            took = suspect.received_at - suspect.sent_at
            left = suspect.received_at + min(2 * took, _LONGEST_WAIT_FOR_A_PAGE) - time.time()
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    while self._alive_at <= suspect.received_at:
                        self._page_came.clear()
                        await self._page_came.wait()
        return self._alive_at > suspect.received_at

    async def _find_sign_in_targets(self, batch: list[SuspectResponse]) -> None:
        """Mark the redirects that lead to a sign-in page, which may have any name.

        A target is requested once two URLs lead to it, or if its query names the URL to return to.
        """
        known = self._requests.sign_in_places
        redirects = [each for each in batch if each.access.to and not each.access.asks]
        for suspect in redirects:
            to, place = suspect.access.to, place_of(suspect.access.to)
            if place in self._redirect_targets or len(self._redirect_targets) < _MOST_TARGETS:
                leads_back = parse_url(suspect.url).path in unquote(parse_url(to).query)
                before, self._redirect_targets[place] = (
                    self._redirect_targets[place],
                    self._redirect_targets[place] + 1,
                )
                self._redirect_targets[place] += leads_back
                is_due = before < 2 <= self._redirect_targets[place] and self._checker.may_request(
                    to
                )
                if is_due and (await self._requests.send(to, SIGNED_IN)).access.asks:
                    known.add(place)
        for suspect in redirects:
            suspect.access = suspect.access._replace(asks=place_of(suspect.access.to) in known)

    async def _accept_suspect(self, suspect: SuspectResponse, is_sure: bool) -> None:
        """Accept a suspect as the URL's own response, but fail a page that asks to sign in."""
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
            await self._ledger.note(UNSURE, url)
        raise FailedError(Failure(Reason.SIGN_IN, access.describe(), False))
