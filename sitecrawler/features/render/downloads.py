"""Sends rendered pages' requests through Scrapy's downloader, so that the crawl's rules apply."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from typing import Any

from scrapy import Request
from scrapy.http import Headers, Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.render.resources import Resource
from sitecrawler.net.addresses import Realm
from sitecrawler.net.cookies import merged
from sitecrawler.net.failures import status_failure
from sitecrawler.net.meta import CANCELLATION, ELSEWHERE, REALM, ROLE
from sitecrawler.net.probes import own_request, probe
from sitecrawler.net.retry import Failure
from sitecrawler.net.waiting import Cancellation
from sitecrawler.utils.headers import header

# The downloader sets these headers itself.
_DOWNLOADER_HEADERS = (
    "user-agent",
    "accept-encoding",
    "accept-language",
    "host",
    "content-length",
    "sec-ch-",
)
_CACHE_BYTES = 64 * 1024 * 1024
_OVERHEAD_BYTES = 4096  # counted for each cached response, besides its body
_RETRIES = 2
_ENDPOINTS_REMEMBERED = 5000

_Key = tuple[str, str, Realm | None]


class Download:
    """One request and its response. Pages that want the same script at once share it."""

    def __init__(self) -> None:
        self.cancellation = Cancellation()
        self.users = 1
        self.response: asyncio.Future[Response | Failure]

    @property
    def is_throttled(self) -> bool:
        """Whether it is waiting for the crawl's own rate limit, and not for the server."""
        return not self.response.done() and self.cancellation.deadline is None

    def leave(self) -> None:
        self.users -= 1
        if not self.users and not self.response.done():
            self.cancellation.abandon()


class Downloads:
    """Fetches and caches pages' resources, and remembers which endpoints respond."""

    def __init__(self, crawl: SiteCrawl) -> None:
        crawler, arguments = crawl.crawler, crawl.arguments
        self._crawler = crawler
        self._scope = arguments.scope
        self._audience = arguments.credentials.audience
        self._pacer = crawl.pacer
        defaults = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._given = Headers({**defaults, **arguments.credentials.headers})
        self._shared: dict[_Key, Download] = {}
        self._sizes: dict[_Key, int] = {}
        self._bytes = 0
        self._running: set[asyncio.Future[Response | Failure]] = set()
        self._responsive: dict[str, None] = {}
        self._failures: Counter[str] = Counter()

    def start(self, resource: Resource, realm: Realm | None, meta: Mapping[str, Any]) -> Download:
        """Start a download, or join one that is running or cached. The caller must `leave` it."""
        key = resource.url, resource.headers.get("origin", ""), realm
        shared = self._shared.pop(key, None) if resource.method == "GET" else None
        if shared and not shared.cancellation.is_abandoned:
            shared.users += 1
            self._shared[key] = shared
            return shared
        download = Download()
        request = self._request_for(
            resource, {**meta, CANCELLATION: download.cancellation, REALM: realm}
        )
        download.response = asyncio.create_task(self._fetch(resource, request, key, download))
        self._running.add(download.response)
        download.response.add_done_callback(self._ended)
        if resource.is_code:
            self._shared[key] = download
        return download

    def has_responded(self, resource: Resource) -> bool:
        """Return True if the resource's endpoint has responded to any page."""
        return resource.endpoint in self._responsive

    def keeps_failing(self, resource: Resource) -> bool:
        """Return True if the endpoint has stalled or failed repeatedly, and has never responded."""
        return self._failures[resource.endpoint] > _RETRIES and not self.has_responded(resource)

    def count_failure(self, resource: Resource) -> None:
        if len(self._failures) < _ENDPOINTS_REMEMBERED:
            self._failures[resource.endpoint] += 1

    def _ended(self, response: asyncio.Future[Response | Failure]) -> None:
        self._running.discard(response)
        if not response.cancelled():
            response.exception()  # retrieve it, or asyncio logs it if the page is gone

    def _request_for(self, resource: Resource, meta: dict[str, Any]) -> Request:
        headers: dict[str, Any] = {
            name: value
            for name, value in resource.headers.items()
            if not name.startswith(_DOWNLOADER_HEADERS)
        }
        cookies = headers.pop("cookie", "")
        request = own_request(resource.url, meta | {"dont_obey_robotstxt": False})
        if resource.url not in self._scope:
            request.meta[ROLE] = ELSEWHERE
        else:
            # The user's headers replace the page's, which may say "Bearer null".
            headers = {n: v for n, v in headers.items() if n == "accept" or n not in self._given}
            if cookies:
                given = self._given.get("Cookie") if resource.url in self._audience else None
                headers["cookie"] = merged(given, cookies.encode())
        if resource.method == "GET" and not self.keeps_failing(resource):
            request.meta.update(dont_retry=False, max_retry_times=_RETRIES)
        return request.replace(method=resource.method, headers=headers, body=resource.body)

    async def _fetch(
        self, resource: Resource, request: Request, key: _Key, download: Download
    ) -> Response | Failure:
        response = await probe(self._crawler, request, host=self._pacer.host(request.url))
        if self._shared.get(key) is download:
            del self._shared[key]
        if isinstance(response, Response) and response.status not in self._pacer.retry_statuses:
            self._responsive[resource.endpoint] = None
            if len(self._responsive) > _ENDPOINTS_REMEMBERED:
                del self._responsive[next(iter(self._responsive))]
            rules = (header(response.headers, name).lower() for name in ("Cache-Control", "Vary"))
            if resource.is_reusable(response.status, *rules):
                self._cache(key, download, len(response.body) + _OVERHEAD_BYTES)
        return response

    def failure_in(self, response: Response | Failure) -> Failure | None:
        """Return the failure, if the download failed or its status is a transient error."""
        if isinstance(response, Failure):
            return response
        failure = status_failure(response.status, self._pacer.retry_statuses)
        return failure if failure.transient else None

    def _cache(self, key: _Key, download: Download, size: int) -> None:
        self._shared[key] = download
        self._bytes += size - self._sizes.get(key, 0)
        self._sizes[key] = size
        while self._bytes > _CACHE_BYTES:
            oldest = next((each for each in self._shared if each in self._sizes), key)
            self._shared.pop(oldest, None)
            self._bytes -= self._sizes.pop(oldest)
