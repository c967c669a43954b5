"""Reads sitemaps: XML, indexes, plain text and gzip, however sloppy."""

import re
import zlib
from dataclasses import dataclass, field

from sitecrawler.parsing.media import decode

# Patterns and no XML parser: one stray "&" must not cost the entries after it.
_ROOT = re.compile(r"<([\w-]+:)?(urlset|sitemapindex)[\s>]", re.IGNORECASE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ENTITY = re.compile(r"&(?:#(\d{1,7})|#x([0-9a-fA-F]{1,6})|(amp|lt|gt|quot|apos));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_URL_LINE = re.compile(r"https?://", re.IGNORECASE)


class SitemapTooLargeError(Exception):
    pass


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


def parse_sitemap(body: bytes, url: str, max_size: int) -> Sitemap | None:
    """The locations as written, or None if this is no sitemap."""
    text, _ = decode(_gunzip(body, max_size), "", url)
    if root := _ROOT.search(text):
        locations = _locations(_COMMENT.sub("", text), root[1] or "")
        return Sitemap(locations) if root[2].lower() == "urlset" else Sitemap([], locations)
    if text.lstrip().startswith("<"):
        return None
    lines = [line for line in map(str.strip, text.splitlines()) if _URL_LINE.match(line)]
    return Sitemap(lines) if lines else None


def _gunzip(body: bytes, max_size: int) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    parts: list[bytes] = []
    room = max_size + 1
    while body.startswith(b"\x1f\x8b"):
        member = zlib.decompressobj(wbits=31)
        parts.append(member.decompress(body, room))
        room -= len(parts[-1])
        if room <= 0:
            raise SitemapTooLargeError(f"more than {max_size:,} bytes unpacked")
        body = member.unused_data
    return b"".join(parts)


def _locations(text: str, prefix: str) -> list[str]:
    pattern = rf"<(?:{prefix})?loc(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]*))"
    found = (
        (literal or _ENTITY.sub(_character, escaped)).strip()
        for literal, escaped in re.findall(pattern, text, re.IGNORECASE)
    )
    return [location for location in found if location]


def _character(entity: re.Match[str]) -> str:
    if entity[3]:
        return _NAMED[entity[3]]
    code = int(entity[1]) if entity[1] else int(entity[2], 16)
    return chr(code) if code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"
