"""Hands leases to Scrapy's engine as Requests, and takes the downloader's responses back."""

from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from sitecrawler.core.plugin import Plugin
from sitecrawler.core.scrapy_internals import processing_items
from sitecrawler.core.visit import Visit
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.net import retry
from sitecrawler.net.failures import StoppingError, exception_failure
from sitecrawler.net.meta import LEASE
from sitecrawler.net.requests import RequestBuilder
from sitecrawler.utils.errors import CrawlError

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl

_REFUSED = retry.Failure(Reason.DROPPED, "by a handler of request_scheduled", transient=False)


class Exchange:
    """The boundary between the ledger's leases and Scrapy's Requests."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        assert crawl.crawler.spider
        self._crawl = crawl
        self.requests = RequestBuilder(crawl.crawler.spider, crawl.config)

    async def requests_for(self, entries: list[Entry]) -> list[Request]:
        """Return the Requests for new leases. A held row is released, and needs none."""
        if held := [each for each in entries if "held" in each.facts]:
            with processing_items(self._crawl.crawler.engine):
                await self._crawl.holds.release(held)
        made = [await self._request_for(each) for each in entries if each.outcome is Outcome.LEASED]
        return list(filter(None, made))

    async def receive(self, result: Response | Failure, request: Request) -> None:
        """Visit a leased URL with what the downloader gave. Anything raised here ends the run."""
        crawl = self._crawl
        with crawl.closer.on_error():
            entry: Entry = request.meta.pop(LEASE)
            if isinstance(result, Response):
                request = result.request or request  # a middleware may have replaced it
                request.meta.pop(LEASE, None)
            download = result if isinstance(result, Response) else result.value
            assert download is not None
            if isinstance(download, CrawlError | StoppingError):
                raise download
            visit = Visit(entry, request, download, crawl.frontier.epoch)
            await crawl.visitor.visit(visit)
            if visit.onward:
                await self._follow(visit.onward)

    async def _request_for(self, entry: Entry) -> Request | None:
        """Return None if a plug-in takes the lease over, or if its callback no longer exists."""
        crawl = self._crawl
        if await crawl.plugins.first(Plugin.before_fetch, entry):
            return None
        await crawl.scoping.catch_up(entry)
        try:
            request = self.requests.for_lease(entry)
        except Exception as error:
            await self._abandon(entry, exception_failure(error))
            return None
        crawl.order.sent(entry.id, crawl.arguments.scope.site_of(entry))
        return request

    async def _follow(self, target: Entry) -> None:
        """Send a redirect's target through the scheduler again, as any Scrapy project does."""
        if request := await self._request_for(target):
            request.dont_filter = True
            if not self._crawl.discovery.schedule(request, target):
                await self._abandon(target, _REFUSED)

    async def _abandon(self, entry: Entry, failure: retry.Failure) -> None:
        """End a lease whose request was never sent."""
        crawl = self._crawl
        crawl.order.ended(entry.id)
        await crawl.frontier.commit(entry, crawl.retries.final(entry, failure))
