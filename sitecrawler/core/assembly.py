"""Wires the parts of a crawl. Each is handed what it uses."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.admission import Admission
from sitecrawler.core.callbacks import Callbacks
from sitecrawler.core.chain_review import ChainReview, TrapReview, VariantReview
from sitecrawler.core.closing import Closer
from sitecrawler.core.discovery import Discovery
from sitecrawler.core.dispatcher import Dispatcher
from sitecrawler.core.emitter import Emitter
from sitecrawler.core.exchange import Exchange
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.gate import Gate
from sitecrawler.core.hops import Hops
from sitecrawler.core.housekeeping import Housekeeper
from sitecrawler.core.opening import Opening
from sitecrawler.core.parser import PageParser, RowBuilder
from sitecrawler.core.read import Reader
from sitecrawler.core.redirects import RedirectChains
from sitecrawler.core.retries import Retries
from sitecrawler.core.runner import Runner
from sitecrawler.core.scoping import Scoping
from sitecrawler.core.seeding import Seeding
from sitecrawler.core.seen import Seen
from sitecrawler.core.verdict import Judge, note_withheld
from sitecrawler.core.visit import Visitor
from sitecrawler.features.actions.plugin import Doubts
from sitecrawler.features.blocks.review import RefusalReview
from sitecrawler.features.blocks.symptoms import Symptoms
from sitecrawler.features.checks.plugin import Checking, Checks
from sitecrawler.features.next_page.plugin import NextPage
from sitecrawler.features.outages.cookie_trials import CookieTrials
from sitecrawler.features.outages.detector import OutageDetector
from sitecrawler.features.outages.plugin import Vetting
from sitecrawler.features.outages.start_page import StartNotices
from sitecrawler.features.sitemaps.plugin import EarlySitemaps, Sitemaps
from sitecrawler.features.traps.copies import Copies
from sitecrawler.features.traps.learning import LearnerStore
from sitecrawler.features.traps.plugin import Assessor
from sitecrawler.features.traps.stored import StoredPages
from sitecrawler.features.traps.verdicts import VariantJudge
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.references import Check
from sitecrawler.net.cookies import Jar
from sitecrawler.net.pacing import Pacer
from sitecrawler.net.probes import Prober
from sitecrawler.net.requesters import Requesters
from sitecrawler.net.requests import RequestBuilder
from sitecrawler.net.robots import RobotsCache
from sitecrawler.net.summaries import Looker
from sitecrawler.page.pool import Pool

if TYPE_CHECKING:
    from sitecrawler.features.diff.crawls import StoredCrawl


def assemble(
    crawler: Crawler,
    arguments: Arguments,
    config: Config,
    ledger: Ledger,
    browser_path: str,
    earlier: "StoredCrawl | None",
) -> list[object]:
    """Returns the parts that Scrapy's components ask for."""
    assert crawler.spider
    start_urls, selector = arguments.start_urls, arguments.next_selector
    closer, symptoms, seen, pool = Closer(), Symptoms(), Seen(ledger), Pool()

    pacer = Pacer(crawler, config, ledger, arguments.start_url, closer.stop)
    robots = RobotsCache(crawler, config, pacer, ledger)
    is_signed_in = arguments.credentials.name_a_user or config.sends_credentials
    may_be_signed_in = is_signed_in or arguments.spider.is_subclass
    jar = Jar(crawler, ledger, arguments.credentials.audience if may_be_signed_in else None)
    extractor = PageParser(pool, config, arguments)
    gate = Gate(
        arguments.scope,
        arguments.include,
        arguments.exclude,
        config.max_url_length,
        robots.known,
        config.followed_actions,
    )

    learning = LearnerStore(
        ledger, config, config.learn_traps and arguments.follow and not selector
    )
    frontier = Frontier(ledger, learning, start_urls)
    copies, variants = Copies(frontier, ledger), VariantReview(frontier, ledger, learning)
    admission = Admission(gate, learning, arguments, is_signed_in)
    attempts = Retries(
        config.backoff, pacer, gate, symptoms, lambda key: crawler.stats.inc_value(key)
    )
    chains = RedirectChains(
        frontier, ledger, learning, jar, admission.refusal, pacer.sleep, config.max_hops
    )
    render, rendering, browser = None, None, None
    if arguments.render:
        from sitecrawler.features.render.plugin import assemble_rendering

        render, rendering, browser = assemble_rendering(
            crawler,
            browser_path,
            arguments,
            config,
            ledger,
            frontier,
            gate,
            admission,
            jar,
            pacer,
            extractor,
        )
    prober = Prober(crawler, config.max_nesting, render.look_again if render else None)
    looker = Looker(crawler, admission.refusal_of_probe, config.max_nesting)
    spells = OutageDetector(frontier, ledger, pacer, looker)
    reviews: list[Callable[[], Awaitable[None]]] = [
        ChainReview(frontier, ledger, chains, config.max_hops),
        TrapReview(frontier, ledger, learning, gate, prober),
        variants,
    ]
    session, session_review, session_parts = None, None, list[object]()
    if arguments.credentials.claim_a_session:
        from sitecrawler.features.login.plugin import assemble_session

        session, session_review, session_parts = assemble_session(
            crawler, arguments, config, ledger, frontier, gate, admission, jar, pacer, closer.stop
        )

    discovery = Discovery(
        crawler, frontier, admission, seen, start_urls, closer.stop, ledger.fleet is not None
    )
    rows = RowBuilder(extractor, arguments.fields, ledger)
    next_page = NextPage(ledger, admission, arguments.max_pages) if selector else None
    stored = StoredPages(ledger, learning, extractor, admission)
    assessor = Assessor(
        admission,
        learning,
        seen,
        copies.names,
        prober,
        stored,
        symptoms,
        next_page,
        config.max_links,
    )
    obeyed = robots if config.obey_robots else None
    names = copies.names if learning.learner.enabled else None
    sitemaps = Sitemaps(admission, obeyed, arguments, config.sitemap_max_size, names)
    scoping = Scoping(arguments.scope, ledger)
    hops = Hops(chains, discovery, gate, scoping, symptoms, admission, ledger)
    trials, start = (
        CookieTrials(jar, spells),
        StartNotices(looker, pacer, robots, config, arguments.scope.has_several_sites),
    )
    vetting = Vetting(spells, trials, start, attempts, chains, symptoms, config)
    documents = None
    if arguments.reads_pdfs:
        from sitecrawler.features.documents.plugin import Documents

        documents = Documents(pool, config.max_size).as_page
    is_standard = not (arguments.spider.is_subclass or config.may_alter_items)
    judge = Judge(arguments, frontier, ledger, closer)
    refresh, validation, markdown = None, None, None
    last_step: Callable[[], Awaitable[None]] = judge.close
    requesters = Requesters(arguments.credentials, crawler.settings)
    if earlier or arguments.markdown_dir:
        from sitecrawler.features.markdown import plugin as content

        if earlier:
            parts = ledger, frontier, admission, discovery, seen, symptoms, prober, pacer
            refresh, validation = content.assemble_refresh(
                crawler, earlier, arguments, is_standard, requesters, *parts
            )
        if arguments.markdown_dir:
            markdown = content.assemble_markdown(
                crawler, arguments, is_standard, ledger, config.store_html, earlier
            )
        last_step = content.last_step(crawler, ledger, closer, judge.close, refresh, markdown)
    withheld = partial(note_withheld, crawler.settings, frontier, ledger, extractor)
    last_steps: list[Callable[[], Awaitable[None]]] = [withheld, last_step]
    doubts = Doubts(admission.screen, gate, frontier, ledger) if is_signed_in else None
    if doubts:
        last_steps.insert(0, doubts.close)
        reviews.append(doubts.review)
    publish = partial(markdown.publish, pool.run) if markdown else None
    reader = Reader(
        extractor,
        assessor,
        sitemaps,
        hops,
        attempts,
        pacer,
        vetting,
        config.fails_on_loss,
        render.run if render else None,
        documents,
        refresh,
        requesters,
    )
    emitter = Emitter(crawler, config.concurrent_items, arguments.keeps_variants)
    visitor = Visitor(
        frontier, reader, Callbacks(crawler), discovery, emitter, attempts, copies, publish
    )
    decider = VariantJudge(
        frontier,
        ledger,
        learning,
        stored,
        emitter,
        attempts,
        arguments.keeps_variants,
        config.store_html,
        publish,
    )

    def make_checks(checks: set[Check], notes: Notes) -> Checks:
        from sitecrawler.features.checks.assembly import assemble_checks

        parts = ledger, frontier, gate, pacer, vetting, attempts, extractor
        return assemble_checks(crawler, arguments, config, *parts, checks, notes)

    checking = Checking(frontier, ledger, arguments, config, closer, make_checks)
    dispatcher = Dispatcher(
        frontier,
        ledger,
        pacer,
        spells,
        learning,
        arguments,
        reviews,
        partial(rendering.decide, copies.call_for_verdicts)
        if rendering
        else copies.call_for_verdicts,
        session_review,
        refresh.ask_for_the_rest if refresh else None,
        RefusalReview(frontier, ledger, symptoms, looker, config, arguments),
        checking.has_more,
        lambda: pool.waiting,
        copies.order,
    )

    housekeeper = Housekeeper(frontier, ledger, learning, symptoms, gate, last_steps)
    seeding = Seeding(arguments, frontier, ledger, admission, discovery)
    restorers = [
        each.restore
        for each in (arguments.scope, pacer, spells, jar, rows, session, rendering)
        if each
    ]
    steps: list[Callable[[Notes], Awaitable[None]]] = [browser.start] if browser else []
    steps += [partial(jar.take_given, arguments.credentials), housekeeper.open, seeding.open]
    steps += [each.open for each in (checking, refresh, doubts, markdown, variants) if each]
    opening = Opening(
        frontier,
        ledger,
        arguments,
        config.limits,
        admission.refusal,
        is_standard,
        [checking.refuse_if_blind, *([refresh.refuse_another] if refresh else ())],
        judge.has_failed,
        restorers,
        steps,
    )
    exchange = Exchange(
        RequestBuilder(crawler.spider, config, arguments.reads_pdfs),
        discovery,
        visitor,
        decider,
        checking,
        scoping,
        closer,
        copies.order,
        EarlySitemaps(sitemaps, frontier, ledger, discovery),
        doubts.settle if doubts else None,
    )
    runner = Runner(
        crawler,
        opening,
        seeding,
        dispatcher,
        exchange,
        housekeeper,
        frontier,
        pacer,
        spells,
        closer,
    )
    crawler.signals.connect(pool.close, signals.spider_closed)
    return [
        *(arguments, config, closer, seen, pacer, robots, jar, gate),
        *(frontier, discovery, rows, runner, housekeeper, opening, checking, *session_parts),
        *filter(None, (rendering and rendering.renders, validation, markdown)),
    ]
