"""Writes an llms.txt as llmstxt.org defines it. Each item has a `url`, `title` and `description`.

The pages wait in a temporary database, which sorts and groups them on disk.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple, Self
from urllib.parse import quote, unquote

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter

from sitecrawler.utils.text import counted
from sitecrawler.utils.urls import parse_url

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE pages (site, path, url, title, description, section);
CREATE INDEX in_order ON pages (site, section, path, url);
"""
_UNSORTED = "Pages"  # the section of those that share their folder with no other
_SEPARATOR = r" (?:[|–—·•»/-]|::) "
_AFFIXES = (
    re.compile(rf"(?P<rest>.+){_SEPARATOR}(?P<affix>.+)"),
    re.compile(rf"(?P<affix>.+?)(?:{_SEPARATOR}|: )(?P<rest>.+)"),
)
_MOST_AFFIXES = 3
_MOST_SITES_NAMED = 5
_LONGEST_TEXT = 500
_MARKUP = re.compile(r"[\\`*<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|#$")
_OPENS_A_BLOCK = re.compile(r"^(\d+(?=[.)])|(?=[#>+-]))")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class _Site(NamedTuple):
    """One site's heading and summary."""

    host: str
    name: str
    summary: str
    home: str  # the path of the page that has the summary


class LlmsExporter(BaseItemExporter):
    """An exporter of an index in Markdown, with a list of links for each section of a site."""

    def __init__(self, file: IO[bytes], temporary: str | None = None, **kwargs: Any) -> None:
        super().__init__(dont_fail=True, **kwargs)
        self._file = file
        self._temporary = temporary

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **kwargs: Any) -> Self:
        return cls(file, crawler.settings["FEED_TEMPDIR"], **kwargs)

    def start_exporting(self) -> None:
        self._folder = TemporaryDirectory(dir=self._temporary)
        self._pages = sqlite3.connect(os.path.join(self._folder.name, "pages"))
        self._pages.executescript(_SCHEMA)

    def export_item(self, item: Any) -> None:
        row = ItemAdapter(item)
        url, texts = parse_url(row["url"]), (row.get("title"), row.get("description"))
        values = url.host, url.target, url.text, *(_one_line(text or "") for text in texts)
        self._pages.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, '')", values)

    def finish_exporting(self) -> None:
        with self._folder, closing(self._pages):
            hosts = self._pages.execute("SELECT DISTINCT site FROM pages ORDER BY 1").fetchall()
            for line in self._lines([self._arrange(host) for (host,) in hosts]):
                self._file.write(line.encode() + b"\n")

    def _lines(self, sites: list[_Site]) -> Iterator[str]:
        names = [site.name for site in sites]
        if len(set(names)) < len(names):
            names = [site.host for site in sites]
        is_few = 0 < len(sites) <= _MOST_SITES_NAMED
        yield "# " + _escaped(", ".join(names) if is_few else counted(len(sites), "site"))
        if len(sites) == 1 and sites[0].summary:
            yield "\n> " + _OPENS_A_BLOCK.sub(r"\1\\", _escaped(sites[0].summary))
        for site, name in zip(sites, names, strict=True):
            yield from self._sections(site, f"{name}: " if len(sites) > 1 else "")

    def _sections(self, site: _Site, label: str) -> Iterator[str]:
        pages = self._pages.execute(
            "SELECT section, path, url, title, description FROM pages WHERE site = ? "
            "ORDER BY section, path, url",
            [site.host],
        )
        for section, rows in groupby(pages, lambda row: row[0]):
            yield f"\n## {_escaped(label + _heading(section))}\n"
            for _, path, url, title, description in rows:
                # Many sites give every page the description of the whole site.
                is_own = path == site.home or description != site.summary
                yield _link(url, title or _one_line(unquote(path)), description * is_own)

    def _arrange(self, host: str) -> _Site:
        """Tidy a site's titles and give its pages their sections."""
        home, title, summary = self._pages.execute(
            "SELECT path, title, description FROM pages WHERE site = ? "
            "ORDER BY length(rtrim(replace(path, 'index.html', ''), '/')), url",
            [host],
        ).fetchone()
        affixes = [affix for pattern in _AFFIXES for affix in self._remove_affixes(host, pattern)]
        self._set_sections(host)
        return _Site(host, affixes[0] if affixes else title or host, summary, home)

    def _remove_affixes(self, host: str, pattern: re.Pattern[str]) -> Iterator[str]:
        """Remove and yield the parts that most titles end or begin with, from the outside in."""

        def part_of(title: str, name: str) -> str | None:
            return found[name] if (found := pattern.fullmatch(title)) else None

        self._pages.create_function("part", 2, part_of)
        for _ in range(_MOST_AFFIXES):
            affix, count, total = self._pages.execute(
                "SELECT part(title, 'affix'), count(*), sum(count(*)) OVER () FROM pages "
                "WHERE site = ? GROUP BY 1 ORDER BY part(title, 'affix') IS NULL, 2 DESC, 1",
                [host],
            ).fetchone()
            if affix is None or count < 2 or 2 * count < total:
                return
            self._pages.execute(
                "UPDATE pages SET title = part(title, 'rest') "
                "WHERE site = ? AND part(title, 'affix') = ?",
                [host, affix],
            )
            yield affix

    def _set_sections(self, host: str) -> None:
        """Group the pages by their first name below the folder that they all share."""
        query = "SELECT min(path), max(path) FROM pages WHERE site = ?"
        first_and_last = self._pages.execute(query, [host]).fetchone()
        shared = os.path.commonprefix(first_and_last)  # noqa: RUF071
        start = shared.partition("?")[0].rfind("/") + 1

        def section_of(path: str) -> str:
            name = re.split("[/?]", path[start:].lstrip("#!/"))[0]
            return re.sub(r"\.(?:html?|php|aspx?)$", "", name)

        self._pages.create_function("section_of", 1, section_of)
        self._pages.execute("UPDATE pages SET section = section_of(path) WHERE site = ?", [host])
        self._pages.execute(
            "UPDATE pages SET section = '' WHERE site = :site AND (section = 'index' OR section IN "
            "(SELECT section FROM pages WHERE site = :site GROUP BY 1 HAVING count(*) = 1))",
            {"site": host},
        )


def _heading(section: str) -> str:
    words = _one_line(re.sub("[-_]", " ", unquote(section))) or _UNSORTED
    # A reader may skip the section of this name.
    return "Optional pages" if words.lower() == "optional" else words[0].upper() + words[1:]


def _link(url: str, title: str, description: str) -> str:
    target = re.sub(r"[\s()<>\\]", lambda found: quote(found[0]), url)
    target = re.sub(r"&(?=#?\w+;)", "&amp;", target)
    return f"- [{_escaped(title)}]({target})" + f": {_escaped(description)}" * bool(description)


def _one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())[:_LONGEST_TEXT]


def _escaped(text: str) -> str:
    """Escape Markdown. Brackets become entities, since simple readers end a title at any "]"."""
    return _MARKUP.sub(r"\\\g<0>", text).replace("[", "&#91;").replace("]", "&#93;")
