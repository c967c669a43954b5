"""Wires the parts of a crawl that signs in. No other crawl imports them."""

from collections.abc import Callable

from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.fetch.cookies import Jar
from sitecrawler.fetch.pacing import Pacer
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.sessions import SessionReview
from sitecrawler.model.ending import Ending
from sitecrawler.model.reasons import Reason
from sitecrawler.policy.gate import Gate
from sitecrawler.session.form import FormSignIn
from sitecrawler.session.guard import Guard
from sitecrawler.session.keeper import Keeper
from sitecrawler.session.rotation import Rotation
from sitecrawler.session.session import Session
from sitecrawler.session.visits import Visits
from sitecrawler.session.ways_out import WaysOut
from sitecrawler.session.witnesses import Witnesses
from sitecrawler.stages.admit import Admission
from sitecrawler.store.protocols import Ledger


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
    visits, credentials, keeper = Visits(crawler, config), arguments.credentials, None
    if credentials.login:
        form = FormSignIn(credentials.login, arguments.start_url, visits, jar)
        keeper = Keeper(form, credentials, config, jar, ledger, pacer)
    unwanted = (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER)  # as rows, but safe to ask for
    witnesses = Witnesses(visits, lambda url: not admission.refusal_of_probe(url, unwanted))
    session = Session(keeper, witnesses, visits, jar, ledger, gate, stop)
    rotation = Rotation(jar, witnesses, config.timeout)
    ways_out = WaysOut(session, visits, ledger, may_reorder=arguments.max_depth is None)
    guard = Guard(session, rotation, visits, jar, pacer, ledger, ways_out)
    return session, SessionReview(frontier, ledger, session), [guard, rotation]
