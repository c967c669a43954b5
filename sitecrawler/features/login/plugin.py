"""Wires the parts of a crawl that signs in. No other crawl imports them."""

from collections.abc import Callable

from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.admission import Admission
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.gate import Gate
from sitecrawler.features.login.form import FormSignIn
from sitecrawler.features.login.guard import Guard
from sitecrawler.features.login.keeper import Keeper
from sitecrawler.features.login.logout_links import LogoutLinks
from sitecrawler.features.login.requests import SessionRequests
from sitecrawler.features.login.review import SessionReview
from sitecrawler.features.login.rotation import Rotation
from sitecrawler.features.login.session import Session
from sitecrawler.features.login.session_checks import SessionChecker
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.cookies import Jar
from sitecrawler.net.pacing import Pacer


def assemble_session(
    crawler: Crawler,
    arguments: Arguments,
    config: Config,
    ledger: Ledger,
    frontier: Frontier,
    gate: Gate,
    admission: Admission,
    jar: Jar,
    pacer: Pacer,
    stop: Callable[[Ending], None],
) -> tuple[Session, SessionReview, list[object]]:
    """The last are the parts that the middleware asks for."""
    visits, credentials, keeper = SessionRequests(crawler, config), arguments.credentials, None
    if credentials.login:
        form = FormSignIn(credentials.login, arguments.start_url, visits, jar)
        keeper = Keeper(form, credentials, config, jar, ledger, pacer)
    unwanted = (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER)  # as rows, but safe to ask for
    witnesses = SessionChecker(visits, lambda url: not admission.refusal_of_probe(url, unwanted))
    session = Session(keeper, witnesses, visits, jar, ledger, gate, stop)
    rotation = Rotation(jar, witnesses, config.timeout)
    ways_out = LogoutLinks(session, visits, ledger, may_reorder=arguments.max_depth is None)
    guard = Guard(session, rotation, visits, jar, pacer, ledger, ways_out)
    return session, SessionReview(frontier, ledger, session), [guard, rotation]
