"""Reads sitemaps: XML, indexes, RSS and Atom, plain text and gzip, however sloppy."""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from lxml import etree

from sitecrawler.page.media import decode
from sitecrawler.utils.compression import GZIP, unpack

_ROOTS = ("urlset", "sitemapindex", "rss", "feed", "rdf")
# This matches what must be escaped for the parser to read it as text: CDATA, the "&copy" in
# "?a=1&copy=2", and any "<" that opens an incomplete tag or one of HTML's raw text elements.
_LITERAL = re.compile(
    r"""<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)|(&(?!\#|(?:amp|lt|gt|quot|apos);)
    |<(?=title|textarea|script|style|xmp|plaintext|iframe|noembed|noframes
        |(?!(?:[^<>"']|"[^<"]*"|'[^<']*')*+>)))""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?(?>\s|<\?.*?>|<!--.*?-->)*+<(?:%s)[\s>]" % "|".join(_ROOTS).encode(),
    re.DOTALL,
)
_URL_LINE = re.compile(r"https?://", re.IGNORECASE)


@dataclass
class Sitemap:
    """The URLs that a sitemap or a feed lists, as they are written."""

    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    is_cut_off: bool = False
    is_feed: bool = False  # a feed lists only the latest pages
    first_entry: int | None = None  # its index in `pages`, after the feed's own links


def parse_sitemap(body: bytes, url: str, max_size: int) -> Sitemap | None:
    """Return what a body lists, or None if it is not a sitemap."""
    body, is_whole = unpack(body, "gzip" if body.startswith(GZIP) else "", max_size)
    text = decode(body, "", url)[0]
    sitemap = _parse_markup(text) or _parse_lines(text if is_whole else text.rpartition("\n")[0])
    if not is_whole:
        sitemap = sitemap or Sitemap()
        sitemap.is_cut_off = True
    return sitemap


def opens_as_sitemap(body: bytes) -> bool:
    """Return True if a body starts like a sitemap, even if it is served as HTML."""
    return bool(_OPENING.match(body[:4096]))


def _parse_markup(text: str) -> Sitemap | None:
    """Parse XML with lxml's HTML parser.

    The XML parser, even with `recover`, silently gives nothing after a stray end tag or a control
    character, or if a warning stands before the root.
    """
    reader = _Reader()
    if "<" in text:
        # The parser is never closed, as that would end the elements that a truncation left open.
        parser = etree.HTMLParser(target=reader, huge_tree=True)
        text = text.replace("\0", "")  # the parser would stall at a NUL
        parser.feed(_LITERAL.sub(lambda match: html.escape(match[1] or match[2] or ""), text))
    if reader.sitemap and not reader.sitemap.is_feed:
        # Search the text, as the parser also ends the root at an outer end tag, such as that of an
        # error page that follows a truncation.
        root = re.escape(reader.root)
        reader.sitemap.is_cut_off = not re.search(rf"</{root}|<{root}[^<>]*/>", text, re.IGNORECASE)
    return reader.sitemap


def _parse_lines(text: str) -> Sitemap | None:
    lines = [line for line in map(str.strip, text.splitlines()) if _URL_LINE.match(line)]
    return Sitemap(lines) if lines and not text.lstrip().startswith("<") else None


class _Reader:
    """An lxml parser target that collects URLs without building a tree."""

    def __init__(self) -> None:
        self.sitemap: Sitemap | None = None
        self.root = ""
        self._is_first = True
        self._wanted: tuple[str, ...] = ()
        self._found: list[str] = []
        self._text: list[str] | None = None
        self._is_in_guid = False
        self._guid = ""
        self._found_before_entry = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._end_text()
        if tag in self._wanted:
            self._text = []
            if attributes.get("rel", "alternate") == "alternate":
                self.data(attributes.get("href", ""))
        elif self.sitemap and self.sitemap.is_feed:
            if tag in ("item", "entry"):
                self._guid, self._found_before_entry = "", len(self._found)
                if self.sitemap.first_entry is None:
                    self.sitemap.first_entry = len(self._found)
            elif tag == "guid" and attributes.get("ispermalink", "").lower() != "false":
                self._text, self._is_in_guid = [], True
        elif self.sitemap and "hreflang" in attributes and tag.endswith("link"):
            self.sitemap.pages += filter(None, [attributes.get("href", "").strip()])
        elif self.sitemap is None and (name := tag.rpartition(":")[2]) in _ROOTS:
            is_feed = name in ("rss", "feed", "rdf")
            if is_feed and not self._is_first:  # a page may have such an element
                return
            self.sitemap = Sitemap(is_feed=is_feed)
            # A <loc> with another prefix belongs to an image or a video.
            self._wanted = ("link",) if is_feed else ("loc", tag.removesuffix(name) + "loc")
            self.root = tag
            self._found = self.sitemap.sitemaps if name == "sitemapindex" else self.sitemap.pages
        self._is_first &= tag in ("html", "body")  # the parser adds these itself

    def data(self, text: str) -> None:
        if self._text is not None:
            self._text.append(text)

    def end(self, tag: str) -> None:
        if tag != "link":  # <link> is void in HTML, so its text comes after its end
            self._end_text()
        has_no_link = len(self._found) == self._found_before_entry
        if tag == "item" and has_no_link and _URL_LINE.match(self._guid):
            self._found.append(self._guid)  # RSS lets a permalink stand for the link

    def close(self) -> None:
        pass

    def _end_text(self) -> None:
        location = "".join(self._text or ()).strip()
        if self._is_in_guid:
            self._guid = location
        elif location:
            self._found.append(location)
        self._text, self._is_in_guid = None, False
