"""Keeps Scrapy's cookie jar in the ledger, so that cookies survive a resume."""

from collections.abc import Collection
from http.cookiejar import Cookie, DefaultCookiePolicy
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.ledger.protocols import Ledger
from sitecrawler.net.cookie_rules import surplus

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
    from scrapy.http.cookies import CookieJar


class CookieStore:
    """Scrapy's cookie jar, which is imported on first use and saved whenever it changes."""

    def __init__(self, crawler: Crawler, ledger: Ledger) -> None:
        self._crawler = crawler
        self._ledger = ledger
        self._stock: CookiesMiddleware | None = None
        self.saved: list[dict[str, Any]] = []  # as the ledger has them

    @property
    def is_loaded(self) -> bool:
        return self._stock is not None

    def value_of(self, name: str) -> str | None:
        return next((each["value"] or "" for each in self.saved if each["name"] == name), None)

    def add_to(self, request: Request) -> None:
        self._loaded().process_request(request)

    def load(self, cookies: list[dict[str, Any]]) -> None:
        self.saved = cookies
        for fields in cookies:
            self._loaded().jars[None].set_cookie(Cookie(**{"rest": {}, **fields}))

    async def forget(self, names: Collection[str]) -> None:
        if not self.is_loaded:  # so it has no cookies
            return
        jar = self._loaded().jars[None]
        for cookie in [each for each in jar if each.name in names]:
            jar.clear(cookie.domain, cookie.path, cookie.name)
        if self._update_saved():
            await self.save()

    async def keep(self, request: Request, lines: list[str]) -> None:
        """Store the cookies from `lines`, the Set-Cookie headers of the request's response."""
        if self.put(request, lines):
            await self.save()

    def put(self, request: Request, lines: list[str]) -> bool:
        """Store cookies without saving them, and return whether the jar has changed."""
        if not lines:
            return False
        response = Response(request.url, headers={"Set-Cookie": lines})
        self._loaded().process_response(request, response)
        jar = self._loaded().jars[None]
        for cookie in surplus(jar):
            jar.clear(cookie.domain, cookie.path, cookie.name)
        return self._update_saved()

    async def save(self) -> None:
        await self._ledger.note("cookies", self.saved)

    def _update_saved(self) -> bool:
        """Bring `saved` up to date with Scrapy's jar, and return whether it has changed."""
        cookies = [
            {name: value for name, value in vars(cookie).items() if name != "_rest"}
            | ({"rest": {"HttpOnly": None}} if _is_http_only(cookie) else {})
            for cookie in self._loaded().jars[None]
        ]
        before, self.saved = self.saved, cookies
        return cookies != before

    def _loaded(self) -> "CookiesMiddleware":
        if self._stock is None:
            from scrapy.downloadermiddlewares import cookies
            from tldextract import TLDExtract

            # Scrapy's extractor downloads the public suffix list, and blocks while it does.
            cookies._split_domain = TLDExtract(
                suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
            )
            self._stock = cookies.CookiesMiddleware.from_crawler(self._crawler)
            self._stock.jars.default_factory = new_jar
        return self._stock


def new_jar() -> "CookieJar":
    """Return a jar that sends a cookie with no Domain to its own host alone, as RFC 6265 asks."""
    from scrapy.http.cookies import CookieJar

    return CookieJar(
        DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
    )


def _is_http_only(cookie: Cookie) -> bool:
    return any(name.lower() == "httponly" for name in vars(cookie)["_rest"])
