"""Detects a body's media type, and decodes its bytes to text."""

import re
from functools import lru_cache
from html import unescape

import frostwork.encoding

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
# Browsers treat these like a missing Content-Type.
UNKNOWN_TYPES = frozenset({"", "unknown/unknown", "application/unknown", "*/*"})
PDF = "application/pdf"
PLAIN_TEXT = "text/plain"
SNIFF_SIZE = 1024

_OPENING = re.compile(r"<!doctype html><!-- the text of (?:a PDF|([a-z]+/[\w.-]+)) -->")
_TAG = re.compile("<[^<>]*>")
_CHARSET = re.compile(r"charset\s*=\s*[\"']?([^\s\"';,]+)", re.IGNORECASE)
_HTML_TAG = re.compile(
    rb"<(?:!doctype\s+html|html|head|body|title|meta|link|script|style|frameset|iframe"
    rb"|h[1-6]|div|span|main|nav|font|table|ul|img|br|a|b|p)[\s/>]",
    re.IGNORECASE,
)
_SITEMAP_TYPE = re.compile(r"xml$|gzip$|^text/plain$|/octet-stream$")
_STARTS_WITH_TAG = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<(?!svg|rss|feed|urlset)")


@lru_cache(maxsize=64)
def media_type(content_type: str) -> str:
    media = re.split(r"[;,\s]", content_type.strip(), maxsplit=1)[0].lower()
    return media if "/" in media else ""


def is_html(content_type: str, body: bytes) -> bool:
    media = media_type(content_type)
    if media not in UNKNOWN_TYPES:
        return media in HTML_TYPES
    head = body[:SNIFF_SIZE].replace(b"\0", b"")
    if not _STARTS_WITH_TAG.match(head):
        return False
    return bool(_HTML_TAG.search(head)) or head.lstrip().startswith(b"<!--")


def opens_as_a_page(body: bytes) -> bool:
    """Return whether the body starts as HTML, unlike an SVG or a script in an HTML comment."""
    tag = _HTML_TAG.search(body[:SNIFF_SIZE].replace(b"\0", b""))
    return bool(tag and is_html("", body) and b"<svg" not in body[: tag.start()])


def charset_in(content_type: str) -> str | None:
    declared = _CHARSET.search(content_type)
    return declared[1] if declared else None


def may_be_sitemap(media: str) -> bool:
    return media not in HTML_TYPES and (media in UNKNOWN_TYPES or bool(_SITEMAP_TYPE.search(media)))


def decode(body: bytes, content_type: str, url: str, is_markup: bool = True) -> tuple[str, str]:
    """Return the text and its queries' codec: by BOM, then header, then meta, then a guess."""
    declared = charset_in(content_type)
    label = frostwork.encoding.resolve_label(declared) if declared else None
    # frostwork 0.2.2 panics if "<meta" is the very end of its input.
    head = body[:-1] if body[-5:].lower() == b"<meta" else body
    if not is_markup:  # a <meta> in plain text declares nothing
        head = body.replace(b"<", b" ")
    encoding = frostwork.encoding.detect_encoding(head, label, url=url)
    if encoding == "UTF-8":
        return body.decode("utf-8", "replace").removeprefix("\ufeff"), "utf-8"
    codec = frostwork.encoding.codec_name(encoding) or "utf-8"
    text = frostwork.encoding.decode(body, encoding)
    return text.removeprefix("\ufeff"), "utf-8" if codec.startswith("utf-16") else codec


def opening_for(media: str) -> str:
    """Return the start of the HTML that a document of this type is converted to."""
    return f"<!doctype html><!-- the text of {'a PDF' if media == PDF else media} -->"


def converted_type(html: str) -> str:
    """Return the media type of the document that a page was made of, or "" for any other page."""
    found = _OPENING.match(html)
    return (found[1] or PDF) if found else ""


def is_converted(html: str) -> bool:
    """Return whether a page was made of a document, such as a PDF. All of it is then content."""
    return bool(converted_type(html))


def verbatim_text(html: str) -> str | None:
    """Return the text of a PDF or of a plain text file, line for line. None for any other page."""
    if converted_type(html) not in (PDF, PLAIN_TEXT):
        return None
    return unescape(_TAG.sub("", html.partition("<main>")[2])).strip("\n")
