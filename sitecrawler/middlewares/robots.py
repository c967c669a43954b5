"""No request goes out before its origin's robots.txt is known."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitecrawler.engine.parts import part
from sitecrawler.extract.links import is_http
from sitecrawler.fetch.failures import FailedError
from sitecrawler.fetch.meta import LEASE
from sitecrawler.fetch.robots import RobotsCache
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Purpose
from sitecrawler.policy.gate import Gate
from sitecrawler.policy.retry import Failure
from sitecrawler.policy.scope import Scope


class RobotsMiddleware:
    def __init__(self, robots: RobotsCache, scope: Scope) -> None:
        self._robots = robots
        self._scope = scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        return cls(part(crawler, RobotsCache), part(crawler, Gate).scope)

    async def process_request(self, request: Request) -> None:
        entry, url = request.meta.get(LEASE), request.url
        if request.meta.get("dont_obey_robotstxt") or not is_http(url):
            return
        # The site has itself named a sitemap or a picture that is elsewhere.
        if (entry is None or entry.purpose is Purpose.SITEMAP) and url not in self._scope:
            return
        if not (await self._robots.rules_for(url)).allows(url):
            raise FailedError(Failure(Reason.ROBOTS, "robots.txt forbids it", False))
