"""Connects the crawl's cookie jar to Scrapy's downloader."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitecrawler.core.lookup import crawl_of
from sitecrawler.net.cookies import Jar


class CookiesMiddleware:
    """Adds the `Jar`'s cookies to each request, and offers it those of each response."""

    def __init__(self, jar: Jar) -> None:
        self._jar = jar

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls(crawl_of(crawler).jar)

    def process_request(self, request: Request) -> None:
        self._jar.add_to(request)

    async def process_response(self, request: Request, response: Response) -> Response:
        await self._jar.take_from(request, response)
        return response
