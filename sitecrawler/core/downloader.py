"""Scrapy's downloader, with pacing before the handler, and no lease lost to a middleware."""

from functools import partial
from typing import Any

from scrapy import Request, Spider
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred

from sitecrawler.core.lookup import crawl_of
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.cookies import carried_by
from sitecrawler.net.failures import FailedError, RedirectedError
from sitecrawler.net.meta import LEASE, SENT_AT
from sitecrawler.net.proxies import Proxies
from sitecrawler.net.redirects import Hop
from sitecrawler.net.retry import Failure
from sitecrawler.net.tokens import Download, send_with_tokens
from sitecrawler.utils.urls import parse_url, resolve

_MOST_REPLACEMENTS = 100
_ENDLESS = Failure(
    Reason.PARSE_ERROR,
    f"downloader middlewares replaced its request {_MOST_REPLACEMENTS} times",
    transient=True,
    is_last=True,
)


class PoliteDownloader(Downloader):
    """Paces each request, and fetches a middleware's own Request under the same lease."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawl = crawl_of(crawler)
        self._scope = crawl.arguments.scope
        download: Download = self.handlers.download_request_async
        if (given := crawl.arguments.credentials).tokens:
            download = partial(
                send_with_tokens, download=download, tokens=given.tokens, audience=given.audience
            )
        # A middleware would be too early: requests queue in the downloader after passing it.
        paced = partial(crawl.pacer.send, download=download)
        proxies = Proxies(
            crawl.arguments.get("proxy"), crawl.config, crawl.pacer, crawl.closer.stop
        )
        send = partial(proxies.send, download=paced)
        self.handlers.download_request_async = send  # type: ignore[method-assign]
        crawl.runner.on_stop.append(self._stop_delaying)

    def _stop_delaying(self) -> None:
        """Let the queued requests reach the pacer, which refuses them, with no delay for each."""
        for slot in self.slots.values():
            slot.delay = 0

    def needs_backout(self) -> bool:
        """Requests that wait for one site must not keep out another's. The pacer has the limit."""
        return not self._scope.has_several_sites and super().needs_backout()

    def get_slot_key(self, request: Request) -> str:
        """Give each site a slot of its own, also where several are ports of one host."""
        key, scope = super().get_slot_key(request), self._scope
        is_chosen = self.DOWNLOAD_SLOT in request.meta or key in self.per_slot_settings
        if is_chosen or not scope.has_several_sites:
            return key
        return parse_url(request.url).host

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        if LEASE in request.meta:
            return self._fetch_for(request, request, 0)
        return super().fetch(request)

    def _fetch_for(self, leased: Request, request: Request, replacements: int) -> Deferred[Any]:
        """A middleware's own Request is fetched here. In the scheduler it could be dropped."""

        def note_time(result: Any) -> Any:
            leased.meta[SENT_AT] = request.meta.get(SENT_AT, 0)
            return result

        def answered(result: Response | Request) -> Response | Deferred[Any]:
            if not isinstance(result, Request):
                result.request = result.request or request
                return result
            if replacements >= _MOST_REPLACEMENTS:
                raise FailedError(_ENDLESS)
            if LEASE not in result.meta:
                _adopt(leased, request, result)
            return self._fetch_for(leased, result, replacements + 1)

        fetched: Deferred[Any] = super().fetch(request)
        return fetched.addBoth(note_time).addCallback(answered)


def _adopt(leased: Request, request: Request, fresh: Request) -> None:
    """Let a new Request stand in for the same URL, and raise a redirect for any other."""
    url = resolve("about:blank", fresh.url)
    if fresh.url != request.url and url != request.url:
        cookies = carried_by(request)
        hop = Hop(url=leased.url, status=0, to=url or fresh.url, cookies=cookies, sets_cookie=False)
        is_valid = url and url.startswith(("http://", "https://"))
        raise RedirectedError(hop, Reason.NONE if is_valid else Reason.INVALID_LOCATION, fresh)
    for key, value in request.meta.items():
        fresh.meta.setdefault(key, value)
