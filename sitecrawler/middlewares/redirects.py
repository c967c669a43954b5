"""Follows redirects and immediate refreshes, and detects loops, in any Scrapy project."""

from collections.abc import Iterable, Sequence
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import redirect
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.referer import RefererMiddleware

from sitecrawler.core.lookup import find_crawl
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Purpose
from sitecrawler.net.cookies import digests_of
from sitecrawler.net.failures import RedirectedError
from sitecrawler.net.hops import find_hop, record_hop, warn_of_chain
from sitecrawler.net.meta import LEASE, PREFIX
from sitecrawler.net.redirects import Hop, LoopFinder, chain_fault, describe, method_after
from sitecrawler.settings import SITECRAWLER_MAX_NESTING
from sitecrawler.utils.log import logger

_CHAIN = PREFIX + "chain"
_STOCK = "scrapy.downloadermiddlewares.redirect.RedirectMiddleware"


class RedirectError(IgnoreRequest):
    """The error that an errback gets for a redirect chain that reaches no page."""

    def __init__(self, reason: Reason, hops: Sequence[Hop]) -> None:
        super().__init__(f"{reason}: {describe(hops)}")
        self.reason = reason.value
        self.chain = [*(hop["url"] for hop in hops), hops[-1]["to"]]


class RedirectMiddleware:
    """A replacement for Scrapy's redirect and meta refresh middlewares.

    Under a `SiteSpider` it hands each hop to the frontier. In any other spider it follows the hop
    itself, and keeps the chain in Request.meta.
    """

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._max_hops = settings.getint("REDIRECT_MAX_TIMES")
        self._follows_refresh = settings.getbool("METAREFRESH_ENABLED")
        self._max_nesting = settings.getint("SITECRAWLER_MAX_NESTING", SITECRAWLER_MAX_NESTING)
        crawl = find_crawl(crawler)
        self._keeps_routes = bool(crawl and crawl.arguments.keeps_routes)
        self._loop_finder = LoopFinder()
        self._stock: redirect.RedirectMiddleware | None = None
        if settings.getbool("REDIRECT_ENABLED"):
            # It builds the next request, with the right method and no other origin's credentials.
            self._stock = _NextRequestBuilder(settings)
            self._stock.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        orders = crawler.settings.get_component_priority_dict_with_base("DOWNLOADER_MIDDLEWARES")
        own = [order for key, order in orders.items() if key in (cls, f"{__name__}.{cls.__name__}")]
        if own and orders.get(_STOCK, -1) > own[0]:
            logger.warning("%s takes redirects first. Set it to None.", _STOCK)
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        entry = request.meta.get(LEASE)
        # Only a spider's own request may opt out of redirects. A link's page would be lost.
        if (entry is None or entry.callback) and self._is_handled(request, response):
            return response
        refreshes = self._follows_refresh and not (entry and entry.purpose is Purpose.SITEMAP)
        keeps_routes = self._keeps_routes and bool(entry and entry.purpose is not Purpose.SITEMAP)
        if not (found := find_hop(request, response, self._max_nesting * refreshes, keeps_routes)):
            return response
        if entry:
            raise RedirectedError(*found)
        return self._follow(request, response, *found) if self._stock else response

    def _is_handled(self, request: Request, response: Response) -> bool:
        meta = request.meta
        if meta.get("dont_redirect"):
            return True
        return response.status >= 300 and bool(
            meta.get("handle_httpstatus_all")
            or response.status in meta.get("handle_httpstatus_list", ())
            or response.status in getattr(self._crawler.spider, "handle_httpstatus_list", ())
        )

    def _follow(
        self, request: Request, response: Response, hop: Hop, fault: Reason
    ) -> Request | Response:
        url, hops, jar, dont_filter = request.meta.get(_CHAIN) or ("", [], {}, False)
        if url != request.url:  # a new chain, even if a callback has passed an old one's meta on
            hops, jar, dont_filter = [], {}, request.dont_filter
        # The cookie middleware comes later, so the chain tracks the cookies itself.
        jar = jar | _pairs((request.headers.get("Cookie") or b"").split(b";"))
        hop["cookies"] = tuple(digests_of(b";".join(sorted(jar.values()))))
        jar |= _pairs(each.partition(b";")[0] for each in response.headers.getlist("Set-Cookie"))
        hops, cookies = [*hops, hop], digests_of(b";".join(sorted(jar.values())))
        fault = fault or chain_fault(hops, cookies, self._max_hops, method_after(hop))
        if not fault and (path_back := self._loop_finder.path_back(hop)):
            hops, fault = [hop, *path_back], Reason.REDIRECT_LOOP
        record_hop(self._crawler.stats, hops, fault or "followed")
        if fault:
            self._crawler.stats.inc_value(f"sitecrawler/reason/{fault}")
            warn_of_chain(hops, fault)
            raise RedirectError(fault, hops)
        status = hop["status"] if hop["status"] >= 300 else 303
        headers = {**response.headers, b"Location": hop["to"]}
        as_redirect = response.replace(status=status, headers=headers)
        assert self._stock
        onward = self._stock.process_response(request, as_redirect)
        if not isinstance(onward, Request):
            return response
        if hop["status"] < 300:
            onward.meta["redirect_reasons"][-1] = "meta refresh"
        onward.meta[_CHAIN] = (onward.url, hops, jar, dont_filter)
        # Coming back with a cookie is no repeat, but the dupefilter would take it for one.
        onward.dont_filter = dont_filter or any(each["url"] == hop["to"] for each in hops)
        return onward


class _NextRequestBuilder(redirect.RedirectMiddleware):
    """Scrapy's redirect middleware, used only to build the request for the next hop."""

    def handle_referer(self, request: Request, response: Response) -> None:
        request.headers.pop("Referer", None)
        if policy := self.crawler.get_spider_middleware(RefererMiddleware):
            policy.get_processed_request(request, response)


def _pairs(cookies: Iterable[bytes]) -> dict[bytes, bytes]:
    return {pair.partition(b"=")[0]: pair for pair in map(bytes.strip, cookies) if pair}
