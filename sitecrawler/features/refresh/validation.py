"""Sends conditional requests, and replaces a 304 with the stored page.

`net/requesters.py` says whether the earlier crawl's validators apply to this crawl's request.
"""

import re
from typing import NamedTuple, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, HtmlResponse, Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.lookup import crawl_of
from sitecrawler.features.diff.changes import CONFIRMED
from sitecrawler.ledger.bodies import as_served, is_rendered
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import READ, Content, Entry, Facts, Purpose
from sitecrawler.ledger.stores import store_errors
from sitecrawler.net.meta import DOCUMENT, LEASE, NOT_MODIFIED, PREFIX, STORED
from sitecrawler.net.requesters import REQUESTER, Requesters
from sitecrawler.utils.headers import header

# In the Request.meta of a probe: the id of the earlier crawl's page that it requests.
AS_BEFORE = PREFIX + "as_before"
# In Request.meta: a 304 was inconclusive, so the request is repeated without conditions.
_UNCONDITIONAL = PREFIX + "whole"

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_BODY_HEADERS = ("Content-Length", "Content-Encoding", "Transfer-Encoding", "Content-Type")
_FROM_HEADERS = ("robots", "indexable", "hreflang")


class StoredPage(NamedTuple):
    """The earlier crawl's copy of a page. The last three fields are filled in after a 304."""

    entry: Entry
    content: Content
    base: str = ""
    html: str = ""
    body: bytes = b""


class ValidationMiddleware:
    """A downloader middleware that makes requests conditional, and resolves their 304s."""

    def __init__(self, crawl: SiteCrawl) -> None:
        arguments, refresh = crawl.arguments, crawl.plugins.get("refresh")
        self._archive: Archive = refresh.earlier.archive
        self._requesters: Requesters = refresh.requesters
        self._reads_pdfs = bool(arguments.get("documents"))
        self._shows_headers = any(name in _FROM_HEADERS for name in arguments.fields.metadata)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler))

    def process_request(self, request: Request) -> None:
        entry: Entry | None = request.meta.get(LEASE)
        is_plain = entry and entry.purpose is Purpose.PAGE and request.method == "GET"
        page_id = entry.id if entry and is_plain else request.meta.get(AS_BEFORE)
        if not page_id or _UNCONDITIONAL in request.meta:
            return
        if any(name in request.headers for name in _CONDITIONS.values()):
            return  # the spider's own, or ours on a request that is sent again
        with store_errors(self._archive.name):
            was = self._archive.entry(page_id)
            can_revalidate = was and self._can_revalidate(was, request)
            content = self._archive.content(page_id) if can_revalidate else None
        if not (was and content and content.html):
            return
        for name, value in was.facts["validators"].items():
            if name in _CONDITIONS:
                request.headers[_CONDITIONS[name]] = _condition_value(value)
        request.meta.update({STORED: StoredPage(was, content), "dont_cache": True})

    def process_response(self, request: Request, response: Response) -> Request | Response:
        stored: StoredPage | None = request.meta.get(STORED)
        if stored is None or response.status != 304:
            return response
        facts = stored.entry.facts
        if self._is_inconclusive(facts, response):
            again = request.replace(dont_filter=True, meta=request.meta | {_UNCONDITIONAL: True})
            del again.meta[STORED]
            for name in _CONDITIONS.values():
                again.headers.pop(name, None)
            return again
        base, html = unpack_html(stored.content.html)
        headers = Headers({**facts["validators"], **facts.get("headers", {})})
        for name in (REQUESTER, CONFIRMED):
            headers.pop(name, None)
        headers.update(
            {
                name: values
                for name, values in response.headers.items()
                if name.decode("latin-1") not in _BODY_HEADERS
            }
        )
        declared = facts["validators"].get("Content-Type", "text/html")
        body, headers["Content-Type"] = as_served(html, stored.entry, declared)
        request.meta[STORED] = stored._replace(base=base, html=html, body=body)
        flags = [NOT_MODIFIED] + [DOCUMENT] * ("document" in facts)
        return response.replace(
            cls=HtmlResponse,
            status=facts["status"],
            headers=headers,
            body=body,
            flags=flags,
            encoding=None,
        )

    def _is_inconclusive(self, was: Facts, response: Response) -> bool:
        """Return whether a 304 is about another version, or lacks a header that a column shows."""
        before, now = was["validators"].get("ETag"), header(response.headers, "ETag")
        if before and now and _bare(before) != _bare(now):
            return True
        is_silent = any(name not in response.headers for name in was.get("headers", ()))
        return is_silent and self._shows_headers

    def _can_revalidate(self, was: Entry, request: Request) -> bool:
        """Return whether a 304 would prove the page unchanged. For a rendered page it would not."""
        facts, validators = was.facts, was.facts.get("validators", {})
        is_unwanted = "document" in facts and not self._reads_pdfs
        if was.outcome not in READ or is_rendered(facts) or is_unwanted:
            return False
        vary, requester = validators.get("Vary", ""), validators.get(REQUESTER, "")
        return self._requesters.is_the_same(request, vary, requester)


def _bare(etag: str) -> str:
    """Strip the weak prefix and the encoding suffix that compression may add to an ETag."""
    return re.sub(r'^W/|(?:-gzip|-br|-zstd)?"', "", etag)


def _condition_value(validator: str) -> str:
    """Return an ETag with and without the encoding suffix that Apache adds but never matches."""
    for suffix in ('-gzip"', '-br"'):
        if validator.endswith(suffix):
            return f'{validator}, {validator.removesuffix(suffix)}"'
    return validator
