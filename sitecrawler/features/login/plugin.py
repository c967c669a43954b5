"""Joins the session to a crawl, and does what is left to do when the queue is empty."""

from collections.abc import Mapping
from functools import partial

from sitecrawler.config.components import add_middleware
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.features.login.access import access_of
from sitecrawler.features.login.facts import facts_of
from sitecrawler.features.login.guard import SessionGuard
from sitecrawler.features.login.logout_urls import Suspicion
from sitecrawler.features.login.middleware import SessionMiddleware
from sitecrawler.features.login.report import GUESTS_PAGES, UNSURE
from sitecrawler.features.login.requests import ACCESS, MENU
from sitecrawler.features.login.session import Session
from sitecrawler.features.login.session_checks import SessionState
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.page.job import PageTask
from sitecrawler.page.risks.controls import menu_in
from sitecrawler.utils.errors import ExitCode


class LoginPlugin(Plugin):
    """The plug-in that builds the session and its middleware, and requeues deferred URLs."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._session = Session(crawl)
        self._unsure_before: set[str] = set()
        self.guard = SessionGuard(crawl, self._session)
        # At 600 it gets a response after the cookies middleware, and before redirects are handled.
        add_middleware(crawl.crawler.settings, SessionMiddleware, 600)

    async def open(self, notes: Notes) -> None:
        self._session.restore(notes)

    def page_tasks(self) -> Mapping[str, PageTask]:
        access = partial(access_of, frozenset(self._session.requests.sign_in_places))
        menu = {MENU: menu_in} if self.guard.menu_filter.wants_menu else {}
        return {ACCESS: access, **menu}

    async def on_idle(self, final: bool) -> bool:
        if final:
            return False
        has_more = await self._requeue_deferred() or await self._retry_unsure()
        if has_more:
            self._frontier.changed.set()
        else:
            await self._ledger.note(GUESTS_PAGES, self._session.checker.looks_signed_out)
        return has_more

    async def _requeue_deferred(self) -> bool:
        """Requeue the next URL that was deferred as a possible logout link. Return whether any was.

        They go one at a time and the likeliest last, so that the real one costs no page.
        """
        if not (entries := await self._group(Reason.SIGNED_OUT)):
            return False
        if settled := [each for each in entries if self._needs_no_test(each)]:
            await self._frontier.requeue(settled)
            return True
        entry = min(entries, key=lambda each: facts_of(each)["suspicion"])
        await self._check_and_renew(entry.url)  # or it might be blamed for an earlier end
        await self._frontier.requeue([entry])
        return True

    def _needs_no_test(self, entry: Entry) -> bool:
        """Return whether the URL is confirmed, or only resembled a suspect and matches a page."""
        logout_urls = self._session.logout_urls
        was_requested = Suspicion._make(facts_of(entry)["suspicion"]).earliness
        is_cleared = not was_requested and logout_urls.matches_a_page(entry.url)
        return is_cleared or logout_urls.is_confirmed(entry.url)

    async def _retry_unsure(self) -> bool:
        """Requeue the URLs that asked to sign in before any page could confirm the session.

        Return whether any were requeued. End the run if the crawl seems never to have signed in.
        """
        session, url = self._session, (await self._ledger.notes()).get(UNSURE)
        if not url:
            return False
        entries = await self._group(Reason.SIGN_IN)
        ids = {each.id for each in entries}
        if entries and await self._check_and_renew(url) is SessionState.UNKNOWN:
            if not session.can_sign_in:
                await session.give_up(
                    f"The cookies or headers do not seem to sign in: {url} asks to, and no page "
                    "was found that gives them more than a guest. Resume with fresh ones or, to "
                    "finish without those pages, with none."
                )
                session.stop_if_over()
            if session.checker.looks_signed_out:
                await session.give_up(
                    f"Signing in does not seem to have worked: {url} still asks to, and the pages "
                    "offer to sign in. Check the user and the password.",
                    ExitCode.FAILED,
                )
                session.stop_if_over()
            # The session may have ended before it gave a page that needs it.
            if self._unsure_before and self._unsure_before <= ids:
                return False
            await session.renew({})
        elif self._unsure_before == ids and entries:
            return False
        self._unsure_before = ids
        await self._ledger.note(UNSURE, None)
        await self._frontier.requeue(entries)
        return bool(entries)

    async def _check_and_renew(self, url: str) -> SessionState:
        """Check the session and return its state. If it has ended, renew it or end the run."""
        session = self._session
        await session.ready()
        result = await session.check([url], needs_proof=True)
        if result.state is SessionState.ENDED:
            if session.can_sign_in:
                await session.renew({}, may_borrow=True)
            else:
                await session.give_up_after_end(result)
            session.stop_if_over()
        return result.state

    async def _group(self, reason: Reason) -> list[Entry]:
        return [entry async for batch in self._ledger.in_group(reason) for entry in batch]
