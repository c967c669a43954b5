"""Wires the parts of a crawl that has checks. No other crawl imports them."""

from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.gate import Gate
from sitecrawler.core.parser import PageParser
from sitecrawler.core.retries import Retries
from sitecrawler.features.checks.checker import Checker
from sitecrawler.features.checks.external import OtherSites
from sitecrawler.features.checks.orders import Orders
from sitecrawler.features.checks.plugin import Checks
from sitecrawler.features.checks.requests import CheckRequests
from sitecrawler.features.checks.sweep import Sweep
from sitecrawler.features.outages.plugin import Vetting
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.references import Check
from sitecrawler.net.addresses import limit_for_checks
from sitecrawler.net.pacing import Pacer


def assemble_checks(
    crawler: Crawler,
    arguments: Arguments,
    config: Config,
    ledger: Ledger,
    frontier: Frontier,
    gate: Gate,
    pacer: Pacer,
    vetting: Vetting,
    attempts: Retries,
    extractor: PageParser,
    checks: set[Check],
    notes: Notes,
) -> Checks:
    listed = (origin + "/" for origin in arguments.url_list.origins) if arguments.url_list else ()
    realm = limit_for_checks(notes, [*arguments.start_urls, *listed])
    requests = CheckRequests(crawler, config, arguments.scope, pacer, realm, bool(arguments.warc))
    orders = Orders(frontier, ledger, gate, checks, config.max_hops)
    sweep, others = Sweep(ledger, orders, checks), OtherSites(pacer, config, requests.get)
    checker = Checker(
        frontier, requests, others, orders, sweep, vetting, attempts, extractor, config
    )
    return Checks(checker.check, sweep.run, sweep.can_read_pages)
