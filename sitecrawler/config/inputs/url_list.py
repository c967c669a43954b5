"""A list of start URLs. It is checked whole before the crawl, and never held in memory.

In a redirect map, each is an old URL, with the new one at which its redirects should end.
"""

import csv
import json
import re
import tempfile
import weakref
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO, NamedTuple

import xxhash

from sitecrawler.config.inputs.files import text_file
from sitecrawler.config.inputs.layout import (
    AmbiguousError,
    Kind,
    Layout,
    bare,
    is_comment,
    kind_of,
    layout_of,
    rows_of,
)
from sitecrawler.config.inputs.loopback import url_as_meant
from sitecrawler.config.secrets import secrets_in, without_tokens
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted, without_passwords
from sitecrawler.utils.urls import parse_url, resolve

LONGEST_LINE = 100_000
_LINES_FOR_THE_LAYOUT = 1000
_MOST_NAMED = 20
# A list with more tokens signs each page's URL. Hiding them all in every response would be slow.
_MOST_TOKENS = 20
_SECOND_URL = re.compile(
    r"\s[,;|]?(?:https?:)?/|\s(?:[-=]>|→)|^[^?#]*[,;|]https?://|[\ufffd\x00-\x1f]"
)
_OTHER_FORMATS = {
    "XML or HTML": re.compile(r"\s*<(?!https?:)"),
    "JSON": re.compile(r'\s*(?:\{|\[\s*(?:["{]|$))'),
}


class Line(NamedTuple):
    """A line of a URL list: its URL or, if it is bad, the text that it has instead."""

    number: int
    text: str
    is_bad: bool = False
    expected: str = ""  # in a redirect map: the new URL, or the text that it has instead


