"""Reads sitemaps: XML, indexes, RSS and Atom, plain text and gzip, however sloppy."""

import re
from dataclasses import dataclass, field

from sitecrawler.extract.compression import gunzip
from sitecrawler.extract.media import decode

# Patterns and no XML parser: one stray "&" must not cost the entries after it.
_ROOT = re.compile(r"<([\w-]+:)?(urlset|sitemapindex)[\s>]", re.IGNORECASE)
_ROOT_END = re.compile(
    r"</(?:[\w-]+:)?(?:urlset|sitemapindex)|<(?:[\w-]+:)?(?:urlset|sitemapindex)\s[^<>]*/>",
    re.IGNORECASE,
)
_FEED_ROOT = re.compile(r"\s*(?:<\?[^<>]*>\s*)*<(?:rss|feed)[\s>]")
_ATOM_LINK = re.compile(r"""<link(?![^<>]*\srel=["'](?!alternate))[^<>]*\shref=["']([^"'<>]*)""")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ENTITY = re.compile(r"&(?:#(\d{1,7})|#x([0-9a-fA-F]{1,6})|(amp|lt|gt|quot|apos));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_URL_LINE = re.compile(r"https?://", re.IGNORECASE)


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    is_cut_off: bool = False
    is_feed: bool = False  # which lists only the latest pages


def parse_sitemap(body: bytes, url: str, max_size: int) -> Sitemap | None:
    """The locations as written, or None if this is no sitemap."""
    body, is_whole = gunzip(body, max_size)
    sitemap = _parse_text(decode(body, "", url)[0], is_whole)
    if not is_whole:
        sitemap = sitemap or Sitemap()
        sitemap.is_cut_off = True
    return sitemap


def _parse_text(text: str, is_whole: bool) -> Sitemap | None:
    if _FEED_ROOT.match(text):
        atom = [_ENTITY.sub(_character, href) for href in _ATOM_LINK.findall(text)]
        return Sitemap(_locations(text, "link") + atom, is_feed=True)
    if root := _ROOT.search(text):
        is_closed = bool(_ROOT_END.search(text))
        # What follows the last tag may be half a URL.
        text = text if is_closed else text[: text.rindex("<")]
        locations = _locations(_COMMENT.sub("", text), f"(?:{root[1] or ''})?loc")
        pages, sitemaps = (locations, []) if root[2].lower() == "urlset" else ([], locations)
        return Sitemap(pages, sitemaps, is_cut_off=not is_closed)
    if not is_whole:
        text = text.rpartition("\n")[0]
    if text.lstrip().startswith("<"):
        return None
    lines = [line for line in map(str.strip, text.splitlines()) if _URL_LINE.match(line)]
    return Sitemap(lines) if lines else None


def _locations(text: str, tag: str) -> list[str]:
    pattern = rf"<{tag}(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]*))"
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
