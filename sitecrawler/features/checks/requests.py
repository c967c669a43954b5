"""Builds checks' requests and sends them through Scrapy's downloader, under the crawl's rules."""

from dataclasses import replace
from typing import Any

from scrapy import Request
from scrapy.http import Response

from sitecrawler.config.values import Config
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.ledger.references import Kind, Need
from sitecrawler.net.addresses import Realm, limit_for_checks, realm_of_url
from sitecrawler.net.failures import TOO_PRIVATE
from sitecrawler.net.meta import (
    ASSET,
    COOKIES_OF,
    ELSEWHERE,
    FAILED_AT,
    HTML_ONLY,
    REALM,
    ROLE,
    TRUNCATE_AT,
)
from sitecrawler.net.probes import own_request, probe
from sitecrawler.net.retry import Failure
from sitecrawler.settings import DOWNLOAD_TIMEOUT
from sitecrawler.utils.urls import parse_url

MAX_BODY = 5 * 1024 * 1024
_SNIFF_BYTES = 16 * 1024  # enough to spot a bot challenge, or to tell a page from an image
_PRIVATE = replace(TOO_PRIVATE, reason=Reason.PRIVATE_ADDRESS)


_EXTERNAL_TIMEOUT = 20.0


class CheckRequests:
    """Builds and sends each check's HEAD or GET, and keeps it from private addresses."""

    def __init__(self, crawl: SiteCrawl, notes: Notes) -> None:
        arguments = crawl.arguments
        self._crawler = crawl.crawler
        self._config = crawl.config
        self._scope = arguments.scope
        self._pacer = crawl.pacer
        origins = arguments.url_list.origins if arguments.url_list else ()
        start_urls = [*arguments.start_urls, *(each + "/" for each in origins)]
        self._realm = limit_for_checks(notes, start_urls)  # the most private that may be reached
        # A HEAD would leave nothing in a WARC to replay.
        self._gets_assets = bool(arguments.get("warc"))

    def limit_for(self, entry: Entry) -> Realm:
        """Return the most private realm that a check may reach.

        A URL that an external site led to may be no more private than that site.
        """
        return min(self._realm, Realm(facts_of(entry).get("limit", self._realm)))

    def is_external(self, url: str) -> bool:
        return url not in self._scope

    def for_check(self, entry: Entry) -> Request:
        facts, kind = entry.facts, Kind(entry.facts["use"])
        has_body = facts["need"] >= Need.PAGE
        meta: dict[str, Any] = {"dont_obey_robotstxt": False}
        if self._gets_assets and kind.is_loaded:
            meta[ASSET] = True
        if has_body or "by_get" in facts or ASSET in meta:
            meta[TRUNCATE_AT] = MAX_BODY if has_body else _SNIFF_BYTES
            if facts["need"] != Need.RULES:
                meta[HTML_ONLY] = True
        has_failed = "status" not in facts or facts["status"] in self._config.retry_statuses
        if has_failed and (attempts := facts.get("attempts")):
            meta[FAILED_AT] = attempts[-1]["at"]
        if setters := facts.get("cookies_of"):
            meta[COOKIES_OF] = setters
        request = self._request(entry.url, meta, self.limit_for(entry))
        if TRUNCATE_AT not in meta:
            request = request.replace(method="HEAD")
        if kind.is_loaded:  # a site may serve HTML to a client that prefers it
            request.headers["Accept"] = "text/css,*/*;q=0.1" if kind is Kind.STYLE else "*/*"
        # Another site learns no more of a page's address than a browser would tell it.
        source = parse_url(entry.referrer).origin + "/" if kind.is_loaded else ""
        source = source if ROLE in request.meta else entry.referrer
        self._config.referrers.add_to(request, source, facts.get("linked_under", ""))
        return request

    async def get(self, url: str, meta: dict[str, object], realm: Realm) -> Response | Failure:
        return await self.send(self._request(url, meta, realm))

    async def send(self, request: Request) -> Response | Failure:
        # The handler checks the resolved address too, but cannot do so through a proxy.
        if ROLE in request.meta and not request.meta[REALM].reaches(realm_of_url(request.url)):
            return _PRIVATE
        host = self._pacer.host(request.url)
        host.is_being_checked = True
        response = await probe(self._crawler, request, host=host)
        return _PRIVATE if response is TOO_PRIVATE else response

    def _request(self, url: str, meta: dict[str, Any], realm: Realm) -> Request:
        meta = {"dont_cache": True, **meta}
        if url not in self._scope:
            meta = {"download_timeout": external_timeout(self._config), **meta}
            # Scrapy's default slot is the host name, which the site may share on another port.
            meta |= {ROLE: ELSEWHERE, REALM: realm, "download_slot": parse_url(url).origin}
        return own_request(url, meta)


def external_timeout(config: Config) -> float:
    """Return the timeout of a request to another site, which is shorter unless the user set one."""
    return _EXTERNAL_TIMEOUT if config.timeout == DOWNLOAD_TIMEOUT else config.timeout
