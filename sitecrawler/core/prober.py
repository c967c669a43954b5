"""Fetches a URL to test a guess about the site, and reads the response as a page's would be."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy import Request
from scrapy.http import Response

from sitecrawler.ledger.records import Entry
from sitecrawler.net.hops import find_hop
from sitecrawler.net.meta import COOKIES_OF, HTML_ONLY
from sitecrawler.net.probes import follow_redirects, own_request, probe, probe_request
from sitecrawler.net.retry import Failure
from sitecrawler.net.summaries import summarize_response
from sitecrawler.page.document import Document
from sitecrawler.page.summary import ResponseSummary, summarize_error, summarize_redirect
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import escape_bytes
from sitecrawler.utils.urls import parse_url, resolve

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl

SECOND_FETCHES = "sitecrawler/second_fetches"  # the stat that counts the pages asked for here

_MOST_REQUESTS = 5  # in a redirect chain

# Gives the page as a browser shows it, if it needs one or the last argument says so.
Render = Callable[[Request, Response, Document, bool], Awaitable[Document]]


class ProbeResult(NamedTuple):
    """A probe's status, with the page of a 200 or the Location of any other response."""

    status: int  # 0 after any failure
    page: Document | None = None
    location: str = ""


class Prober:
    """The component that gives plug-ins a URL's page, or a summary of its response."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawler = crawl.crawler
        self._parser = crawl.parser
        self._refusal = crawl.admission.refusal_of_probe
        self._max_nesting = crawl.config.max_nesting
        self.render: Render | None = None

    async def fetch(
        self,
        url: str,
        purpose: str,
        was_rendered: bool = False,
        meta: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
    ) -> ProbeResult:
        """Fetch a page in its host's turn, and follow no redirect. `purpose` is for the log."""
        logger.debug("Fetching %s %s", url, purpose)
        self._crawler.stats.inc_value(SECOND_FETCHES)
        request = own_request(url, {HTML_ONLY: True, "dont_cache": True, **(meta or {})})
        request.headers.update(headers or {})

        async def read(response: Response) -> ProbeResult:
            if response.status != 200:
                location = resolve(url, escape_bytes(response.headers.get("Location") or b""))
                return ProbeResult(response.status, location=location or "")
            page = (await self._parser.page(Entry("", url), response)).document
            if self.render:
                page = await self.render(request, response, page, was_rendered)
            return ProbeResult(200, page)

        result = await probe(self._crawler, request, read)
        return ProbeResult(0) if isinstance(result, Failure) else result

    async def summarize(self, url: str, follows: bool) -> ResponseSummary:
        """Return a summary of the URL's response, even while its host is held back.

        With `follows`, redirects are followed so that an expired cookie is set again. A chain that
        ends in neither a page nor a failure is summarized by its first redirect.
        """
        logger.debug("Fetching %s to see whether the site is serving its pages", url)
        self._crawler.stats.inc_value(SECOND_FETCHES)
        passed: list[str] = []

        async def fetch(at: str) -> tuple[ResponseSummary | Failure, str]:
            request = probe_request(at)
            request.meta[COOKIES_OF] = passed.copy()
            passed.append(at)
            result = await probe(self._crawler, request, partial(self._summarize, url, request))
            return (result, "") if isinstance(result, Failure) else result

        chain = await follow_redirects(url, fetch, _MOST_REQUESTS if follows else 1)
        last = chain[-1]
        result = last if isinstance(last, Failure) or last.is_page else chain[0]
        return summarize_error(url, result.detail) if isinstance(result, Failure) else result

    async def is_everywhere(self, page: ResponseSummary) -> bool:
        """Return whether its host gives the same page for one of its links, or for robots.txt."""
        origin = parse_url(page.url).origin
        links = (url for url in sorted(page.links) if url.startswith(origin + "/"))
        others = (url for url in links if url != page.url and not self._refusal(url))
        return page.is_like(await self.summarize(next(others, origin + "/robots.txt"), True))

    async def _summarize(
        self, url: str, request: Request, response: Response
    ) -> tuple[ResponseSummary, str]:
        """Return the response's summary, and its redirect's target if that may be probed."""
        if found := find_hop(request, response, self._max_nesting):
            hop, fault = found
            to = "" if fault or self._refusal(hop["to"]) else hop["to"]
            return summarize_redirect(url, hop["status"], hop["to"]), to
        summary = await summarize_response(
            url, response, self._parser.document, True, is_probe=True
        )
        assert summary
        return summary, ""
