"""Sends a request again if its session had ended. Only a crawl that signs in has it."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.config.arguments import Arguments
from sitecrawler.engine.parts import part
from sitecrawler.extract.links import is_http
from sitecrawler.fetch.cookies import Jar
from sitecrawler.fetch.meta import PREFIX, ROLE, SESSION
from sitecrawler.policy.scope import Scope
from sitecrawler.session.guard import Guard

# The request's own Cookie header, and the jar's cookies that were added to it.
_COOKIES = PREFIX + "cookies_sent"
_OWN_COOKIES = ("cookiejar", "dont_merge_cookies")


class SessionMiddleware:
    def __init__(self, guard: Guard, jar: Jar, scope: Scope) -> None:
        self._guard = guard
        self._jar = jar
        self._scope = scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(part(crawler, Guard), part(crawler, Jar), part(crawler, Arguments).scope)

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        if SESSION not in meta and is_http(request.url) and request.url in self._scope:
            await self._guard.admit(request)
            is_repeatable = request.method == "GET" and meta.get(ROLE) != "robots"
            if is_repeatable and meta.keys().isdisjoint(_OWN_COOKIES):
                meta[_COOKIES] = request.headers.get("Cookie"), self._jar.cookies

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if _COOKIES not in request.meta:
            return response
        own, cookies = request.meta.pop(_COOKIES)
        if not await self._guard.wants_it_again(request, response, cookies):
            return response
        again = request.replace(dont_filter=True)
        again.meta["dont_cache"] = True
        again.headers.pop("Cookie", None)
        if own:
            again.headers["Cookie"] = own
        return again
