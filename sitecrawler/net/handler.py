"""The download handler: aiohttp, with a connect timeout and early abort.

Scrapy's own aiohttp handler is private, and has neither.
"""

import asyncio
import time
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

import aiohttp
import yarl
from scrapy import Request, exceptions, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from twisted.python.failure import Failure

from sitecrawler.config.components import has_own_resolver
from sitecrawler.config.proxy import read_proxy
from sitecrawler.config.values import local_address
from sitecrawler.net.bodies import shows_its_end
from sitecrawler.net.connections import ClosedWhileIdleError, Route, Sessions, WireResponse
from sitecrawler.net.failures import ProxyDownError, StaleConnectionError
from sitecrawler.net.meta import (
    BLOCK_PAGE_STATUSES,
    DIGEST,
    FRESH_CONNECTION,
    HTML_ONLY,
    OR_SITEMAP,
    REALM,
    RESET,
    SHORT,
    STOPPED,
    TRUNCATE_AT,
    UNFRAMED,
    response_class,
    wants_body,
    wants_document,
    wants_sitemap,
)
from sitecrawler.net.tls import TlsContexts
from sitecrawler.page.file_types import GENERIC_TYPES
from sitecrawler.page.media import HTML_TYPES, SNIFF_SIZE, is_html, media_type
from sitecrawler.utils.log import logger
from sitecrawler.utils.urls import parse_url

_Stop = exceptions.StopDownload | None
_BLOCK_PAGE_BYTES = 32 * 1024
_BLOCK_PAGE_SECONDS = 1.0
_address = lru_cache(maxsize=256)(ip_address)


class PageHandler(BaseDownloadHandler):
    """The handler for http and https, which reads only as much of a body as the crawl wants."""

    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._connect_timeout = settings.getfloat("SITECRAWLER_CONNECT_TIMEOUT")
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._fails_on_loss = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        self._warn_size = settings.getint("DOWNLOAD_WARNSIZE")
        self._bind_address = settings["DOWNLOAD_BIND_ADDRESS"]
        self._tls = TlsContexts(settings)
        self._sessions = Sessions(has_own_resolver(settings), self._tls.get)

    async def download_request(self, request: Request) -> Response:
        timeout, began = request.meta.get("download_timeout", self._timeout), time.monotonic()
        is_proxied = bool(request.meta.get("proxy"))
        try:
            url = _as_written(parse_url(request.url).without_fragment)
            local = local_address(request.meta.get("bindaddress") or self._bind_address)
            route = Route(None if is_proxied else request.meta.get(REALM), local, is_proxied)
            is_fresh = FRESH_CONNECTION in request.meta
            session = self._sessions.for_origin(url.raw_authority, is_fresh, route)
            async with session.request(
                request.method,
                url,
                data=request.body or None,
                timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=self._connect_timeout),
                allow_redirects=False,
                ssl=self._tls.for_request(request, url) if url.scheme == "https" else True,
                **await _headers_and_proxy(request, url),
            ) as raw:
                request.meta["download_latency"] = time.monotonic() - began
                assert isinstance(raw, WireResponse)
                return await self._read(raw, request)
        except aiohttp.ConnectionTimeoutError as error:
            message = f"no connection within {self._connect_timeout:g} s"
            raise exceptions.DownloadTimeoutError(message) from error
        except TimeoutError as error:
            message = f"no full answer within {timeout:g} s" + " through the proxy" * is_proxied
            raise exceptions.DownloadTimeoutError(message) from error
        except (aiohttp.InvalidURL, UnicodeError) as error:
            raise exceptions.UnsupportedURLSchemeError(str(error)) from error
        except aiohttp.ClientPayloadError as error:
            raise exceptions.ResponseDataLossError("the body was cut off") from error
        except ClosedWhileIdleError as error:
            raise StaleConnectionError("the connection was closed") from error
        except aiohttp.ClientResponseError as error:
            raise exceptions.DownloadFailedError(error.message) from None
        except aiohttp.ClientError as error:
            raise exceptions.DownloadFailedError(str(error)) from error

    async def close(self) -> None:
        await self._sessions.close()

    async def _read(self, raw: WireResponse, request: Request) -> Response:
        # As bytes: a Location or a cookie need not be UTF-8.
        headers, body, flags = Headers(raw.raw_headers), b"", list[str]()
        media, html_only = (
            media_type(raw.headers.get("Content-Type", "")),
            HTML_ONLY in request.meta,
        )
        if wants_sitemap(request, raw.status, media):
            html_only, request.meta["download_maxsize"] = False, request.meta[OR_SITEMAP]
        is_wanted, length = wants_body(request, raw.status, headers), raw.content_length
        stop = self._send(signals.headers_received, request, headers=headers, body_length=length)
        if is_wanted and not stop:
            sniffs = html_only and media in GENERIC_TYPES and "Content-Encoding" not in headers
            body, stop = await self._read_body(raw, request, sniffs, flags)
            flags += [RESET] * raw.was_reset + [UNFRAMED] * (not raw.is_framed)
            if 0 < request.meta.get("download_warnsize", self._warn_size) < len(body):
                logger.warning("%s has %d bytes, over the size to warn of", request.url, len(body))
        elif raw.status in BLOCK_PAGE_STATUSES and media in HTML_TYPES and not stop:
            body = await _beginning_of(raw)
        if stop or not is_wanted:
            flags.append(STOPPED)
        if not (stop or raw.content.is_eof()):
            await self._skip_body(raw, request)
        response = response_class(request.url, headers, body)(
            request.url,
            status=raw.status,
            body=body,
            flags=flags,
            certificate=raw.certificate,
            ip_address=_address(raw.peer[0]) if raw.peer else None,
            protocol="HTTP/{}.{}".format(*raw.version or (1, 1)),
        )
        response.headers = headers  # the constructor would normalise them a second time
        if stop and stop.fail:
            stop.response = response
            raise stop
        return response

    async def _skip_body(self, raw: WireResponse, request: Request) -> None:
        """Do nothing with the unread rest of a body. The WARC handler overrides this."""

    def _send(self, signal: object, request: Request, **values: Any) -> _Stop:
        """Send a signal, and return the `StopDownload` that a receiver raised, if any."""
        for _, result in self.crawler.signals.send_catch_log(
            signal, request=request, spider=self.crawler.spider, **values
        ):
            if isinstance(result, Failure) and isinstance(result.value, exceptions.StopDownload):
                return result.value
        return None

    async def _read_body(
        self, raw: WireResponse, request: Request, sniffs: bool, flags: list[str]
    ) -> tuple[bytes, _Stop]:
        truncate_at = request.meta.get(TRUNCATE_AT, 0)
        limit = 0 if truncate_at else request.meta.get("download_maxsize", self._max_size)
        chunks, size, stop = [], 0, None
        if limit and not sniffs and request.method != "HEAD" and (raw.content_length or 0) > limit:
            raise exceptions.DownloadCancelledError(f"more than {limit:,} bytes")
        try:
            async for chunk in raw.content.iter_any():
                chunks.append(chunk)
                size += len(chunk)
                if stop := self._send(signals.bytes_received, request, data=chunk):
                    break
                if sniffs and size >= SNIFF_SIZE:
                    if not _opens_as_wanted(request, raw, b"".join(chunks)):
                        flags.append(STOPPED)
                        break
                    sniffs = False
                if 0 < truncate_at < size:
                    flags.append(STOPPED)
                    break
                if 0 < limit < size:
                    raise exceptions.DownloadCancelledError(f"more than {limit:,} bytes")
        except (aiohttp.ClientPayloadError, TimeoutError) as error:
            # A server that overstates Content-Length, or sends no last chunk, either closes the
            # connection after the body or leaves us waiting.
            chunks.append(raw.unread)
            body, encodings = b"".join(chunks), raw.headers.get("Content-Encoding", "")
            fails = request.meta.get("download_fail_on_dataloss", self._fails_on_loss)
            is_stalled = isinstance(error, TimeoutError)
            is_short_page = HTML_ONLY in request.meta and raw.content_length is not None
            is_acceptable = truncate_at or (not is_stalled and (is_short_page or not fails))
            if not (is_acceptable or shows_its_end(body, encodings, limit or 2**40)):
                raise
            flags.append(SHORT)
        return b"".join(chunks), stop


