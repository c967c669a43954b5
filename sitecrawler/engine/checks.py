"""Wires the parts of a crawl that has checks. No other crawl imports them."""

from scrapy.crawler import Crawler

from sitecrawler.checks.checker import Checker
from sitecrawler.checks.elsewhere import OtherSites
from sitecrawler.checks.orders import Orders
from sitecrawler.checks.requests import CheckRequests
from sitecrawler.checks.sweep import Sweep
from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.fetch.pacing import Pacer
from sitecrawler.frontier.attempts import Attempts
from sitecrawler.frontier.checking import Checks
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.model.references import Check
from sitecrawler.policy.addresses import limit_for_checks
from sitecrawler.policy.gate import Gate
from sitecrawler.stages.extract import Extractor
from sitecrawler.stages.vet import Vetting
from sitecrawler.store.protocols import Ledger, Notes


def assemble_checks(
    crawler: Crawler,
    arguments: Arguments,
    config: Config,
    ledger: Ledger,
    frontier: Frontier,
    gate: Gate,
    pacer: Pacer,
    vetting: Vetting,
    attempts: Attempts,
    extractor: Extractor,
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
