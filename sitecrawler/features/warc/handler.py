"""The download handler of a crawl that writes a WARC."""

import math

import aiohttp
from aiohttp.http import HttpProcessingError
from scrapy import Request, exceptions
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.core.lookup import crawl_of
from sitecrawler.features.warc.capture import Capture
from sitecrawler.features.warc.recorder import Recorder
from sitecrawler.net.connections import WireResponse
from sitecrawler.net.handler import PageHandler
from sitecrawler.net.meta import ASSET, ELSEWHERE, LEASE, ROLE, STORED
from sitecrawler.net.wire import current_capture
from sitecrawler.utils.compression import ENCODINGS

# warcio and pywb cannot unpack Zstandard, and Brotli only with some of its libraries.
_REPLAYABLE = "gzip, deflate"


class RecordingHandler(PageHandler):
    """Writes each response to the WARC before the crawl, and so the ledger, sees it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._recorder: Recorder = crawl_of(crawler).plugins.get("warc").recorder

    async def download_request(self, request: Request) -> Response:
        if request.headers.get("Accept-Encoding") == ", ".join(ENCODINGS).encode():
            request.headers["Accept-Encoding"] = _REPLAYABLE
        token = current_capture.set(capture := Capture())
        if stored := request.meta.get(STORED):
            capture.refers_to = stored.entry.facts.get("archived", ())
            for name in () if capture.refers_to else ("If-None-Match", "If-Modified-Since"):
                request.headers.pop(name, None)  # a revisit would refer to no record
        try:
            response = await super().download_request(request)
            if (entry := request.meta.get(LEASE)) and response.status in (200, 304):
                own = capture.date, capture.id
                entry.facts["archived"] = list(own if response.status == 200 else capture.refers_to)
            return response
        finally:
            current_capture.reset(token)
            capture.is_over = True
            await self._recorder.record(request, capture)

    async def _read(self, raw: WireResponse, request: Request) -> Response:
        capture = _capture()
        if raw.peer and not request.meta.get("proxy"):
            capture.address = raw.peer[0]
        try:
            return await super()._read(raw, request)
        except exceptions.DownloadCancelledError:
            capture.truncated = "length"
            raise
        except TimeoutError:
            capture.truncated = "time"
            raise
        finally:
            if error := raw.content.exception():
                capture.truncated = "time" if isinstance(error, TimeoutError) else "disconnect"
            elif raw.content.is_eof():
                capture.truncated = "disconnect" if raw.was_reset else ""

    async def _skip_body(self, raw: WireResponse, request: Request) -> None:
        """Read a body that only the WARC needs. A failure here does not fail the request."""
        capture, content = _capture(), raw.content
        capture.truncated = "length"
        if request.meta.get(ROLE) == ELSEWHERE and ASSET not in request.meta:
            return
        limit = request.meta.get("download_maxsize", self._max_size) or math.inf
        try:
            while max(content.total_bytes, raw.content_length or 0) <= limit:
                if not await content.readany():
                    return
        except TimeoutError:
            capture.truncated = "time"
        except (aiohttp.ClientError, HttpProcessingError, OSError):
            capture.truncated = "disconnect"


def _capture() -> Capture:
    capture = current_capture.get()
    assert isinstance(capture, Capture)
    return capture
