"""Scrapy's cookie jar, kept in the ledger and loaded only once a site sets a cookie."""

import re
from http.cookiejar import Cookie
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.policy.cookies import surplus
from sitecrawler.policy.redirects import Cookies
from sitecrawler.policy.urls import digest
from sitecrawler.store.protocols import Ledger, Notes

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")


class Jar:
    def __init__(self, crawler: Crawler, ledger: Ledger) -> None:
        self._crawler = crawler
        self._ledger = ledger
        self._stock: CookiesMiddleware | None = None
        self._saved: list[dict[str, Any]] = []

    def restore(self, notes: Notes) -> None:
        if self._crawler.settings.getbool("COOKIES_ENABLED"):
            self._saved = notes.get("cookies", [])
            for fields in self._saved:
                self._loaded().jars[None].set_cookie(Cookie(**fields, rest={}))

    def add_to(self, request: Request) -> None:
        if self._stock or request.cookies:
            given = request.headers.get("Cookie")  # from DEFAULT_REQUEST_HEADERS
            self._loaded().process_request(request)
            if given:
                held = request.headers.get("Cookie") or b""
                names = _names(held)
                kept = [pair for pair in given.split(b";") if _names(pair).isdisjoint(names)]
                request.headers["Cookie"] = b"; ".join(
                    filter(None, [held, *map(bytes.strip, kept)])
                )

    async def take_from(self, request: Request, response: Response) -> None:
        if b"Set-Cookie" not in response.headers:
            return
        # Browsers drop these too. One in the jar would make every later request invalid.
        offered = response.headers.getlist("Set-Cookie")
        response.headers.setlist(
            "Set-Cookie", [each for each in offered if not _CONTROL.search(each)]
        )
        self._loaded().process_response(request, response)
        jar = self._loaded().jars[None]
        for cookie in surplus(jar):
            jar.clear(cookie.domain, cookie.path, cookie.name)
        cookies = [
            {name: value for name, value in vars(cookie).items() if name != "_rest"}
            for cookie in jar
        ]
        if cookies != self._saved:
            self._saved = cookies
            await self._ledger.note("cookies", cookies)

    def for_url(self, url: str) -> Cookies:
        """What a request for the URL would carry now."""
        given = self._crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        request = Request(url, headers=given, meta={"verbatim_url": True})
        self.add_to(request)
        return carried_by(request)

    def _loaded(self) -> "CookiesMiddleware":
        if self._stock is None:
            from scrapy.downloadermiddlewares import cookies
            from tldextract import TLDExtract

            # The stock one downloads the public suffix list, and blocks while it does.
            cookies._split_domain = TLDExtract(
                suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
            )
            self._stock = cookies.CookiesMiddleware.from_crawler(self._crawler)
        return self._stock


def carried_by(request: Request) -> Cookies:
    header = request.headers.get("Cookie") or b""
    return digests_of(header)


def digests_of(header: bytes) -> Cookies:
    return Cookies(digest(repr(sorted(_names(header))))[:8], digest(repr(header))[:8])


def _names(header: bytes) -> set[bytes]:
    return {pair.partition(b"=")[0].strip() for pair in header.split(b";") if pair}