def _opens_as_wanted(request: Request, raw: WireResponse, head: bytes) -> bool:
    declared = raw.headers.get("Content-Type", "")
    return is_html(declared, head) or wants_document(request, Headers(raw.raw_headers), head)


async def _beginning_of(raw: WireResponse) -> bytes:
    body = b""
    with suppress(TimeoutError, aiohttp.ClientError):
        async with asyncio.timeout(_BLOCK_PAGE_SECONDS):
            while len(body) < _BLOCK_PAGE_BYTES and (chunk := await raw.content.readany()):
                body += chunk
    return body[:_BLOCK_PAGE_BYTES]


def _as_written(url: str) -> yarl.URL:
    """Parse the URL and keep a trailing "?", which yarl drops and a browser sends."""
    parsed = yarl.URL(url, encoded=True)
    if url.endswith("?") and not parsed.raw_query_string:
        return parsed.with_path(parsed.raw_path + "?", encoded=True)
    return parsed


async def _headers_and_proxy(request: Request, url: yarl.URL) -> dict[str, Any]:
    """Return aiohttp's options. The proxy's credentials are kept apart from the site's headers."""
    headers, proxy = request.headers.to_tuple_list(), request.meta.get("proxy")
    for_proxy = {name: value for name, value in headers if name == "Proxy-Authorization"}
    headers = [pair for pair in headers if pair[0] not in for_proxy]
    if DIGEST in request.meta:
        headers = [pair for pair in headers if pair[0] != "Authorization"]
        if signer := request.meta[DIGEST]:
            headers.append(
                ("Authorization", await signer._encode(request.method, url, request.body))
            )
    if not proxy:
        return {"headers": headers}
    try:
        proxy = read_proxy(proxy)
    except ValueError as error:
        raise ProxyDownError(f"the proxy in the request's meta {error}") from None
    if proxy.credentials:  # no middleware has moved them to the header
        for_proxy["Proxy-Authorization"] = proxy.authorization()
    return {"headers": headers, "proxy": proxy.address, "proxy_headers": for_proxy}
