"""Builds one run's components and plug-ins, as a Scrapy add-on."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol, Self, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from sitecrawler.config import components
from sitecrawler.config.arguments import Arguments, SpiderKind
from sitecrawler.config.feeds import check_feeds
from sitecrawler.config.registry import FEATURES, features_on
from sitecrawler.config.values import Config
from sitecrawler.core.admission import Admission
from sitecrawler.core.closing import Closer, VerdictCheck
from sitecrawler.core.discovery import Discovery
from sitecrawler.core.dispatcher import Dispatcher
from sitecrawler.core.exchange import Exchange
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.gate import Gate
from sitecrawler.core.holds import Holds
from sitecrawler.core.lookup import CrawlHolder
from sitecrawler.core.opening import Opening
from sitecrawler.core.parser import PageParser, RowBuilder
from sitecrawler.core.plugin import Plugin, Plugins
from sitecrawler.core.prober import Prober
from sitecrawler.core.redirects import RedirectChains
from sitecrawler.core.response_order import ResponseOrder
from sitecrawler.core.retries import Retries
from sitecrawler.core.rows import Rows
from sitecrawler.core.runner import Runner
from sitecrawler.core.scoping import Scoping
from sitecrawler.core.scrapy_internals import GuardedSignals
from sitecrawler.core.seeding import Seeding
from sitecrawler.core.seen import Seen
from sitecrawler.core.visit import Visitor
from sitecrawler.ledger.protocols import Archive, Ledger
from sitecrawler.ledger.stores import open_ledger, reading
from sitecrawler.net.cookies import Jar
from sitecrawler.net.pacing import Pacer
from sitecrawler.net.robots import RobotsCache
from sitecrawler.page.pool import Pool
from sitecrawler.utils.process import interruptible


class SiteCrawl:
    """The components of one run. Each of them, and each plug-in, finds the others here."""

    def __init__(
        self, crawler: Crawler, arguments: Arguments, config: Config, ledger: Ledger
    ) -> None:
        self.crawler = crawler
        self.arguments = arguments
        self.config = config
        self.ledger = ledger
        self.plugins = Plugins()
        self.closer = Closer()
        is_subclass = arguments.spider.is_subclass
        # Whether the stored rows are the spider `site`'s own, untouched by the user's code.
        self.has_standard_rows = not (is_subclass or config.may_alter_items)

        # The network.
        self.pacer = Pacer(
            crawler, config, ledger, arguments.start_url, self.closer.stop, arguments.scope
        )
        self.robots = RobotsCache(crawler, config, self.pacer, ledger)
        self.is_signed_in = config.signs_in(arguments)
        audience = arguments.credentials.audience if self.is_signed_in or is_subclass else None
        self.jar = Jar(crawler, ledger, audience)

        # The way into the ledger.
        self.gate = Gate(
            arguments.scope,
            arguments.include,
            arguments.exclude,
            config.max_url_length,
            self.robots.known,
            config.followed_actions,
        )
        self.seen = Seen(ledger)
        self.frontier = Frontier(ledger, self.plugins, arguments.start_urls)
        self.admission = Admission(self)
        self.discovery = Discovery(self)
        self.scoping = Scoping(arguments.scope, ledger)
        self.seeding = Seeding(self)

        # The way from a response to its commit.
        self.pool = Pool()
        self.parser = PageParser(self)
        self.row_builder = RowBuilder(self.parser, arguments.fields, ledger, arguments.scope)
        self.prober = Prober(self)
        self.order = ResponseOrder(self.frontier.changed.set)
        self.retries = Retries(self)
        self.chains = RedirectChains(self)
        self.rows = Rows(self)
        self.holds = Holds(self)
        self.visitor = Visitor(self)

        # The run.
        self.verdict = VerdictCheck(self)
        self.opening = Opening(self)
        self.dispatcher = Dispatcher(self)
        self.exchange = Exchange(self)
        self.runner = Runner(self)
        crawler.signals.connect(self.pool.close, signals.spider_closed)

    @asynccontextmanager
    async def archive(self) -> AsyncIterator[Archive]:
        """Open the crawl as the reading commands see it, with all that has been written so far."""
        await self.ledger.flush()
        with reading(self.crawler.settings, self.ledger.name) as archive:
            yield archive


class _Spider(Protocol):
    """What the add-on asks of a `SiteSpider`."""

    def describe_crawl(self) -> tuple[dict[str, object], SpiderKind]: ...


class SiteCrawlAddon(CrawlHolder):
    """The add-on of a `SiteSpider`, which checks the settings and then builds the crawl.

    It runs after the spider's own `from_crawler` and other add-ons, so their settings count.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        """Refuse whatever can be refused before any request or write, and build the crawl."""
        crawler, spider = self._crawler, self._crawler.spider
        given, kind = cast(_Spider, spider).describe_crawl()
        given = dict(given)
        for feature in FEATURES.values():
            feature.prepare(given, crawler)
        depth_limit = settings["DEPTH_LIMIT"] if str(settings["DEPTH_LIMIT"]) != "0" else None
        with interruptible():  # it may wait for a password, or read a long list
            arguments = Arguments.parse({"max_depth": depth_limit, **given}, kind)
        components.apply_defaults(settings, arguments)
        config = Config(settings)
        check_feeds(settings, {name: getattr(spider, name, None) for name in dir(spider)})
        plugins: dict[str, type[Plugin]] = {
            name: load_object(feature.plugin)
            for name, feature in features_on(arguments, config).items()
        }
        for plugin in plugins.values():
            plugin.check(crawler, arguments, config)

        ledger = open_ledger(settings, arguments, config)
        arguments = arguments.led_by(ledger.start_url)
        components.install(settings, arguments, ledger.fleet is not None)
        crawler.signals = GuardedSignals(crawler)  # connected handlers stay connected
        self.crawl = SiteCrawl(crawler, arguments, config, ledger)
        for name, plugin in plugins.items():
            self.crawl.plugins.add(name, plugin(self.crawl))
