"""HTTP headers as text."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from sitecrawler.page.directives import LINK, ROBOTS_TAG, worth_keeping

if TYPE_CHECKING:
    from scrapy.http import Headers

_VALIDATORS = ("ETag", "Last-Modified")
_OF_THE_BODY = ("Content-Type", "Content-Language", "Refresh")
_PRIVATE = 0x10FF00
_STRAY = re.compile("[\udc80-\udcff]")
_STAND_IN = re.compile(rb"\xf4\x8f[\xbe\xbf][\x80-\xbf]")


def header(headers: "Headers", name: str) -> str:
    """Return a header's last value, or "" if it is missing."""
    lines = header_lines(headers, name)
    return lines[-1].decode("latin-1").strip() if lines else ""


def header_lines(headers: "Headers", name: str) -> Sequence[bytes]:
    """Return a header's values. `getlist` takes five times as long, twenty times a page."""
    lines: Sequence[bytes] = dict.get(headers, _key_of(name), ())
    return lines


@cache
def _key_of(name: str) -> bytes:
    return name.title().encode()


def declared_in(headers: "Headers") -> dict[str, list[str]]:
    """Return the X-Robots-Tag and Link headers that speak to search engines."""
    found = header_lines(headers, ROBOTS_TAG), header_lines(headers, LINK)
    if not any(found):
        return {}
    return worth_keeping(*([line.decode(errors="replace") for line in each] for each in found))


def validators_in(headers: "Headers", is_plain: bool) -> dict[str, str]:
    """Return the ETag and Last-Modified, with the headers that a 304 need not repeat.

    `is_plain` says that the body is HTML in UTF-8, whose Content-Type need not be kept.
    """
    found = {
        name: value for name in _VALIDATORS if (value := header(headers, name)) and value.isascii()
    }
    others = _OF_THE_BODY[is_plain:] if found else ()
    return found | {name: value for name in others if (value := header(headers, name))}


def as_text(raw: bytes) -> str:
    """Decode a header for Scrapy's cookie jar and aiohttp, which take only UTF-8.

    Each other byte becomes a private-use character, which `with_bytes_restored` turns back.
    """
    return _STRAY.sub(
        lambda byte: chr(ord(byte[0]) - 0xDC00 + _PRIVATE), raw.decode("utf-8", "surrogateescape")
    )


def with_bytes_restored(head: bytes) -> bytes:
    return _STAND_IN.sub(lambda text: bytes([ord(text[0].decode()) - _PRIVATE]), head)


def has_stand_ins(text: str) -> bool:
    return not text.isascii() and bool(_STAND_IN.search(text.encode("utf-8", "replace")))
