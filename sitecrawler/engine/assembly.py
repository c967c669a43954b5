"""Wires the parts of a crawl. Each is handed what it uses."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.engine.exchange import Exchange
from sitecrawler.engine.judging import Judge, note_withheld
from sitecrawler.engine.runner import Runner
from sitecrawler.fetch.cookies import Jar
from sitecrawler.fetch.looks import Looker
from sitecrawler.fetch.pacing import Pacer
from sitecrawler.fetch.probes import Prober
from sitecrawler.fetch.requesters import Requesters
from sitecrawler.fetch.requests import Requests
from sitecrawler.fetch.robots import RobotsCache
from sitecrawler.frontier.attempts import Attempts
from sitecrawler.frontier.checking import Checking, Checks
from sitecrawler.frontier.closing import Closer
from sitecrawler.frontier.copies import Copies
from sitecrawler.frontier.dispatcher import Dispatcher
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.housekeeping import Housekeeper
from sitecrawler.frontier.learning import Learning
from sitecrawler.frontier.opening import Opening
from sitecrawler.frontier.redirects import Chains
from sitecrawler.frontier.refusals import RefusalReview
from sitecrawler.frontier.review import ChainReview, TrapReview, VariantReview
from sitecrawler.frontier.scoping import Scoping
from sitecrawler.frontier.seen import Seen
from sitecrawler.frontier.spells import Spells
from sitecrawler.model.references import Check
from sitecrawler.policy.gate import Gate
from sitecrawler.policy.symptoms import Symptoms
from sitecrawler.stages.admit import Admission
from sitecrawler.stages.assess import Assessor
from sitecrawler.stages.callbacks import Callbacks
from sitecrawler.stages.decide import Decider
from sitecrawler.stages.discover import Discovery
from sitecrawler.stages.doubts import Doubts
from sitecrawler.stages.emit import Emitter
from sitecrawler.stages.extract import Extractor, Rows
from sitecrawler.stages.hops import Hops
from sitecrawler.stages.next_page import NextPage
from sitecrawler.stages.pool import Pool
from sitecrawler.stages.read import Reader
from sitecrawler.stages.seed import Seeding
from sitecrawler.stages.sitemaps import EarlySitemaps, Sitemaps
from sitecrawler.stages.start import StartNotices
from sitecrawler.stages.stored import StoredPages
from sitecrawler.stages.trials import CookieTrials
from sitecrawler.stages.vet import Vetting
from sitecrawler.stages.visit import Visitor
from sitecrawler.store.protocols import Ledger, Notes

if TYPE_CHECKING:
    from sitecrawler.changes.crawls import StoredCrawl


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
    extractor = Extractor(pool, config, arguments)
    gate = Gate(
        arguments.scope,
        arguments.include,
        arguments.exclude,
        config.max_url_length,
        robots.known,
        config.followed_actions,
    )

    learning = Learning(ledger, config, config.learn_traps and arguments.follow and not selector)
    frontier = Frontier(ledger, learning, start_urls)
    copies, variants = Copies(frontier, ledger), VariantReview(frontier, ledger, learning)
    admission = Admission(gate, learning, arguments, is_signed_in)
    attempts = Attempts(
        config.backoff, pacer, gate, symptoms, lambda key: crawler.stats.inc_value(key)
    )
    chains = Chains(
        frontier, ledger, learning, jar, admission.refusal, pacer.sleep, config.max_hops
    )
    render, rendering, browser = None, None, None
    if arguments.render:
        from sitecrawler.engine.rendering import assemble_rendering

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
    spells = Spells(frontier, ledger, pacer, looker)
    reviews: list[Callable[[], Awaitable[None]]] = [
        ChainReview(frontier, ledger, chains, config.max_hops),
        TrapReview(frontier, ledger, learning, gate, prober),
        variants,
    ]
    session, session_review, session_parts = None, None, list[object]()
    if arguments.credentials.claim_a_session:
        from sitecrawler.engine.sessions import assemble_session

        session, session_review, session_parts = assemble_session(
            crawler, arguments, config, ledger, frontier, gate, admission, jar, pacer, closer.stop
        )

    discovery = Discovery(
        crawler, frontier, admission, seen, start_urls, closer.stop, ledger.fleet is not None
    )
    rows = Rows(extractor, arguments.fields, ledger)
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
        from sitecrawler.stages.documents import Documents

        documents = Documents(pool, config.max_size).as_page
    is_standard = not (arguments.spider.is_subclass or config.may_alter_items)
    judge = Judge(arguments, frontier, ledger, closer)
    refresh, validation, markdown = None, None, None
    last_step: Callable[[], Awaitable[None]] = judge.close
    requesters = Requesters(arguments.credentials, crawler.settings)
    if earlier or arguments.markdown_dir:
        from sitecrawler.engine import content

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
    decider = Decider(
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
        from sitecrawler.engine.checks import assemble_checks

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
        Requests(crawler.spider, config, arguments.reads_pdfs),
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
