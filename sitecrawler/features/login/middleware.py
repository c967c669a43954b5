"""Sends a request again if its session had ended. Only a crawl that signs in has it."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.lookup import crawl_of
from sitecrawler.features.login.guard import SessionGuard
from sitecrawler.net.meta import PREFIX, ROLE, SESSION
from sitecrawler.utils.urls import is_http

# This meta key holds the request's own Cookie header, and the jar's cookies at that time.
_COOKIES = PREFIX + "cookies_sent"
_OWN_COOKIES = ("cookiejar", "dont_merge_cookies")


class SessionMiddleware:
    """The downloader middleware that puts the site's requests and responses to the guard."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._guard: SessionGuard = crawl.plugins.get("login").guard
        self._rotation = self._guard.rotation
        self._jar = crawl.jar
        self._scope = crawl.arguments.scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler))

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        if SESSION in meta:
            await self._rotation.take_turn(request)
        elif is_http(request.url) and request.url in self._scope:
            await self._guard.admit(request)
            is_repeatable = request.method == "GET" and meta.get(ROLE) != "robots"
            if is_repeatable and meta.keys().isdisjoint(_OWN_COOKIES):
                meta[_COOKIES] = request.headers.get("Cookie"), self._jar.values

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._rotation.end_turn(request)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        self._rotation.end_turn(request)
        if _COOKIES not in request.meta:
            return response
        own, cookies = request.meta.pop(_COOKIES)
        if not await self._guard.should_retry(request, response, cookies):
            return response
        again = request.replace(dont_filter=True)
        again.meta["dont_cache"] = True
        again.headers.pop("Cookie", None)
        if own:
            again.headers["Cookie"] = own
        return again
