"""The spider `site`: a response in, an item out. Its links go straight to the ledger."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure as TwistedFailure

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.components import COMPONENTS
from sitecrawler.config.feeds import check_feeds
from sitecrawler.config.values import Config
from sitecrawler.engine.parts import SettledError
from sitecrawler.fetch.failures import HostFailedError, StoppingError, classify
from sitecrawler.frontier import attempts
from sitecrawler.frontier.frontier import ENTRY, Run
from sitecrawler.items import Item
from sitecrawler.model import ending
from sitecrawler.model.errors import CrawlError
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Entry
from sitecrawler.policy.retry import Failure
from sitecrawler.stages.admit import Offers
from sitecrawler.stages.assess import visit_page
from sitecrawler.stages.sitemaps import visit_sitemap
from sitecrawler.store.stores import is_shared, open_ledger
from sitecrawler.utils.log import logger


class SiteSpider(Spider):
    name = "site"
    custom_settings = COMPONENTS
    run: Run
    _offers: Offers

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """Everything that can be refused is refused here, before any request or write."""
        settings = crawler.settings
        depth_limit = settings["DEPTH_LIMIT"] if str(settings["DEPTH_LIMIT"]) != "0" else None
        arguments = Arguments.parse({"max_depth": depth_limit, **kwargs})
        _use_credentials(settings, arguments)
        config = Config(settings)
        check_feeds(settings, {"name": cls.name, **kwargs})
        ledger = open_ledger(settings, arguments, config)
        if is_shared(settings):
            settings.set("SCHEDULER", "sitecrawler.engine.redis_scheduler.FleetScheduler", "spider")
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.run = Run(crawler, arguments, config, ledger)
        spider._offers = Offers(spider.run)
        return spider

    async def start(self) -> AsyncIterator[Any]:
        """The scheduler takes every request from the ledger, the first one too."""
        return
        yield

    async def parse(self, response: Response, **kwargs: Any) -> Item | None:
        entry: Entry = response.meta[ENTRY]
        try:
            if "sitemap" not in entry.facts:
                return await visit_page(self.run, self._offers, entry, response)
            await visit_sitemap(self.run, self._offers, entry, response)
        except (CrawlError, StoppingError) as error:
            await self._record(entry, error)
        except Exception as error:
            logger.debug("Error while parsing %s", entry.url, exc_info=True)
            failure = Failure(Reason.PARSE_ERROR, repr(error)[:300], transient=True)
            await self._record(entry, HostFailedError(failure))
        return None

    async def failed(self, failure: TwistedFailure) -> None:
        """Also gets what `process_response` raised, which `process_exception` never sees."""
        assert failure.value is not None
        await self._record(failure.request.meta[ENTRY], failure.value)  # type: ignore[attr-defined]

    async def _record(self, entry: Entry, error: BaseException) -> None:
        run = self.run
        try:
            if isinstance(error, CrawlError | SettledError | StoppingError):
                raise error
            if isinstance(error, HostFailedError):
                await attempts.conclude(run, entry, error.failure)
            else:
                await attempts.fail(run, entry, classify(error, host_has_answered=True))
        except CrawlError as fatal:
            run.stop(ending.from_error(fatal))
        except (SettledError, StoppingError):
            pass


def _use_credentials(settings: BaseSettings, arguments: Arguments) -> None:
    """user:password@ in the start URL is HTTP auth, and stays out of every log and row."""
    if arguments.credentials:
        user, password = arguments.credentials
        domain = arguments.start_url.split("/")[2].removeprefix("www.")
        auth = {"HTTPAUTH_USER": user, "HTTPAUTH_PASS": password, "HTTPAUTH_DOMAIN": domain}
        settings.setdict(auth, "spider")
