"""Judges from a body's content whether it is complete, where the HTTP framing does not say."""

import re

from scrapy.http import Response

from sitecrawler.page.media import SNIFF_SIZE, is_html
from sitecrawler.utils.compression import GZIP, CorruptError, TooLargeError, unpack
from sitecrawler.utils.headers import header

_LAST_BYTES = 1024
_END = re.compile(
    rb"</(?:html|body)\s*>|(?:</(?:\w+:)?(?:urlset|sitemapindex|rss|feed)\s*>|%%EOF)\s*\Z",
    re.IGNORECASE,
)
_OPENS_A_DOCUMENT = re.compile(rb"<(?:html|head|body)[\s>]", re.IGNORECASE)
_CONTENT_RANGE = re.compile(r"bytes[ =]*(\d{1,18})-(\d{1,18})/(\d{1,18}|\*)", re.IGNORECASE)
_BYTES_OF_AN_ENDING = 32


def shows_its_end(body: bytes, encodings: str, max_size: int) -> bool:
    """Return whether the body has its format's closing mark, or its compressed stream ends."""
    try:
        unpacked, has_ended = unpack(body, encodings or "gzip" * body.startswith(GZIP), max_size)
    except (CorruptError, TooLargeError):
        return False
    return (has_ended and unpacked is not body) or has_closing_mark(unpacked)


def has_closing_mark(body: bytes) -> bool:
    return bool(_END.search(body[-_LAST_BYTES:].replace(b"\0", b"")))


def open_ending(response: Response) -> bytes | None:
    """Return the last bytes, without digits, of a page that looks unfinished. Otherwise None."""
    body = response.body
    if has_closing_mark(body) or not is_html(header(response.headers, "Content-Type"), body):
        return None
    # A page that opens none of the optional elements has none to close.
    if body.rstrip().endswith(b">") and not _OPENS_A_DOCUMENT.search(body[:SNIFF_SIZE]):
        return None
    return body[-_LAST_BYTES:].translate(None, b"0123456789")[-_BYTES_OF_AN_ENDING:]


def covers_the_resource(response: Response) -> bool | None:
    """Return whether a 206 holds its whole resource, or None if Content-Range does not say."""
    if header(response.headers, "Content-Type").lower().startswith("multipart/byteranges"):
        return False
    span = _CONTENT_RANGE.match(header(response.headers, "Content-Range"))
    if span and int(span[1]):
        return False
    return len(response.body) >= int(span[3]) if span and span[3] != "*" else None
