"""Unpacks bodies, and refuses one that is cut off.

It takes the place of Scrapy's middleware, which passes half a stream as a whole page. So do
aiohttp, httpx and urllib3, for gzip and Brotli.
"""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import ResponseDataLossError
from scrapy.http import Response
from scrapy.settings import BaseSettings

from sitecrawler.extract.compression import ENCODINGS, CorruptError, unpack
from sitecrawler.extract.media import ends_as_html, is_html
from sitecrawler.fetch.meta import RESET, SHORT, STOPPED, TRUNCATE_AT, response_class
from sitecrawler.utils.headers import header, header_lines


class CompressionMiddleware:
    def __init__(self, settings: BaseSettings) -> None:
        self._asks = settings.getbool("COMPRESSION_ENABLED")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._fails_on_loss = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.settings)

    def process_request(self, request: Request) -> None:
        if self._asks:
            request.headers.setdefault("Accept-Encoding", ", ".join(ENCODINGS))

    def process_response(self, request: Request, response: Response) -> Response:
        meta, is_whole = request.meta, True
        is_success = 200 <= response.status < 300
        if response.body and (encodings := header_lines(response.headers, "Content-Encoding")):
            limit = meta.get("download_maxsize", self._max_size) or 2**40
            try:
                body, is_whole = unpack(
                    response.body, b",".join(encodings).decode("latin-1"), limit
                )
            except CorruptError as error:
                if is_success:
                    raise ResponseDataLossError(str(error)) from None
                return response  # its status says all that matters
            del response.headers["Content-Encoding"]
            kind = response_class(response.url, response.headers, body)
            response = response.replace(cls=kind, body=body)
        if is_whole and RESET in response.flags:
            is_whole = not is_html(header(response.headers, "Content-Type"), response.body)
        fails = meta.get("download_fail_on_dataloss", self._fails_on_loss) and is_success
        is_cut_by_us = TRUNCATE_AT in meta or STOPPED in response.flags
        is_whole &= SHORT not in response.flags
        # Some servers end every answer with a reset, or leave out the last bytes of its gzip. On
        # the wire that is the same as a cut, so only the page's own end can tell them apart.
        if fails and not (is_whole or is_cut_by_us or ends_as_html(response.body)):
            raise ResponseDataLossError("the body was cut off")
        return response
