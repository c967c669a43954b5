"""Joins the session to a crawl."""

from sitecrawler.config.components import add_middleware
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.features.login.form import FormSignIn
from sitecrawler.features.login.guard import Guard
from sitecrawler.features.login.keeper import Keeper
from sitecrawler.features.login.logout_links import LogoutLinks
from sitecrawler.features.login.middleware import SessionMiddleware
from sitecrawler.features.login.requests import SessionRequests
from sitecrawler.features.login.review import SessionReview
from sitecrawler.features.login.rotation import Rotation
from sitecrawler.features.login.session import Session
from sitecrawler.features.login.session_checks import SessionChecker
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason


class LoginPlugin(Plugin):
    """Builds the session and its middleware, and settles open doubts when the queue is empty."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        arguments, config, ledger, jar = crawl.arguments, crawl.config, crawl.ledger, crawl.jar
        visits, credentials, keeper = (
            SessionRequests(crawl.crawler, config),
            arguments.credentials,
            None,
        )
        if credentials.login:
            form = FormSignIn(credentials.login, arguments.start_url, visits, jar)
            keeper = Keeper(form, credentials, config, jar, ledger, crawl.pacer)
        unwanted = (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER)  # as rows, but safe to ask for
        witnesses = SessionChecker(
            visits, lambda url: not crawl.admission.refusal_of_probe(url, unwanted)
        )
        self._session = session = Session(
            keeper, witnesses, visits, jar, ledger, crawl.gate, crawl.closer.stop
        )
        self._review = SessionReview(crawl.frontier, ledger, session)
        self.rotation = Rotation(jar, witnesses, config.timeout)
        ways_out = LogoutLinks(session, visits, ledger, may_reorder=arguments.max_depth is None)
        self.guard = Guard(session, self.rotation, visits, jar, crawl.pacer, ledger, ways_out)
        # It gets a response after its cookies are taken, and before it is seen as a redirect.
        add_middleware(crawl.crawler.settings, SessionMiddleware, 600)

    async def open(self, notes: Notes) -> None:
        self._session.restore(notes)

    async def on_idle(self, final: bool) -> bool:
        return not final and await self._review()
