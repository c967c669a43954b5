"""A check's request. It goes through Scrapy's downloader, and so by the crawl's rules."""

from dataclasses import replace
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.config.scope import Scope
from sitecrawler.config.values import Config
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.ledger.references import Kind, Need
from sitecrawler.net.addresses import Realm, realm_of_url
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
from sitecrawler.net.pacing import Pacer
from sitecrawler.net.probes import own_request, probe
from sitecrawler.net.retry import Failure
from sitecrawler.settings import DOWNLOAD_TIMEOUT
from sitecrawler.utils.urls import parse_url

MOST_READ = 5 * 1024 * 1024
_ENOUGH_TO_TELL = 16 * 1024  # a challenge, or a page from a picture
_PRIVATE = replace(TOO_PRIVATE, reason=Reason.PRIVATE_ADDRESS)


_TIMEOUT_ELSEWHERE = 20.0


class CheckRequests:
    """`realm` is the most private that the site's pages may lead to.

    `gets_assets` in a crawl that writes a WARC, where a HEAD would leave nothing to replay.
    """

    def __init__(
        self,
        crawler: Crawler,
        config: Config,
        scope: Scope,
        pacer: Pacer,
        realm: Realm,
        gets_assets: bool,
    ) -> None:
        self._crawler = crawler
        self._config = config
        self._scope = scope
        self._pacer = pacer
        self._realm = realm
        self._gets_assets = gets_assets

    def limit_for(self, entry: Entry) -> Realm:
        """What another site leads to may be no more private than that site either."""
        return min(self._realm, Realm(facts_of(entry).get("limit", self._realm)))

    def is_elsewhere(self, url: str) -> bool:
        return url not in self._scope

    def for_check(self, entry: Entry) -> Request:
        facts, kind = entry.facts, Kind(entry.facts["use"])
        has_body = facts["need"] >= Need.PAGE
        meta: dict[str, Any] = {"dont_obey_robotstxt": False}
        if self._gets_assets and kind.is_loaded:
            meta[ASSET] = True
        if has_body or "by_get" in facts or ASSET in meta:
            meta[TRUNCATE_AT] = MOST_READ if has_body else _ENOUGH_TO_TELL
            if facts["need"] != Need.RULES:
                meta[HTML_ONLY] = True
        was_turned_away = "status" not in facts or facts["status"] in self._config.retry_statuses
        if was_turned_away and (attempts := facts.get("attempts")):
            meta[FAILED_AT] = attempts[-1]["at"]
        if setters := facts.get("cookies_of"):
            meta[COOKIES_OF] = setters
        request = self._request(entry.url, meta, self.limit_for(entry))
        if TRUNCATE_AT not in meta:
            request = request.replace(method="HEAD")
        if kind.is_loaded:  # a site may give a page to whoever prefers one
            request.headers["Accept"] = "text/css,*/*;q=0.1" if kind is Kind.STYLE else "*/*"
        # Another site learns no more of a page's address than a browser would tell it.
        source = parse_url(entry.referrer).origin + "/" if kind.is_loaded else ""
        source = source if ROLE in request.meta else entry.referrer
        self._config.referrers.add_to(request, source, facts.get("linked_under", ""))
        return request

    async def get(self, url: str, meta: dict[str, object], realm: Realm) -> Response | Failure:
        return await self.send(self._request(url, meta, realm))

    async def send(self, request: Request) -> Response | Failure:
        # The connection is checked too, where a name has been resolved. A proxy's cannot be.
        if ROLE in request.meta and not request.meta[REALM].reaches(realm_of_url(request.url)):
            return _PRIVATE
        host = self._pacer.host(request.url)
        host.is_being_checked = True
        answer = await probe(self._crawler, request, host=host)
        return _PRIVATE if answer is TOO_PRIVATE else answer

    def _request(self, url: str, meta: dict[str, Any], realm: Realm) -> Request:
        meta = {"dont_cache": True, **meta}
        if url not in self._scope:
            meta = {"download_timeout": timeout_elsewhere(self._config), **meta}
            # Scrapy's slot is the host's name, which the site may have with another port.
            meta |= {ROLE: ELSEWHERE, REALM: realm, "download_slot": parse_url(url).origin}
        return own_request(url, meta)


def timeout_elsewhere(config: Config) -> float:
    """Return the timeout of a request to another site, which is shorter unless the user set one."""
    return _TIMEOUT_ELSEWHERE if config.timeout == DOWNLOAD_TIMEOUT else config.timeout
