"""The add-on of a `SiteSpider`: it checks the settings, opens the ledger and holds the parts."""

from collections.abc import Callable
from typing import Protocol, Self, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitecrawler.config import components
from sitecrawler.config.arguments import Arguments, SpiderKind
from sitecrawler.config.feeds import check_feeds
from sitecrawler.config.values import Config
from sitecrawler.core.assembly import assemble
from sitecrawler.core.closing import Closer
from sitecrawler.core.parts import Parts
from sitecrawler.core.signals import GuardedSignals
from sitecrawler.features.render.finding import find_browser
from sitecrawler.ledger.protocols import Ledger, Records
from sitecrawler.ledger.stores import open_ledger
from sitecrawler.utils.errors import require_extra
from sitecrawler.utils.process import interruptible


class _Spider(Protocol):
    def describe_crawl(self) -> tuple[dict[str, object], SpiderKind]: ...


class SiteCrawl(Parts):
    """It runs after the spider's own `from_crawler` and other add-ons, so their settings count."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__()
        self._crawler = crawler
        self._commits: list[Callable[[], None]] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        """Everything that can be refused is refused here, before any request or write."""
        spider = self._crawler.spider
        given, kind = cast(_Spider, spider).describe_crawl()
        depth_limit = settings["DEPTH_LIMIT"] if str(settings["DEPTH_LIMIT"]) != "0" else None
        with interruptible():  # it may wait for a password, or read a long list
            arguments = Arguments.parse({"max_depth": depth_limit, **given}, kind)
        components.apply_defaults(settings, arguments)
        config = Config(settings)
        check_feeds(settings, {name: getattr(spider, name, None) for name in dir(spider)})
        browser = find_browser(settings["SITECRAWLER_BROWSER"]) if arguments.render else ""
        earlier = None
        if arguments.since or arguments.markdown_dir:
            from sitecrawler.features.markdown.plugin import prepare

            earlier = prepare(settings, arguments)
        if arguments.warc:
            require_extra("warc", "--warc")
            from sitecrawler.features.warc import plugin as warc

            warc.check(settings, arguments.warc)
        ledger = open_ledger(settings, arguments, config)
        components.install(settings, arguments, ledger.fleet is not None)
        self._crawler.signals = GuardedSignals(self._crawler)  # connected handlers stay so
        # This comes after the feeds have closed, which may yet fail, and before the parts close.
        self._crawler.signals.connect(self._commit_files, signals.engine_stopped)
        made = assemble(self._crawler, arguments, config, ledger, browser, earlier)
        self.by_type = {Ledger: ledger, Records: ledger} | {type(each): each for each in made}
        if arguments.warc:
            file, recorder = warc.assemble(self._crawler, arguments, ledger, self.by_type[Closer])
            self.by_type |= {type(file): file, type(recorder): recorder}
            self._commits.append(file.commit)
        if arguments.markdown_dir:
            from sitecrawler.features.markdown.pages import MarkdownPages

            self._commits.append(self.by_type[MarkdownPages].commit)

    def _commit_files(self) -> None:
        """What a file held is lost only once the run has succeeded."""
        closer: Closer = self.by_type[Closer]
        if closer.has_succeeded:
            with closer.on_error():
                for commit in self._commits:
                    commit()
