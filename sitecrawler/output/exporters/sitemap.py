"""Writes sitemaps as sitemaps.org defines them. Each item has a `url`, and may have a `lastmod`."""

import gzip
import itertools
import os
import re
import tempfile
import zlib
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

from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.replacing import Replacements
from sitecrawler.utils.text import counted

# The protocol's limits. Its 50 MB are 52,428,800 bytes, and some checkers count in thousands.
_MOST_URLS = 50_000
_MOST_BYTES = 50_000_000
_TOO_LONG = 2048

_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'
_OPENING = b'<%s xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
# This header tells a later run which parts it may replace or delete.
_OF_A_PART = _DECLARATION + b"<!-- A part of a sitemap by sitecrawler. -->\n"
_ROOM = _MOST_BYTES - len(_OF_A_PART + _OPENING) - 100
_ORIGIN = re.compile(r"[^/]*//[^/?]*")
_PART_NUMBER = re.compile(r"-part([0-9]+)\.xml(?:\.gz)?$")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


class SitemapExporter(BaseItemExporter):
    """A sitemap exporter. A file that cannot hold all URLs becomes an index of several parts."""

    def __init__(self, file: IO[bytes], temporary: str | None = None, **kwargs: Any) -> None:
        super().__init__(dont_fail=True, **kwargs)
        self.path: Path | None = None  # where the file is, if it is a local one
        self.files: Replacements | None = None  # if the parts are to wait for the caller's commit
        self.warnings: list[str] = []
        self.left_out = 0
        self._file = file
        self._temporary = temporary
        self._parts = [0]  # the number of URLs in each part
        self._bytes = 0  # the size of the last part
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
        files, parts = self.files or Replacements(), []
        with self._lines as lines:
            lines.seek(0)
            if len(self._parts) == 1:
                _write(self._file, _DECLARATION, b"urlset", lines)
            else:
                parts = list(itertools.islice(self._free_names(), len(self._parts)))
                index = self._write_parts(files, parts, lines)
                _write(self._file, _DECLARATION, b"sitemapindex", index)
        files.obsolete += [each for each in self._earlier_parts() if each not in parts]
        if not self.files:
            files.commit()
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

    def _write_parts(
        self, files: Replacements, parts: list[Path], lines: Iterator[bytes]
    ) -> Iterator[bytes]:
        """Write each part, and yield its line for the index."""
        [(origin, _)] = self._origins.most_common(1)
        for path, count in zip(parts, self._parts, strict=True):
            with files.open(path) as file, _gzipped_if_named(path, file, "wb") as part:
                _write(part, _OF_A_PART, b"urlset", itertools.islice(lines, count))
            yield _element("sitemap", f"{origin}/{quote(path.name)}")
        self.warnings.append(
            f"{self.path} is the index of {len(parts)} sitemaps, {parts[0].name} "
            f"onwards. It expects them directly under {origin}/"
        )

    def _free_names(self) -> Iterator[Path]:
        """Yield names for the parts, skipping any file that we did not write."""
        paths = map(self._part, itertools.count(1))
        return (path for path in paths if not os.path.lexists(path) or _is_a_part(path))

    def _earlier_parts(self) -> list[Path]:
        with suppress(OSError):
            names = os.listdir(self.path.parent) if self.path else []
            numbers = {found[1] for name in names if (found := _PART_NUMBER.search(name))}
            return list(filter(_is_a_part, map(self._part, numbers)))
        return []

    def _part(self, number: int | str) -> Path:
        assert self.path
        stem = self.path.name.removesuffix(".gz").removesuffix(".xml")
        return self.path.with_name(f"{stem}-part{number}.xml{'.gz' * (self.path.suffix == '.gz')}")


def _is_a_part(path: Path) -> bool:
    if path.is_file():
        with (
            suppress(OSError, EOFError, zlib.error),
            path.open("rb") as file,
            _gzipped_if_named(path, file, "rb") as part,
        ):
            return bool(part.read(len(_OF_A_PART)) == _OF_A_PART)
    return False


def _gzipped_if_named(path: Path, file: IO[bytes], mode: str) -> Any:
    return gzip.GzipFile("", mode, fileobj=file) if path.suffix == ".gz" else file


def _split(url: str) -> tuple[str, str]:
    """Return a URL's origin, and the rest escaped by RFC 3986, which is stricter than browsers."""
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
