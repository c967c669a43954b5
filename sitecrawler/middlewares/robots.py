"""Enforces robots.txt. No request goes out before its origin's rules are known."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitecrawler.config.scope import Scope
from sitecrawler.core.lookup import crawl_of
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Purpose
from sitecrawler.net.failures import FailedError
from sitecrawler.net.meta import LEASE
from sitecrawler.net.retry import Failure
from sitecrawler.net.robots import RobotsCache
from sitecrawler.utils.urls import is_http


class RobotsMiddleware:
    """Fails each request that robots.txt forbids."""

    def __init__(self, robots: RobotsCache, scope: Scope) -> None:
        self._robots = robots
        self._scope = scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        return cls(crawl_of(crawler).robots, crawl_of(crawler).gate.scope)

    async def process_request(self, request: Request) -> None:
        entry, url = request.meta.get(LEASE), request.url
        if request.meta.get("dont_obey_robotstxt") or not is_http(url):
            return
        # An off-site sitemap or picture is exempt, since the site itself has named it.
        if (entry is None or entry.purpose is Purpose.SITEMAP) and url not in self._scope:
            return
        if not (await self._robots.rules_for(url)).allows(url):
            raise FailedError(Failure(Reason.ROBOTS, "robots.txt forbids it", False))
