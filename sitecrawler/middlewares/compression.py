"""Decompresses bodies, and rejects those that are truncated.

Scrapy's middleware passes half a stream as a whole page. So do aiohttp, httpx and urllib3, for gzip
and Brotli.
"""

from collections import deque
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import ResponseDataLossError
from scrapy.http import Response
from scrapy.settings import BaseSettings

from sitecrawler.net.bodies import covers_the_resource, open_ending, shows_its_end
from sitecrawler.net.meta import (
    ENDING,
    HTML_ONLY,
    LEASE,
    OPEN_ENDED,
    RESET,
    ROLE,
    SHORT,
    STOPPED,
    TRUNCATE_AT,
    UNFRAMED,
    response_class,
)
from sitecrawler.page.media import is_html
from sitecrawler.utils.compression import ENCODINGS, CorruptError, unpack
from sitecrawler.utils.headers import header

_ENDINGS_REMEMBERED = 100
_CUT_OFF = "the body was cut off"


class CompressionMiddleware:
    """Decodes Content-Encoding, and raises `ResponseDataLossError` for an incomplete body."""

    def __init__(self, settings: BaseSettings) -> None:
        self._is_enabled = settings.getbool("COMPRESSION_ENABLED")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._fails_on_loss = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        self._usual_endings: deque[bytes] = deque(maxlen=_ENDINGS_REMEMBERED)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.settings)

    def process_request(self, request: Request) -> None:
        if self._is_enabled:
            request.headers.setdefault("Accept-Encoding", ", ".join(ENCODINGS))

    def process_response(self, request: Request, response: Response) -> Request | Response:
        meta, flags = request.meta, response.flags
        is_success = 200 <= response.status < 300
        fails = meta.get("download_fail_on_dataloss", self._fails_on_loss) and is_success
        if response.status == 206 and request.method != "HEAD" and STOPPED not in flags:
            _check_range(request, response, fails)
        is_whole, was_packed = SHORT not in flags, False
        if response.body and (encodings := response.headers.getlist("Content-Encoding")):
            limit = meta.get("download_maxsize", self._max_size) or 2**40
            try:
                body, has_ended = unpack(
                    response.body, b",".join(encodings).decode("latin-1"), limit
                )
            except CorruptError as error:
                if is_success:
                    raise ResponseDataLossError(str(error)) from None
                return response  # its status says all that matters
            if was_packed := body is not response.body:
                is_whole = has_ended
            del response.headers["Content-Encoding"]
            kind = response_class(response.url, response.headers, body)
            response = response.replace(cls=kind, body=body)
        if not fails or TRUNCATE_AT in meta or STOPPED in flags:
            return response
        if RESET in flags and not was_packed:
            is_whole &= not is_html(header(response.headers, "Content-Type"), response.body)
        # Some servers end every response with a reset, or omit the last bytes of its gzip. On
        # the wire that looks like truncation, so only the body's own end can tell them apart.
        if not (is_whole or shows_its_end(response.body, "", self._max_size or 2**40)):
            raise ResponseDataLossError(_CUT_OFF)
        if UNFRAMED in flags and not was_packed and LEASE in meta and request.method == "GET":
            return self._confirmed(request, response)
        return response

    def _confirmed(self, request: Request, response: Response) -> Request | Response:
        """Accept a page with no length and no closing tag once two responses have ended alike."""
        if (ending := open_ending(response)) is None:
            return response
        if ending not in self._usual_endings and not request.meta.get("dont_retry"):
            if ENDING not in request.meta:
                return request.replace(meta=request.meta | {ENDING: ending})
            if request.meta[ENDING] != ending:
                raise ResponseDataLossError(_CUT_OFF)
            self._usual_endings.append(ending)
        response.flags.append(OPEN_ENDED)
        return response


def _check_range(request: Request, response: Response, fails: bool) -> None:
    """Reject or flag a partial response that was not asked for. It is never a whole page."""
    meta, is_covered = request.meta, covers_the_resource(response)
    if is_covered or ("Range" in request.headers and HTML_ONLY not in meta):
        return
    is_only_checked = TRUNCATE_AT in meta and meta.get(ROLE) != "robots"
    if is_covered is False and fails and not is_only_checked:
        span = header(response.headers, "Content-Range")[:100]
        raise ResponseDataLossError(f"the server sent only a part: HTTP 206 {span}".strip())
    response.flags.append(SHORT)