class UrlList:
    """The URLs of a list file, checked and kept in a temporary file.

    `site` is the URL against which bare paths are resolved, if the user gave one. A map's new paths
    belong to `new_site`, or else to `site`, or else to the old URL of their row.
    """

    def __init__(
        self,
        name: str,
        site: str | None,
        keeps_routes: bool = False,
        has_proxy: bool = False,
        new_site: str | None = None,
    ) -> None:
        self.name = "standard input" if name == "-" else name
        self.first = ""
        self.urls = 0
        self.origins: dict[str, None] = {}
        self._with_tokens: dict[tuple[str, str], str] = {}  # a URL for each origin and token
        self._site, self._new_site = site, new_site or site
        self._keeps_routes = keeps_routes
        self._has_proxy = has_proxy
        self._is_map = False
        self._bad = self._warnings = 0
        self._first_bad: list[Line] = []
        self._digest, self._map_digest = xxhash.xxh3_64(), xxhash.xxh3_64()
        self._kept = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        weakref.finalize(self, self._kept.close)
        self._what = f"The URL list {'on standard input' if name == '-' else name}"
        with text_file(name, self._what) as file:
            try:
                self._read(file, name.lower().endswith(".csv"))
            except AmbiguousError as error:
                raise RefusedError(f"{self._what} is ambiguous: {error}.") from None
        if not self.urls:
            hint = "".join(f" Line {n} is {text!r}." for n, text, *_ in self._first_bad[:1])
            raise RefusedError(f"{self._what} holds no http or https URL.{hint}")
        for number, text, *_ in self._first_bad:
            logger.warning("Line %d of %s is no URL: %s", number, self.name, text)
        if len(self._with_tokens) > _MOST_TOKENS:
            logger.warning(
                "%s has over %d different tokens in its URLs, so rows and logs will show them.",
                self._what,
                _MOST_TOKENS,
            )

    def __iter__(self) -> Iterator[Line]:
        self._kept.seek(0)
        for kept in self._kept:
            number, text, expected = kept[:-1].split("\t")
            is_bad = text[0] == '"'
            yield Line(int(number), json.loads(text) if is_bad else text, is_bad, expected)

    @property
    def urls_with_tokens(self) -> list[str]:
        """One URL for each token that is to be hidden."""
        return [] if len(self._with_tokens) > _MOST_TOKENS else list(self._with_tokens.values())

    @property
    def identity(self) -> str:
        return f"a list of {counted(self.urls, 'URL')} ({self._digest.hexdigest()[:8]})"

    @property
    def map_mark(self) -> str:
        """A digest of a redirect map's rows, or "" for a plain list.

        It is no part of the identity, so a resume may correct the new URLs.
        """
        return self._map_digest.hexdigest() if self._is_map else ""

    @property
    def warning(self) -> str:
        if not self._bad:
            return ""
        numbers = ", ".join(str(line.number) for line in self._first_bad)
        more = ", and more, which the skipped table lists" * (self._bad > _MOST_NAMED)
        return f"{counted(self._bad, 'line')} of {self.name} held no URL: line {numbers}{more}."

    def _read(self, file: IO[str], is_csv: bool) -> None:
        filled = (each for each in enumerate(self._lines(file), 1) if each[1].strip())
        head = list(islice(filled, _LINES_FOR_THE_LAYOUT))
        for name, opening in _OTHER_FORMATS.items():
            if head and opening.match(head[0][1]):
                raise RefusedError(
                    f"{self._what} is {name}. Give a text or CSV file or, for a sitemap, its URL."
                )
        layout = layout_of(head, is_csv)
        if layout.new_column is not None:
            self._is_map = True
            logger.info(
                "Taking %s for a redirect map, with old URLs in column %d and new ones in %d",
                *(self.name, layout.column + 1, layout.new_column + 1),
            )
        elif layout.delimiter:
            logger.info("Taking the URLs of %s from column %d", self.name, layout.column + 1)
        for number, cell, new_cell in self._cells(file, layout):
            if number >= layout.first_line:
                self._add(number, cell, new_cell)
            elif re.fullmatch(r"[^\s,;]*(?:/|www\.)[^\s,;]*", cell):
                self._add(number, cell)  # a mistyped first URL rather than a title
            else:
                logger.info("Taking line %d of %s for a title or a header", number, self.name)

    def _lines(self, file: IO[str]) -> Iterator[str]:
        file.seek(0)
        for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), 1):
            if len(line) >= LONGEST_LINE:
                raise RefusedError(
                    f"{self._what} has over {LONGEST_LINE:,} characters in line {number}. "
                    "Put one URL on each line."
                )
            yield line.removeprefix("\ufeff")

    def _cells(self, file: IO[str], layout: Layout) -> Iterator[tuple[int, str, str]]:
        """Yield each non-blank row's line number, and the cells of its URL and any new URL."""
        if not layout.delimiter:
            for number, line in enumerate(self._lines(file), 1):
                if (cell := bare(line).rstrip(",;")) and not is_comment(line):
                    if "," in cell and not layout.header and kind_of(cell):
                        self._warn_of(number, "has a comma", cell)
                    yield number, cell, ""
            return
        lines = self._lines(file)
        for number, line in enumerate(islice(lines, layout.first_line - 1), 1):
            if line.strip(f' \r\n"{layout.delimiter}') and not is_comment(line):
                yield number, bare(line), ""
        rows = rows_of(lines, layout.delimiter)
        number = layout.first_line
        try:
            for cells in rows:
                following = layout.first_line + rows.line_num
                if following > number + 1:
                    _refuse_swallowed_rows(number, cells, layout)
                if cell := self._cell_in(number, cells, layout):
                    # A row with no old URL is a new page, to which nothing has to lead.
                    new_cell = _cell_at(cells, layout.column) and _cell_at(cells, layout.new_column)
                    yield number, cell, new_cell
                number = following
        except csv.Error:
            raise AmbiguousError(_open_quote(number)) from None

    def _cell_in(self, number: int, cells: list[str], layout: Layout) -> str:
        cell = _cell_at(cells, layout.column)
        if not kind_of(cell):
            whole = layout.delimiter.join(cells).strip(" \xa0\n" + layout.delimiter)
            # "(in ...)" keeps a URL in another column from being read as this row's URL.
            return "" if is_comment(whole) else cell or (whole and f"(in {whole})")
        width = len(layout.header)
        if layout.column < width < len(cells) and width > 1 and any(cells[width:]):
            self._warn_of(number, "has more cells than the header", cell)
        return cell

    def _warn_of(self, number: int, doubt: str, url: str) -> None:
        self._warnings += 1
        if self._warnings <= _MOST_NAMED:
            shown = without_tokens(url)
            logger.warning(
                "Line %d of %s %s. Its URL is taken to be %s", number, self.name, doubt, shown
            )

    def _add(self, number: int, cell: str, new_cell: str = "") -> None:
        url = self._url_in(cell, self._site)
        if url is None and kind_of(cell) is Kind.PATH and not (self._site or self.urls):
            raise RefusedError(
                f"{self._what} has paths with no host, such as {cell[:80]} in line {number}. "
                "Give the site's URL as the start URL too."
            )
        expected = new_cell and self._expected_in(number, new_cell, self._new_site or url)
        if url is None:
            line = Line(number, _as_shown(cell), True)
            self._bad += 1
            self._first_bad += [line] * (self._bad <= _MOST_NAMED)
            self._keep(number, json.dumps(line.text), expected)
            return
        if " " in cell:
            self._warn_of(number, "has a space", url)
        self.first, self.urls = self.first or url, self.urls + 1
        origin = parse_url(url).origin
        self.origins[origin] = None
        if "=" in url and len(self._with_tokens) <= _MOST_TOKENS:
            self._with_tokens |= {(origin, value): url for _, value in secrets_in(url)}
        self._digest.update(f"{url}\n".encode())
        self._keep(number, url, expected)

    def _keep(self, number: int, text: str, expected: str) -> None:
        kept = f"{number}\t{text}\t{expected}\n"
        self._kept.write(kept)
        if self._is_map:
            self._map_digest.update(kept.encode())

    def _url_in(self, cell: str, base: str | None) -> str | None:
        kind = kind_of(cell)
        if kind is None or _SECOND_URL.search(cell):
            return None
        if kind in (Kind.NO_SCHEME, Kind.HOST):
            return url_as_meant(cell, False, self._keeps_routes, self._has_proxy)
        base = base if kind is Kind.PATH else "about:blank"
        return resolve(base, cell, keeps_route=self._keeps_routes) if base else None

    def _expected_in(self, number: int, cell: str, base: str | None) -> str:
        if url := self._url_in(cell, base):
            return url
        text = " ".join(_as_shown(cell).split())
        self._warnings += 1
        if self._warnings <= _MOST_NAMED:
            logger.warning(
                "Line %d of %s cannot be checked, since %r is no URL. Give a whole URL or a path "
                "that begins with /, or leave the cell empty.",
                *(number, self.name, text),
            )
        return text


def _cell_at(cells: list[str], column: int | None) -> str:
    return bare(cells[column]) if column is not None and column < len(cells) else ""


def _as_shown(cell: str) -> str:
    return without_tokens(without_passwords(cell))[:200]


def _refuse_swallowed_rows(number: int, cells: list[str], layout: Layout) -> None:
    """Refuse a cell of several lines that look like rows, which shows an unclosed quote."""
    for line in (line for cell in cells for line in cell.split("\n")[1:]):
        inner = line.split(layout.delimiter)
        if len(inner) > max(1, layout.column) and kind_of(bare(inner[layout.column])):
            raise AmbiguousError(_open_quote(number))


def _open_quote(number: int) -> str:
    return f'a " in line {number} is left open, and takes in the rows below it. Close or remove it'
