"""Sends passwords and the user's own headers only to the site that they were given for."""

from typing import Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpauth import HttpAuthMiddleware
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.exceptions import DownloadFailedError
from scrapy.http import Headers, Response
from scrapy.utils.url import url_is_from_any_domain
from w3lib.http import basic_auth_header

from sitecrawler.config.scope import Site
from sitecrawler.config.secrets import UrlTokens
from sitecrawler.core.lookup import crawl_of
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.failures import FailedError
from sitecrawler.net.meta import ANONYMOUS, CERTIFIED, ELSEWHERE, GUEST, ROLE, SESSION
from sitecrawler.net.retry import Failure
from sitecrawler.net.tokens import without_tokens_in
from sitecrawler.utils.urls import is_http

# Any other header may hold a key.
_HARMLESS = {b"User-Agent", b"From", b"Cache-Control"} | {
    b"Accept" + rest for rest in (b"", b"-Language", b"-Encoding", b"-Charset")
}
_NO_GUESTS = Failure(Reason.ACTION, "a guest, with no client certificate, got no answer", False)


class HeadersMiddleware:
    """Adds the user's headers. Scrapy's would send DEFAULT_REQUEST_HEADERS to any host."""

    def __init__(self, crawler: Crawler) -> None:
        given = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        kept = {name: each for name, each in given.items() if each is not None}
        self._headers = list(Headers(kept).items())
        arguments = crawl_of(crawler).arguments
        self._scope, self._own = arguments.scope, arguments.credentials.headers
        self._audience = arguments.credentials.audience
        self._secret = arguments.credentials.secret_headers

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        is_ours = is_http(request.url) and request.url in self._scope and GUEST not in request.meta
        is_trusted = is_ours and request.url in self._audience
        is_anonymous = request.meta.get(SESSION) == ANONYMOUS
        for own, value in self._own.items():
            is_allowed = is_trusted or (is_ours and own.encode() in _HARMLESS)
            if not (is_anonymous and own in self._secret):
                _set_or_remove(request, own, [value.encode()], is_allowed)
        for name, values in self._headers:
            _set_or_remove(request, name, values, is_trusted or name in _HARMLESS)


class TokensMiddleware:
    """Replaces a start URL's token with a placeholder wherever a response repeats it."""

    def __init__(self, tokens: UrlTokens) -> None:
        self._tokens = tokens

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler).arguments.credentials.tokens)

    def process_response(self, request: Request, response: Response) -> Response:
        return without_tokens_in(response, self._tokens)


class AuthMiddleware(HttpAuthMiddleware):
    """Sends Basic auth in UTF-8, as browsers do, and in Scrapy's Latin-1 if that is refused."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__()
        settings, arguments = crawler.settings, crawl_of(crawler).arguments
        user, password = (settings[f"HTTPAUTH_{name}"] or "" for name in ("USER", "PASS"))
        self._host = settings["HTTPAUTH_DOMAIN"]
        self._scope, self._audience = arguments.scope, arguments.credentials.audience
        self._of_settings = _basic_headers(user, password)
        # user:password@ in a start URL is for that URL's site alone.
        self._by_site: dict[Site | None, list[bytes]] = {
            site: _basic_headers(*given) for site, given in arguments.credentials.basic.items()
        }

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(crawler)
        crawler.signals.connect(middleware.spider_opened, signals.spider_opened)
        return middleware

    def process_request(self, request: Request, spider: Spider | None = None) -> None:
        is_guest = request.meta.get(ROLE) == ELSEWHERE or GUEST in request.meta
        if is_guest or self._audience.is_exposed(request.url):
            return
        super().process_request(request)
        if (values := self._headers_for(request.url)) and "http_user" not in request.meta:
            request.headers.setdefault("Authorization", values[0])

    def process_response(self, request: Request, response: Response) -> Request | Response:
        values = self._headers_for(request.url)
        if len(values) < 2 or (sent := request.headers.get("Authorization")) not in values:
            return response
        if response.status == 401 and sent == values[0]:
            again = request.replace(dont_filter=True)
            again.headers["Authorization"] = values[1]
            return again
        if response.status != 401 and sent == values[1]:
            del values[0]
        return response

    def _headers_for(self, url: str) -> list[bytes]:
        if self._by_site and is_http(url) and (own := self._by_site.get(self._scope.root_of(url))):
            return own
        host = self._host
        is_for_it = url_is_from_any_domain(url, [host]) if host else url in self._audience
        return self._of_settings if self._of_settings and is_for_it else []


class CertificateMiddleware:
    """Offers the client certificate only to the crawl's own sites, and never as a guest."""

    def __init__(self, crawler: Crawler) -> None:
        self._audience = crawl_of(crawler).arguments.credentials.audience

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        request.meta.pop(CERTIFIED, None)  # a redirect has copied it
        is_guest = request.meta.get(ROLE) == ELSEWHERE or GUEST in request.meta
        if not is_guest and request.url in self._audience:
            request.meta[CERTIFIED] = True

    def process_exception(self, request: Request, exception: Exception) -> None:
        """A server may turn a guest away with a TLS alert, or by hanging up."""
        is_secure_guest = GUEST in request.meta and request.url.startswith("https:")
        if is_secure_guest and isinstance(exception, DownloadFailedError):
            raise FailedError(_NO_GUESTS)


class ProxyMiddleware(HttpProxyMiddleware):
    """Moves a password from the meta key `proxy` to its header. `net.proxies` has the rest."""

    def __init__(self, auth_encoding: str | None) -> None:
        self.auth_encoding, self.proxies = auth_encoding, {}

    def process_request(self, request: Request, spider: Spider | None = None) -> None:
        if "proxy" in request.meta or "_auth_proxy" in request.meta:
            super().process_request(request)


def _set_or_remove(
    request: Request, name: str | bytes, values: list[bytes], is_allowed: bool
) -> None:
    """Set the header, or remove it if a redirected request still has it from its first URL."""
    if is_allowed:
        request.headers.setdefault(name, values)
    elif request.headers.getlist(name) == values:
        del request.headers[name]


def _basic_headers(user: str, password: str) -> list[bytes]:
    """Return the Authorization values to try: in UTF-8, and in Latin-1 if that differs."""
    fits_both = "\x7f" < max(user + password, default="") <= "\xff"
    codecs = ["utf-8", "latin-1"] if fits_both else ["utf-8"] * bool(user or password)
    return [basic_auth_header(user, password, codec) for codec in codecs]
