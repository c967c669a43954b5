"""Scrapy's aiohttp download handler, with a connect timeout and early abort.

Request.meta may hold `html_only`, to abandon any body but a 2xx HTML one at its headers, and
`truncate_at`, to stop reading after that many bytes.
"""

import re
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import ClassVar, cast

import aiohttp
import yarl
from scrapy import Request, exceptions, signals
from scrapy.core.downloader.handlers import DownloadHandlerProtocol
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler, _ClientResponse
from scrapy.crawler import Crawler
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.utils._download_handlers import check_stop_download, make_response

from sitecrawler.extract.compression import unpack
from sitecrawler.extract.links import origin_of
from sitecrawler.extract.media import (
    HTML_TYPES,
    SNIFF_SIZE,
    UNKNOWN_TYPES,
    is_html,
    media_type,
)
from sitecrawler.fetch.failures import RepeatError

_LONGEST_HEADER = 128 * 1024
_MOST_HEADERS = 1000
_LENIENT = "sitecrawler_lenient"
# After so many, a host is asked the lenient way at once, and not twice for each page.
_SLOPPY_IN_A_ROW = 5
# Some servers end every answer with a reset, or leave out the last bytes of its gzip.
_HTML_END = re.compile(rb"</html\s*>", re.IGNORECASE)


class PageHandler(AiohttpDownloadHandler):
    experimental: ClassVar[bool] = False
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._connect_timeout = crawler.settings.getfloat("SITECRAWLER_CONNECT_TIMEOUT", 10)
        # aiohttp would repeat a dropped request at once, uncounted and unpaced.
        self._session._retry_connection = False
        self._lenient: DownloadHandlerProtocol | None = None
        self._sloppy: Counter[str] = Counter()

    async def download_request(self, request: Request) -> Response:
        origin = origin_of(request.url)
        if _LENIENT not in request.meta and self._sloppy[origin] < _SLOPPY_IN_A_ROW:
            try:
                response = await super().download_request(request)
            except exceptions.DownloadFailedError as error:
                if type(error.__cause__) is not aiohttp.ClientResponseError:
                    raise
                # aiohttp refuses sloppy headers that browsers take.
                request.meta[_LENIENT] = True
                self._sloppy[origin] += 1
                raise RepeatError from None
            del self._sloppy[origin]
            return response
        if self._lenient is None:
            from sitecrawler.fetch.lenient import LenientHandler

            self._lenient = LenientHandler.from_crawler(self.crawler)
        return await self._lenient.download_request(request)

    async def close(self) -> None:
        await super().close()
        if self._lenient:
            await self._lenient.close()

    @asynccontextmanager
    async def _make_request(
        self, request: Request, timeout: float
    ) -> AsyncIterator[_ClientResponse]:
        try:
            async with self._session.request(
                request.method,
                yarl.URL(request.url, encoded=True),
                data=request.body or None,
                headers=self._request_headers(request).to_tuple_list(),
                timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=self._connect_timeout),
                ssl=self._ssl_context,
                allow_redirects=False,
                proxy=self._extract_proxy_url_with_creds(request),
                max_line_size=_LONGEST_HEADER,
                max_field_size=_LONGEST_HEADER,
                max_headers=_MOST_HEADERS,
            ) as response:
                yield cast(_ClientResponse, response)
        except aiohttp.ConnectionTimeoutError as error:
            message = f"no connection within {self._connect_timeout:g} s"
            raise exceptions.DownloadTimeoutError(message) from error
        except TimeoutError as error:
            raise exceptions.DownloadTimeoutError(f"no full answer within {timeout:g} s") from error
        except (aiohttp.InvalidURL, UnicodeError) as error:
            raise exceptions.UnsupportedURLSchemeError(str(error)) from error
        except aiohttp.ClientPayloadError as error:
            raise exceptions.ResponseDataLossError("the body was cut off") from error
        except aiohttp.ClientError as error:
            raise exceptions.DownloadFailedError(str(error)) from error

    async def _read_response(self, response: _ClientResponse, request: Request) -> Response:
        # As bytes: a Location or a cookie need not be UTF-8.
        headers = Headers(response.raw_headers)
        stop = check_stop_download(
            signals.headers_received,
            self.crawler,
            request,
            headers=headers,
            body_length=response.content_length,
        )
        if stop:
            return make_response(request.url, response.status, headers, stop_download=stop)
        media = media_type((headers.get("Content-Type") or b"").decode("latin-1"))
        wanted = 200 <= response.status < 300 and (media in HTML_TYPES or media in UNKNOWN_TYPES)
        if request.meta.get("html_only") and not wanted:
            headers.pop("Content-Encoding", None)
            return Response(request.url, response.status, headers, flags=["download_stopped"])
        sniff = "html_only" in request.meta and media in UNKNOWN_TYPES
        connection = cast(aiohttp.ClientResponse, response).connection
        protocol = connection.protocol if connection else None
        body = await self._read_body(response, request, sniff and "Content-Encoding" not in headers)
        if 200 <= response.status < 300 and "truncate_at" not in request.meta:
            was_reset = protocol is not None and isinstance(protocol.exception(), OSError)
            body = self._whole(body, headers, request, was_reset)
        kind = HtmlResponse if media in HTML_TYPES else Response
        return kind(request.url, status=response.status, headers=headers, body=body)

    def _whole(self, body: bytes, headers: Headers, request: Request, was_reset: bool) -> bytes:
        """The body unpacked, unless it is cut off in a way that Scrapy would pass over."""
        # With no length to go by, aiohttp takes a reset for the end of the body.
        is_framed = "Content-Length" in headers or "Transfer-Encoding" in headers
        is_whole = is_framed or not (was_reset and "html_only" in request.meta)
        encoding = b",".join(headers.getlist("Content-Encoding")).decode("latin-1").lower()
        limit = request.meta.get("download_maxsize", self._default_maxsize) or 2**40
        if body and (unpacked := unpack(body, encoding, limit)):
            body, is_whole = unpacked
            del headers["Content-Encoding"]
        if not is_whole and self._fails_on_loss(request) and not _HTML_END.search(body[-1024:]):
            raise exceptions.ResponseDataLossError("the body was cut off")
        return body

    async def _read_body(self, response: _ClientResponse, request: Request, sniff: bool) -> bytes:
        truncate_at = request.meta.get("truncate_at", 0)
        limit = 0 if truncate_at else request.meta.get("download_maxsize", self._default_maxsize)
        chunks, size = [], 0
        if limit and not sniff and (response.content_length or 0) > limit:
            raise exceptions.DownloadCancelledError(f"more than {limit:,} bytes")
        try:
            async for chunk in response.content.iter_any():
                chunks.append(chunk)
                size += len(chunk)
                if sniff and size >= SNIFF_SIZE:
                    if not is_html("", b"".join(chunks)):
                        break
                    sniff = False
                if 0 < truncate_at < size:
                    break
                if 0 < limit < size:
                    raise exceptions.DownloadCancelledError(f"more than {limit:,} bytes")
        except aiohttp.ClientPayloadError:
            if self._fails_on_loss(request):
                raise
        return b"".join(chunks)

    def _fails_on_loss(self, request: Request) -> bool:
        return bool(request.meta.get("download_fail_on_dataloss", self._fail_on_dataloss))
