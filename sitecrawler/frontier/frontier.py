"""One process's part in a crawl: the state that its Scrapy components share."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any, Protocol, cast

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.fetch.cookies import Jar
from sitecrawler.fetch.pacing import FAILED_AT, Pacer
from sitecrawler.fetch.robots import RobotsCache
from sitecrawler.frontier.learning import Traps
from sitecrawler.model.ending import Ending, why_no_start_page
from sitecrawler.model.reasons import PENDING, Outcome
from sitecrawler.model.records import Content, Entry, Link, Tally
from sitecrawler.policy.gate import Gate
from sitecrawler.policy.symptoms import Symptoms
from sitecrawler.stages.pool import SideParser
from sitecrawler.store.protocols import Ledger
from sitecrawler.utils.log import logger

ENTRY = "sitecrawler_entry"


@dataclass(slots=True)
class Visit:
    """A page on its way through the item pipelines."""

    entry: Entry
    content_hash: str
    links: list[Link]
    packed_html: bytes
    epoch: int  # the ledger's, from before the links were offered


class Run:
    def __init__(
        self, crawler: Crawler, arguments: Arguments, config: Config, ledger: Ledger
    ) -> None:
        self.crawler = crawler
        self.arguments = arguments
        self.config = config
        self.ledger = ledger
        self.pacer = Pacer(crawler, config, ledger, arguments.start_url, self.stop)
        self.robots = RobotsCache(crawler, config, self.pacer, ledger)
        self.gate = Gate(
            arguments.scope,
            arguments.include,
            arguments.exclude,
            config.max_url_length,
            self.robots.known,
        )
        self.traps = Traps(
            ledger, config, enabled=config.learn_traps and not arguments.next_selector
        )
        self.cookies = Jar(crawler, ledger)
        self.side_parser = SideParser(config.max_nesting, arguments.next_selector)
        self.symptoms = Symptoms()

        self.in_hand: dict[str, Entry] = {}
        self.visits: dict[str, Visit] = {}
        self.sites_seeded: set[tuple[str, str]] = set()
        self.changed = asyncio.Event()  # there may be room or work
        self.stopped = asyncio.Event()
        self.ending: Ending | None = None
        self.rank = 0  # how far the queue has come
        self.began = time.time()
        self.settled = 0
        self.fields_matched: set[str] = set()
        # As last read from the ledger.
        self.tallies: list[Tally] = []

    def stop(self, ending: Ending) -> None:
        """The first cause stands, except that a failure overrides a success."""
        if self.ending is None or (ending.code and not self.ending.code):
            self.ending = ending
        self.stopped.set()

    def request_for(self, entry: Entry) -> Request:
        self.in_hand[entry.id] = entry.conclude(Outcome.LEASED)
        meta: dict[str, Any] = {ENTRY: entry, "verbatim_url": True}
        if entry.facts.get("sitemap"):
            meta["download_maxsize"] = self.config.sitemap_max_size
        else:
            meta["html_only"] = True
        if attempts := entry.facts.get("attempts"):
            meta[FAILED_AT] = attempts[-1]["at"]
        referrer = self.config.referrer_for(entry.referrer, entry.url)
        headers = {"Referer": referrer} if referrer else None
        spider = cast(_RunningSpider, self.crawler.spider)
        return Request(
            entry.url, headers=headers, meta=meta, errback=spider.failed, dont_filter=True
        )

    async def commit(self, entry: Entry, stored: Content | None = None) -> bool:
        """Acknowledge a leased entry. False if another worker already has."""
        if entry.outcome not in PENDING:
            entry.facts["at"] = round(time.time(), 3)
            self.settled += 1
            if entry.facts.get("start") and entry.outcome is not Outcome.REDIRECT:
                await self.note_start(entry)
            if entry.outcome in (Outcome.BROKEN, Outcome.DEAD):
                await self.traps.dead_end(entry)
            logger.debug("%s %s: %s", entry.outcome, entry.reason, entry.url)
        accepted = await self.ledger.commit(entry, stored)
        if self.in_hand.get(entry.id) is entry:
            del self.in_hand[entry.id]
        self.changed.set()
        return accepted

    async def note_start(self, entry: Entry) -> None:
        if entry.outcome in (Outcome.PAGE, Outcome.DUPLICATE):
            await self.ledger.note("start_page", entry.url)
        else:
            await self.ledger.note(
                "start_failure", why_no_start_page(self.arguments.start_url, entry)
            )


class _RunningSpider(Protocol):
    run: Run

    async def failed(self, failure: Any) -> None: ...


def run_of(crawler: Crawler) -> Run:
    return cast(_RunningSpider, crawler.spider).run
