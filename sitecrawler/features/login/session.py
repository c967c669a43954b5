"""The crawl's session: requests wait while it is renewed, and the run ends if it cannot be."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.login.culprits import Culprits
from sitecrawler.features.login.form import FormSignIn
from sitecrawler.features.login.keeper import Keeper
from sitecrawler.features.login.report import ENDS_THE_SESSION
from sitecrawler.features.login.requests import SessionRequests
from sitecrawler.features.login.session_checks import Finding, SessionChecker, State
from sitecrawler.ledger import ending
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.failures import StoppingError
from sitecrawler.net.meta import SIGNED_IN
from sitecrawler.utils.errors import CrawlError, ExitCode
from sitecrawler.utils.log import logger

_WITNESSES = "witnesses"
_SUSPECTED = "may end the session "
_MOST_FRUITLESS = 6  # sign-ins in a row
_SAFE_TO_PROBE = (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER)  # though not wanted as rows
_AGAIN = "Sign in again in a browser, and resume with its fresh cookies or headers."


class Session:
    """Without a `keeper` there are only the user's cookies or headers."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._jar = crawl.jar
        self._ledger = crawl.ledger
        self._gate = crawl.gate
        self._stop = crawl.closer.stop
        self.requests = SessionRequests(crawl)
        self.witnesses = SessionChecker(
            self.requests, lambda url: not crawl.admission.refusal_of_probe(url, _SAFE_TO_PROBE)
        )
        self.culprits = Culprits()
        self._keeper: Keeper | None = None
        if login := crawl.arguments.credentials.login:
            form = FormSignIn(login, crawl.arguments.start_url, self.requests, crawl.jar)
            self._keeper = Keeper(crawl, form)
        self._pardoned: list[str] = []  # the names of notes that are no longer true
        self.paused = asyncio.Lock()  # no request goes out while it is held
        self._has_begun = self._keeper is None
        self._is_noted = False
        self.fruitless = 0
        self.renewed_at = 0.0
        self.ending: ending.Ending | None = None  # once it is over for good

    @property
    def can_sign_in(self) -> bool:
        return self._keeper is not None

    @property
    def is_paused(self) -> bool:
        return self.paused.locked()

    def restore(self, notes: Notes) -> None:
        self._learn_from(notes)
        if self._keeper:
            self._keeper.restore(notes)

    def _learn_from(self, notes: Notes) -> None:
        self.witnesses.load(notes.get(_WITNESSES, ([], [])))
        for name, form in notes.items():
            if form and name.startswith(ENDS_THE_SESSION):
                url = name.removeprefix(ENDS_THE_SESSION)
                # Only a pattern overrules it. A user who allows every action still wants a session.
                if self._gate.followed_actions and self._gate.allows_action(url):
                    self._pardoned.append(name)
                else:
                    self.culprits.convict(url, form)
            elif name.startswith(_SUSPECTED):
                self.culprits.suspect(name.removeprefix(_SUSPECTED), form)

    async def ready(self) -> None:
        """Returns once a request may go out."""
        async with self.paused:
            self.stop_if_over()
            while self._pardoned:
                await self._ledger.note(self._pardoned.pop(), None)
            if not self._has_begun:
                await self._renew({})

    def stop_if_over(self) -> None:
        if self.ending:
            self._stop(self.ending)
            raise StoppingError

    async def check(self, urls: Sequence[str], needs_proof: bool) -> Finding:
        if self._ledger.fleet and not self.witnesses.has_proof:
            self._learn_from(await self._ledger.notes())
        finding = await self.witnesses.check(urls, needs_proof)
        await self.note_witnesses()
        return finding

    async def note_witnesses(self) -> None:
        if self.witnesses.has_news:
            await self._ledger.note(_WITNESSES, self.witnesses.dump())
            if not self._is_noted and self.witnesses.show_a_session:
                self._is_noted = True
                await self._ledger.note("signed in", True)

    async def lose(self, finding: Finding, culprit: str = "", suspect: str = "") -> None:
        """It has ended, and nothing can renew it. The next request ends the run."""
        assert finding.access
        cause = f" It may have expired, or requesting {suspect} ended it." if suspect else ""
        if culprit:
            cause = (
                f" Requesting {culprit} seems to have ended it, so a resume leaves that out unless "
                "a pattern in SITECRAWLER_FOLLOW_ACTIONS matches it."
            )
        await self.give_up(
            f"The session has ended: {finding.url} was a page, and now "
            f"{finding.access.describe()}.{cause} {_AGAIN}"
        )

    async def give_up(self, message: str, code: ExitCode = ExitCode.UNFINISHED) -> None:
        self.ending = self.ending or ending.Ending("signed_out", code, message)
        await self._ledger.note("credentials", "")  # so that any that are given next count as new

    async def renew(self, to_try: Mapping[str, str], may_borrow: bool = False) -> None:
        """Sign in again, and try these URLs, each with its referrer, for one that ends it."""
        async with self.paused:
            self.fruitless += 1
            if self.fruitless > _MOST_FRUITLESS:
                await self.give_up(
                    f"The session has ended {_MOST_FRUITLESS} times in a row before it gave a "
                    "page. Check that nothing else signs in as this user, then resume."
                )
            self.stop_if_over()
            await self._renew(to_try, may_borrow)

    async def convict(self, url: str) -> None:
        logger.warning("Requesting %s ends the session, so it is skipped", url)
        self.culprits.convict(url, form := self.culprits.form_to_blame(url))
        self.witnesses.forget(url)
        self.witnesses.has_news = True
        await self.note_witnesses()
        self.fruitless = 0
        await self._ledger.note(ENDS_THE_SESSION + url, form)

    async def suspect(self, url: str) -> None:
        """For a resume, which puts off its like too."""
        await self._ledger.note(_SUSPECTED + url, self.culprits.form_to_blame(url))

    async def _renew(self, to_try: Mapping[str, str], may_borrow: bool = True) -> None:
        self._jar.generation += 1
        self.renewed_at = time.time()
        async with self._turn(may_borrow) as is_ours:
            if is_ours:
                await self._sign_in()
                await self._try(to_try)
            else:
                self._learn_from(await self._ledger.notes())
        self._has_begun = True

    @asynccontextmanager
    async def _turn(self, may_borrow: bool) -> AsyncIterator[bool]:
        """Other workers get the session after the trials, which their requests would spoil."""
        assert self._keeper
        is_ours = await self._keeper.take_turn(may_borrow)
        try:
            yield is_ours
        except CrawlError as error:
            self.ending = ending.from_error(error)
            await self._keeper.end_turn(has_failed=True)
            self.stop_if_over()
        if is_ours:
            await self._keeper.end_turn(has_failed=False)

    async def _sign_in(self) -> None:
        assert self._keeper
        landing = await self._keeper.sign_in()
        logger.info("Signed in again" if self._has_begun else "Signed in")
        if landing.access.is_page and not landing.access.asks and not landing.is_posted:
            self.witnesses.saw(landing.url, landing.access)
        await self.note_witnesses()

    async def _try(self, urls: Mapping[str, str]) -> None:
        """Only the first request of a session can be blamed, as a later one may meet its expiry."""
        is_first = True
        for url, referrer in urls.items():
            has_ended = await self._is_followed_by_the_end(url, referrer)
            if has_ended and not is_first:
                await self._sign_in()
                has_ended = await self._is_followed_by_the_end(url, referrer)
            if is_first := has_ended:
                await self._sign_in()
                # A session that ends at once, whatever is asked, is no link's fault.
                if await self._has_ended(url):
                    await self._sign_in()
                    return
                await self.convict(url)
            else:
                self.culprits.clear(url)

    async def _is_followed_by_the_end(self, url: str, referrer: str) -> bool:
        headers = {"Referer": referrer} if referrer else {}
        answer = (await self.requests.make(url, SIGNED_IN, headers)).access
        return self.witnesses.doubts(url, answer) and await self._has_ended(url)

    async def _has_ended(self, url: str) -> bool:
        return (await self.witnesses.check([url], needs_proof=True)).state is State.ENDED
