"""Retries requests that have no record, such as a files pipeline's. The frontier does the rest."""

import random
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitecrawler.core.lookup import crawl_of
from sitecrawler.net.failures import classify, ends_the_run, status_failure
from sitecrawler.net.meta import LEASE
from sitecrawler.net.retry import Failure


class RetryMiddleware:
    """A retry middleware that skips leased requests, which wait in the frontier without a slot."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._config = crawl_of(crawler).config
        self._pacer = crawl_of(crawler).pacer

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("RETRY_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        statuses = self._config.retry_statuses
        if LEASE in request.meta or response.status not in statuses:
            return response
        return await self._retry(request, status_failure(response.status, statuses)) or response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if LEASE in request.meta or ends_the_run(exception):
            return None
        return await self._retry(request, classify(exception, host_has_responded=False))

    async def _retry(self, request: Request, failure: Failure) -> Request | None:
        if request.meta.get("dont_retry") or not failure.is_retryable:
            return None
        spider = self._crawler.spider
        assert spider
        if again := get_retry_request(request, spider=spider, reason=failure.detail):
            wait = self._config.backoff.wait(again.meta["retry_times"], random.random())
            await self._pacer.sleep(wait)
        return again
