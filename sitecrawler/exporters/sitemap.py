"""Sitemaps by sitemaps.org. Each item has a `url`, and may have a `lastmod`."""

import itertools
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import quote
from xml.sax.saxutils import escape

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter

from sitecrawler.model.errors import CrawlError
from sitecrawler.utils.text import counted

# The protocol's limits. Its 50 MB are 52,428,800 bytes, and some checkers count in thousands.
_MOST_URLS = 50_000
_MOST_BYTES = 50_000_000
_TOO_LONG = 2048

_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'
_OPENING = b'<%s xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
# By this a later run knows the parts that it may delete.
_OF_A_PART = _DECLARATION + b"<!-- A part of a sitemap by sitecrawler. -->\n"
_ROOM = _MOST_BYTES - len(_OF_A_PART + _OPENING) - 100
_ORIGIN = re.compile(r"[^/]*//[^/?]*")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


class SitemapExporter(BaseItemExporter):
    """Where one file cannot hold all URLs, it becomes the index of parts that lie beside it."""

    def __init__(self, file: IO[bytes], temporary: str | None = None, **kwargs: Any) -> None:
        super().__init__(dont_fail=True, **kwargs)
        self.path: Path | None = None  # the file's, if it is a local one
        self.warnings: list[str] = []
        self.left_out = 0
        self._file = file
        self._temporary = temporary
        self._parts = [0]  # the number of URLs in each
        self._bytes = 0  # of the last
        self._origins: Counter[str] = Counter()

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **kwargs: Any) -> Self:
        return cls(file, crawler.settings["FEED_TEMPDIR"], **kwargs)

    def start_exporting(self) -> None:
        self._lines = tempfile.TemporaryFile(dir=self._temporary)  # noqa: SIM115

    def export_item(self, item: Any) -> None:
        row = ItemAdapter(item)
        origin, rest = _split(row["url"])
        if len(origin + rest) >= _TOO_LONG:
            self.left_out += 1
            return
        line = _element("url", origin + rest, row.get("lastmod"))
        if self._parts[-1] == _MOST_URLS or self._bytes + len(line) > _ROOM:
            if self.path is None:
                raise CrawlError(
                    f"A sitemap of over {_MOST_URLS:,} URLs or 50 MB takes several files, which "
                    "can only be local ones. Write it with: export CRAWL pages -O map.xml:sitemap"
                )
            self._parts.append(0)
            self._bytes = 0
        self._lines.write(line)
        self._parts[-1] += 1
        self._bytes += len(line)
        self._origins[origin] += 1

    def finish_exporting(self) -> None:
        with self._lines as lines:
            lines.seek(0)
            if len(self._parts) == 1:
                _write(self._file, _DECLARATION, b"urlset", lines)
            else:
                _write(self._file, _DECLARATION, b"sitemapindex", self._write_parts(lines))
        if self.path:
            self._delete_parts_after(len(self._parts) if len(self._parts) > 1 else 0)
        if self.left_out:
            self.warnings.append(
                f"The sitemap leaves out {counted(self.left_out, 'URL')} of {_TOO_LONG:,} "
                "characters or more."
            )
        if not self._origins:
            self.warnings.append("The sitemap has no URL, and search engines refuse an empty one.")
        if len(self._origins) > 1:
            self.warnings.append(
                f"The sitemap has URLs of {len(self._origins):,} sites, such as "
                f"{' and '.join(origin for origin, _ in self._origins.most_common(2))}. Search "
                "engines take those of the site that serves it, or whose robots.txt names it."
            )

    def _write_parts(self, lines: Iterator[bytes]) -> Iterator[bytes]:
        """Yields the index's line for each."""
        [(origin, _)] = self._origins.most_common(1)
        for number, count in enumerate(self._parts, 1):
            with (path := self._part(number)).open("wb") as part:
                _write(part, _OF_A_PART, b"urlset", itertools.islice(lines, count))
            yield _element("sitemap", f"{origin}/{quote(path.name)}")
        self.warnings.append(
            f"{self.path} is the index of {len(self._parts)} sitemaps, {self._part(1).name} "
            f"onwards. It expects them directly under {origin}/"
        )

    def _delete_parts_after(self, last: int) -> None:
        with suppress(OSError):  # which the first that is not there raises
            for path in map(self._part, itertools.count(last + 1)):
                with path.open("rb") as part:
                    if part.read(len(_OF_A_PART)) != _OF_A_PART:
                        return
                path.unlink()

    def _part(self, number: int) -> Path:
        assert self.path
        stem = self.path.name.removesuffix(".gz").removesuffix(".xml")
        return self.path.with_name(f"{stem}-part{number}.xml")


def _split(url: str) -> tuple[str, str]:
    """Its origin, and the rest by RFC 3986, which allows less than browsers do."""
    origin = match[0] if (match := _ORIGIN.match(url)) else ""
    return origin, quote(_STRAY_PERCENT.sub("%25", url[len(origin) :]), "%/?:@!$&'()*+,;=")


def _element(name: str, url: str, lastmod: object = None) -> bytes:
    date = f"<lastmod>{escape(str(lastmod))}</lastmod>" if lastmod else ""
    location = escape(url, {"'": "&apos;"})
    return f"<{name}><loc>{location}</loc>{date}</{name}>\n".encode()


def _write(file: IO[bytes], beginning: bytes, root: bytes, lines: Iterator[bytes]) -> None:
    file.write(beginning + _OPENING % root)
    for line in lines:
        file.write(line)
    file.write(b"</%s>\n" % root)
