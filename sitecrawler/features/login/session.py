"""The crawl's session. Requests wait while it is renewed, and the run ends if it cannot be.

A session is in one of four states:

    not begun  There is a form to sign in with. The first call of `ready` signs in.
    active     `ready` returns at once. A crawl with only cookies or headers starts here.
    paused     The lock `paused` is held, as during a renewal, and `ready` waits for it.
    over       `ending` is set, for good. `ready` stops the run.

A renewal raises the jar's generation, signs in, and tests the URLs that may have ended the last
session: it requests each alone, and checks the session afterwards. In a fleet, one worker does this
and the others borrow its cookies (`authenticator.py`).

The session is over if it ends and there is no form, if signing in fails, or if several sign-ins in
a row give no page. Known-good pages and logout URLs are kept in the ledger's notes, for a resume
and for other workers.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.login.authenticator import Authenticator
from sitecrawler.features.login.form import FormSignIn
from sitecrawler.features.login.logout_urls import LogoutUrls
from sitecrawler.features.login.report import ENDS_THE_SESSION
from sitecrawler.features.login.requests import SessionRequests
from sitecrawler.features.login.session_checks import CheckResult, SessionChecker, SessionState
from sitecrawler.ledger import ending
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.failures import StoppingError
from sitecrawler.net.meta import SIGNED_IN
from sitecrawler.utils.errors import CrawlError, ExitCode
from sitecrawler.utils.log import logger

_KNOWN_GOOD_NOTE = "witnesses"  # the stored name of the note
_MAY_END_THE_SESSION = "may end the session "
_MOST_IDLE_SIGN_INS = 6  # in a row, with no page between them
_SAFE_TO_PROBE = (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER)  # though not wanted as rows
_SIGN_IN_AGAIN = "Sign in again in a browser, and resume with its fresh cookies or headers."


class Session:
    """The crawl's session. Without an authenticator it has only the user's cookies or headers."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._jar = crawl.jar
        self._ledger = crawl.ledger
        self._gate = crawl.gate
        self._stop = crawl.closer.stop
        self.requests = SessionRequests(crawl)
        self.checker = SessionChecker(
            self.requests, lambda url: not crawl.admission.refusal_of_probe(url, _SAFE_TO_PROBE)
        )
        self.logout_urls = LogoutUrls()
        self._authenticator: Authenticator | None = None
        if login := crawl.arguments.credentials.login:
            form = FormSignIn(login, crawl.arguments.start_url, self.requests, crawl.jar)
            self._authenticator = Authenticator(crawl, form)
        self._overruled_notes: list[str] = []  # the names of notes that are no longer true
        self.paused = asyncio.Lock()  # no request goes out while it is held
        self._has_begun = self._authenticator is None
        self._is_noted = False  # whether the ledger has the note "signed in"
        self.idle_sign_ins = 0
        self.renewed_at = 0.0
        self.ending: ending.Ending | None = None  # once it is over for good

    @property
    def can_sign_in(self) -> bool:
        return self._authenticator is not None

    @property
    def is_paused(self) -> bool:
        return self.paused.locked()

    def restore(self, notes: Notes) -> None:
        self._learn_from(notes)
        if self._authenticator:
            self._authenticator.restore(notes)

    def _learn_from(self, notes: Notes) -> None:
        self.checker.load(notes.get(_KNOWN_GOOD_NOTE, ([], [])))
        for name, pattern in notes.items():
            if pattern and name.startswith(ENDS_THE_SESSION):
                url = name.removeprefix(ENDS_THE_SESSION)
                # Only a regex overrules it: a user who allows every action still wants a session.
                if self._gate.followed_actions and self._gate.allows_action(url):
                    self._overruled_notes.append(name)
                else:
                    self.logout_urls.confirm(url, pattern)
            elif name.startswith(_MAY_END_THE_SESSION):
                self.logout_urls.add_suspect(name.removeprefix(_MAY_END_THE_SESSION), pattern)

    async def ready(self) -> None:
        """Wait until a request may go out."""
        async with self.paused:
            self.stop_if_over()
            while self._overruled_notes:
                await self._ledger.note(self._overruled_notes.pop(), None)
            if not self._has_begun:
                await self._renew({})

    def stop_if_over(self) -> None:
        if self.ending:
            self._stop(self.ending)
            raise StoppingError

    async def check(self, urls: Sequence[str], needs_proof: bool) -> CheckResult:
        if self._ledger.fleet and not self.checker.has_proof:
            self._learn_from(await self._ledger.notes())
        result = await self.checker.check(urls, needs_proof)
        await self.note_known_good_pages()
        return result

    async def note_known_good_pages(self) -> None:
        if self.checker.has_changes:
            await self._ledger.note(_KNOWN_GOOD_NOTE, self.checker.dump())
            if not self._is_noted and self.checker.looks_signed_in:
                self._is_noted = True
                await self._ledger.note("signed in", True)

    async def give_up_after_end(
        self, result: CheckResult, logout_url: str = "", suspect_url: str = ""
    ) -> None:
        """Give up on a session that has ended and cannot be renewed."""
        assert result.access
        cause = (
            f" It may have expired, or requesting {suspect_url} ended it." if suspect_url else ""
        )
        if logout_url:
            cause = (
                f" Requesting {logout_url} seems to have ended it, so a resume leaves that out "
                "unless a pattern in SITECRAWLER_FOLLOW_ACTIONS matches it."
            )
        await self.give_up(
            f"The session has ended: {result.url} was a page, and now "
            f"{result.access.describe()}.{cause} {_SIGN_IN_AGAIN}"
        )

    async def give_up(self, message: str, code: ExitCode = ExitCode.UNFINISHED) -> None:
        """Mark the session as over, so that the next request ends the run."""
        self.ending = self.ending or ending.Ending("signed_out", code, message)
        await self._ledger.note("credentials", "")  # so that the next credentials count as new

    async def renew(self, to_test: Mapping[str, str], may_borrow: bool = False) -> None:
        """Sign in again, and test URLs for one that ends the session.

        `to_test` maps each URL to its referrer. With `may_borrow`, another worker's new session
        will do, and nothing is tested then.
        """
        async with self.paused:
            self.idle_sign_ins += 1
            if self.idle_sign_ins > _MOST_IDLE_SIGN_INS:
                await self.give_up(
                    f"The session has ended {_MOST_IDLE_SIGN_INS} times in a row before it gave a "
                    "page. Check that nothing else signs in as this user, then resume."
                )
            self.stop_if_over()
            await self._renew(to_test, may_borrow)

    async def confirm_logout(self, url: str) -> None:
        logger.warning("Requesting %s ends the session, so it is skipped", url)
        self.logout_urls.confirm(url, pattern := self.logout_urls.pattern_to_skip(url))
        self.checker.forget(url)
        self.checker.has_changes = True
        await self.note_known_good_pages()
        self.idle_sign_ins = 0
        await self._ledger.note(ENDS_THE_SESSION + url, pattern)

    async def note_suspect(self, url: str) -> None:
        """Note a URL that may have ended the session, so that a resume defers similar ones."""
        await self._ledger.note(_MAY_END_THE_SESSION + url, self.logout_urls.pattern_to_skip(url))

    async def _renew(self, to_test: Mapping[str, str], may_borrow: bool = True) -> None:
        self._jar.generation += 1
        self.renewed_at = time.time()
        async with self._turn(may_borrow) as is_ours:
            if is_ours:
                await self._sign_in()
                await self._test_urls(to_test)
            else:
                self._learn_from(await self._ledger.notes())
        self._has_begun = True

    @asynccontextmanager
    async def _turn(self, may_borrow: bool) -> AsyncIterator[bool]:
        """Yield whether this worker is to sign in.

        Other workers get the session only after the tests, which their requests would spoil.
        """
        assert self._authenticator
        is_ours = await self._authenticator.take_turn(may_borrow)
        try:
            yield is_ours
        except CrawlError as error:
            self.ending = ending.from_error(error)
            await self._authenticator.end_turn(has_failed=True)
            self.stop_if_over()
        if is_ours:
            await self._authenticator.end_turn(has_failed=False)

    async def _sign_in(self) -> None:
        assert self._authenticator
        landing = await self._authenticator.sign_in()
        logger.info("Signed in again" if self._has_begun else "Signed in")
        if landing.access.is_page and not landing.access.asks and not landing.is_posted:
            self.checker.saw(landing.url, landing.access)
        await self.note_known_good_pages()

    async def _test_urls(self, urls: Mapping[str, str]) -> None:
        """Confirm or rule out each URL as one that ends the session.

        Only a session's first request is confirmed, since a later one may just meet its expiry.
        """
        is_first = True
        for url, referrer in urls.items():
            has_ended = await self._session_ends_after(url, referrer)
            if has_ended and not is_first:
                await self._sign_in()
                has_ended = await self._session_ends_after(url, referrer)
            if is_first := has_ended:
                await self._sign_in()
                # A session that ends at once, whatever is requested, is no link's fault.
                if await self._has_ended(url):
                    await self._sign_in()
                    return
                await self.confirm_logout(url)
            else:
                self.logout_urls.rule_out(url)

    async def _session_ends_after(self, url: str, referrer: str) -> bool:
        headers = {"Referer": referrer} if referrer else {}
        access = (await self.requests.send(url, SIGNED_IN, headers)).access
        return self.checker.is_suspect(url, access) and await self._has_ended(url)

    async def _has_ended(self, url: str) -> bool:
        return (await self.checker.check([url], needs_proof=True)).state is SessionState.ENDED
