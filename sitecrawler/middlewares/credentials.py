"""Passwords and the user's own headers go to the site, and nowhere else."""

from typing import Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpauth import HttpAuthMiddleware
from scrapy.http import Headers, Response
from scrapy.utils.url import url_is_from_any_domain
from w3lib.http import basic_auth_header

from sitecrawler.config.arguments import Arguments
from sitecrawler.engine.parts import part
from sitecrawler.extract.links import is_http

# Any other header may hold a key.
_HARMLESS = (b"Accept", b"User-Agent", b"From", b"Cache-Control")


class HeadersMiddleware:
    """Takes the place of Scrapy's, which sends DEFAULT_REQUEST_HEADERS to any host."""

    def __init__(self, crawler: Crawler) -> None:
        given = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._headers = Headers({name: each for name, each in given.items() if each is not None})
        self._scope = part(crawler, Arguments).scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        is_ours = is_http(request.url) and request.url in self._scope
        for name, values in self._headers.items():
            if is_ours or name.startswith(_HARMLESS):
                request.headers.setdefault(name, values)


class AuthMiddleware(HttpAuthMiddleware):
    """Sends a password in UTF-8, as browsers do, and in Scrapy's Latin-1 if that is refused."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__()
        settings, arguments = crawler.settings, part(crawler, Arguments)
        user, password = (settings[f"HTTPAUTH_{name}"] or "" for name in ("USER", "PASS"))
        self._host = settings["HTTPAUTH_DOMAIN"]
        self._scope = arguments.scope if arguments.credentials else None
        self._spellings = [basic_auth_header(user, password, "utf-8")] if user or password else []
        if "\x7f" < max(user + password, default="") <= "\xff":
            self._spellings.append(basic_auth_header(user, password, "latin-1"))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(crawler)
        crawler.signals.connect(middleware.spider_opened, signals.spider_opened)
        return middleware

    def process_request(self, request: Request, spider: Spider | None = None) -> None:
        super().process_request(request)
        if self._spellings and "http_user" not in request.meta and self._is_for(request.url):
            request.headers.setdefault("Authorization", self._spellings[0])

    def process_response(self, request: Request, response: Response) -> Request | Response:
        sent = request.headers.get("Authorization")
        if len(self._spellings) < 2 or sent not in self._spellings:
            return response
        if response.status == 401 and sent == self._spellings[0]:
            again = request.replace(dont_filter=True)
            again.headers["Authorization"] = self._spellings[1]
            return again
        if response.status != 401 and sent == self._spellings[1]:
            del self._spellings[0]
        return response

    def _is_for(self, url: str) -> bool:
        if self._scope:
            return is_http(url) and url in self._scope
        return not self._host or url_is_from_any_domain(url, [self._host])
