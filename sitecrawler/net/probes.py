"""Probes: requests that the crawler sends for itself, and whose responses are no pages.

A probe goes through Scrapy's downloader, so it is paced and gets cookies and credentials like any
other request. No middleware follows its redirects, since each caller has its own rule for where
it may be led.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, overload

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.net.failures import classify, ends_the_run
from sitecrawler.net.hosts import Host
from sitecrawler.net.meta import HTML_ONLY, OWN, ROLE
from sitecrawler.net.retry import Failure
from sitecrawler.utils.urls import parse_url

_T = TypeVar("_T")
_Read = Callable[[Response], Awaitable[_T]]


def own_request(url: str, meta: dict[str, Any]) -> Request:
    """Return a request that has no record, and is sent once as it is."""
    as_it_is = ("verbatim_url", "dont_redirect", "dont_retry", "dont_obey_robotstxt", OWN)
    return Request(url, meta=dict.fromkeys(as_it_is, True) | meta)


def probe_request(url: str) -> Request:
    """Return a request that is sent even while the host's other requests are held back."""
    # A slot of its own: the host's is full of requests that wait for this one.
    slot = "probe " + parse_url(url).origin
    meta = {ROLE: "probe", "download_slot": slot, HTML_ONLY: True, "dont_cache": True}
    return own_request(url, meta)


@overload
async def probe(
    crawler: Crawler, request: Request, *, host: Host | None = None
) -> Response | Failure: ...
@overload
async def probe(crawler: Crawler, request: Request, read: _Read[_T]) -> _T | Failure: ...
async def probe(
    crawler: Crawler, request: Request, read: _Read[_T] | None = None, *, host: Host | None = None
) -> Response | _T | Failure:
    """Send the request, and return its response or what `read` makes of that.

    An error in either step is returned as a `Failure`, unless it ends the run. A DNS or TLS error
    counts as transient unless `host` is given and has never responded.
    """
    try:
        response = await crawler.engine.download_async(request)
        return await read(response) if read else response
    except BaseException as error:
        if ends_the_run(error):
            raise
        return classify(error, host is None or host.has_responded)


async def follow_redirects(
    url: str, fetch: Callable[[str], Awaitable[tuple[_T, str]]], most_requests: int
) -> list[_T]:
    """Return the result of each request in a redirect chain.

    `fetch` probes one URL. It returns its result, and the URL to go on to or "".
    """
    results = []
    for _ in range(most_requests):
        result, url = await fetch(url)
        results.append(result)
        if not url:
            break
    return results
