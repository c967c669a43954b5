"""Detects the layout of a URL list: one URL on each line, or a table with a column of URLs.

The first lines are split by each possible delimiter, and the splits are scored by how even their
rows are and how well they fit a header. The best split that is plainly a table wins. Its header, or
else its cells, then show the column, or the two columns of a redirect map. A list that can be read
in two ways is refused.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from sitecrawler.config.inputs.map_columns import (
    columns_by_header,
    leads_rightwards,
    names_a_map,
    without_loose_words,
)

if TYPE_CHECKING:
    from tldextract import TLDExtract

_Rows = Sequence[tuple[int, Sequence[str]]]  # each with its line's number

_ARROW = "→"  # as a delimiter, it stands for all arrows
_ARROWS = re.compile(r"(?:[\t,;|] ?)?(?:[-=]{1,3}>|[→⇒⟶➔➜➡]\ufe0f?)(?: ?[\t,;|])?")
_DELIMITERS = _ARROW + "\t;,| "
_NEARLY_ALL = 0.9
_BLANK = " \t\r\n\xa0\u200b\u202f\u3000\ufeff"
_MARKUP = re.compile(
    r"""(?:[-*•] |\d+[.)] )?\s*(?:"(.*)",?|'(.*)',?|<(.*)>|“(.*)”|\[.*\]\((.*)\)"""
    r"""|=HYPERLINK\("([^"]*)".*|'?(.*?)(?:\s+\#\s.*)?)""",
    re.DOTALL,
)
_WHOLE = re.compile(r"https?://", re.IGNORECASE)
_HOST = re.compile(
    r"(?://)?(?:(localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\])|[\w-]+(?:\.[\w-]+)*\.([^\W\d][\w-]+))"
    r"(:\d+)?(?:$|(/)|[?#])",
    re.IGNORECASE,
)
_NAMES_THE_COLUMN = re.compile(
    r"(?:(?:top|full|landing|page|start) )*(?:urls?|address|adresse|loc|links?|pages?)"
    r"(?: (?:path|location)\b.*| \+ query string)?|path",
    re.IGNORECASE,
)
_MENTIONS_URLS = re.compile(r"(?<![a-z])(?:urls?|ad+ress?e?s?|links?)(?![a-z])", re.IGNORECASE)
_NAMES_ANOTHER_URL = re.compile(
    r"ne[wu]|target|ziel|redirect|final|dest|canon|refer|\bto\b", re.IGNORECASE
)
_PAGE_FILE = re.compile(
    r"[\w%-][^\s:?]*?(?<!/)\.(?:s?html?|php|aspx?|jsp)(?:[/?#]\S*)?", re.IGNORECASE
)
_NUMBER = re.compile(r"[\d.,%-]+")


class AmbiguousError(ValueError):
    """An error for a list that can be read in two ways. Its text says how to fix the list."""


class Kind(Enum):
    """The form in which a cell gives a URL."""

    WHOLE = auto()
    NO_SCHEME = auto()
    HOST = auto()  # a host with no path
    PATH = auto()


class Layout(NamedTuple):
    """The place of the URLs in a list."""

    delimiter: str = ""  # empty if each line is one URL
    column: int = 0
    first_line: int = 1  # the lines above it are a title or a header
    header: Sequence[str] = ()
    new_column: int | None = None  # in a redirect map: that of the new URLs


def bare(cell: str) -> str:
    """Return the cell without the spaces, quotes, bullet or link markup around its URL."""
    cell = cell.strip(_BLANK)
    if cell.startswith("http") and " " not in cell:
        return cell
    match = _MARKUP.fullmatch(cell)
    return match[match.lastindex or 0].strip(_BLANK) if match else cell


def kind_of(cell: str) -> Kind | None:
    """Return the form of the cell's URL, or None if the cell does not look like a URL."""
    if _WHOLE.match(cell):
        return Kind.WHOLE
    if (host := _HOST.match(cell)) and not _PAGE_FILE.fullmatch(host[0].strip("/?#")):
        is_address, ending, port, slash = host.groups()
        if is_address or port or slash or _is_public_suffix(ending.lower()):
            return Kind.NO_SCHEME if slash else Kind.HOST
    is_path = cell.startswith("/") or _PAGE_FILE.fullmatch(cell)
    return Kind.PATH if is_path and not cell.startswith("//") else None


def is_comment(line: str) -> bool:
    return line.lstrip(_BLANK + '"').startswith("#")


def layout_of(lines: Sequence[tuple[int, str]], is_csv: bool) -> Layout:
    """Detect a list's layout from its first lines, each of which comes with its number."""
    declared = re.fullmatch(r'"?sep=(.)"?', lines[0][1].strip("\r\n")) if lines else None
    tables = [(each, _rows(lines, each)) for each in (declared[1] if declared else _DELIMITERS)]
    # Try the best first: if two delimiters split the lines, the wrong one leaves cells on the URL.
    for delimiter, rows in sorted(tables, key=lambda table: -_score(*table)):
        if declared or _is_table(rows, delimiter, is_csv):
            return _layout(rows, delimiter)
    return _layout([(number, [bare(line)]) for number, line in lines if not is_comment(line)], "")


def rows_of(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.strip(_BLANK) for line in lines)
    elif delimiter == _ARROW:
        lines = (_ARROWS.sub(_ARROW, line) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _rows(lines: Sequence[tuple[int, str]], delimiter: str) -> _Rows:
    reader, rows, place = rows_of((line for _, line in lines), delimiter), [], 0
    with suppress(csv.Error):  # it is reported when the whole file is read
        for cells in reader:
            number, line = lines[place]
            if not is_comment(line) or (len(cells) > 1 and _header_names(cells)):
                rows.append((number, list(map(bare, cells))))
            place = reader.line_num
    return rows


def _header_names(cells: Sequence[str]) -> list[int]:
    """Return the indexes of the cells that name a column of URLs. In a map's header, any may."""
    if names_a_map(cells):
        return list(range(len(cells)))
    return _plain_names(cells)


def _plain_names(cells: Sequence[str]) -> list[int]:
    names = (re.sub(r"[\s_]+", " ", cell.strip("# ")) for cell in cells)
    return [place for place, name in enumerate(names) if _NAMES_THE_COLUMN.fullmatch(name)]


def _is_header(cells: Sequence[str]) -> bool:
    """Return whether the row is a header. A title is longer, or has no word such as URL."""
    return bool(_header_names(cells)) or any(
        _MENTIONS_URLS.search(cell) and cell.count(" ") < 2 for cell in cells
    )


def _with_urls(rows: _Rows) -> _Rows:
    return [(number, cells) for number, cells in rows if any(map(kind_of, cells))]


def _header(rows: _Rows) -> tuple[int, Sequence[str]]:
    """Return the row that names the URLs' column or, failing that, the last row above them."""
    data = _with_urls(rows)
    # A title may hold the site's address.
    reach = data[min(2, len(data) - 1)][0] if data else 0
    above = [row for row in rows if row[0] < reach and any(row[1]) and row not in data[:2]]
    for number, cells in above:
        earlier = [each for each in data[:2] if each[0] < number]
        is_titled = all(kind_of(each[0]) in (None, Kind.HOST) for _, each in earlier)
        below = next((each for line, each in data if line > number), ())
        if is_titled and any(kind_of(below[at]) for at in _header_names(cells[: len(below)])):
            return number, cells
    return next((row for row in reversed(above) if row[0] < data[0][0]), (0, ()))


def _score(delimiter: str, rows: _Rows) -> float:
    """Score a delimiter by how even its rows are, and how well they fit the header."""
    data, (_, header) = _with_urls(rows), _header(rows)
    widths = Counter(len(cells) for _, cells in data)
    if not data or (width := widths.most_common(1)[0])[0] < 2:
        return 0
    is_named = len(header) > 1 and _is_header(header)
    agrees = (len(header) == width[0]) + 2 * is_named
    return round(width[1] / len(data), 1) + agrees * (delimiter != " " or is_named)


def _is_table(rows: _Rows, delimiter: str, is_csv: bool) -> bool:
    """Return whether the delimiter separates columns, since a URL may itself contain it."""
    data, (_, header) = _with_urls(rows), _header(rows)
    wide = [cells for _, cells in data if len(cells) > 1]
    is_named = _is_header(header)
    if not wide or (is_named and len(header) == 1 and delimiter != "\t"):
        return False
    if is_named and len(header) > 1 and (delimiter != " " or _heads_a_spaced_map(header)):
        return True
    if delimiter == _ARROW:  # a title or a note may have one too
        pairs = sum(all(map(kind_of, filter(None, cells))) for cells in wide)
        return 2 * pairs >= len(data)
    if delimiter == "\t":  # a tab may only indent the line
        return any(sum(map(bool, cells)) > 1 for cells in wide)
    is_ragged = len(wide) < _NEARLY_ALL * len(data)
    if delimiter == " ":
        are_values = all(kind_of(cell) or _NUMBER.fullmatch(cell) for row in wide for cell in row)
        return are_values and not is_ragged
    if all(kind_of(cells[0]) and re.match(r"\w+=", cells[1]) for cells in wide):
        return False  # as in ;jsessionid=
    fits_the_header = len(header) == max(map(len, wide))
    if is_ragged and not fits_the_header:
        return False
    is_plainly_apart = any(
        not kind_of(cells[0]) or not cells[-1] or " " in cells[-1] or kind_of(cells[1])
        for cells in wide
    )
    # A spreadsheet that separates columns by semicolons leaves ?at=52.1,13.4 unquoted.
    is_even = len(set(map(len, wide))) == 1 and not all("?" in cells[0] for cells in wide)
    if is_plainly_apart or (not is_ragged and (fits_the_header or (is_csv and is_even))):
        return True
    line = next(number for number, cells in data if len(cells) > 1)
    raise AmbiguousError(
        f"the {delimiter!r} in line {line} may separate columns or belong to the URL. Put a "
        f"header above the URLs: url{delimiter}more for columns, or url"
    )


def _heads_a_spaced_map(header: Sequence[str]) -> bool:
    return names_a_map(without_loose_words(header)[:2])


def _layout(rows: _Rows, delimiter: str) -> Layout:
    number, header = _header(rows)
    if delimiter == " " and _heads_a_spaced_map(header):
        header = without_loose_words(header)
    data = [cells for line, cells in _with_urls(rows) if line > number]
    found = Counter(
        (place, kind)
        for cells in data
        for place, cell in enumerate(cells)
        if (kind := kind_of(cell))
    )
    counts: Counter[int] = Counter()
    for (place, _), count in found.items():
        counts[place] += count
    most = max(counts.values(), default=0)
    columns = sorted(place for place in counts if 2 * counts[place] >= most)
    named = [place for place in _plain_names(header) if place in counts]
    exact = [place for place in named if header[place].lower() == "url"]
    hinted = [
        each for each in columns if each < len(header) and _MENTIONS_URLS.search(header[each])
    ]
    is_hint = len(hinted) == 1 and not _NAMES_ANOTHER_URL.search(header[hinted[0]])
    not_hosts = [place for place in columns if 2 * found[place, Kind.HOST] < counts[place]]
    columns = exact or named or hinted * is_hint or not_hosts or columns
    pair = columns_by_header(header, counts, columns)
    if not pair and delimiter == _ARROW:
        pair = 0, 1
    elif not pair and len(columns) == 2 and sum(map(bool, header)) < 2:
        pair = (columns[0], columns[1]) if leads_rightwards(data, *columns) else None
    if pair:
        return Layout(delimiter, pair[0], number + 1, header, pair[1])
    if len(columns) > 1:
        names = [
            f"{place + 1}" + (f" ({header[place][:40]})" if place < len(header) else "")
            for place in columns
        ]
        raise AmbiguousError(
            f"its columns {' and '.join(names)} both hold URLs. For a redirect map, give them "
            "the headers old and new. Otherwise give the one to fetch the header url, and no other"
        )
    return Layout(delimiter, columns[0] if columns else 0, number + 1, header)


@lru_cache(maxsize=1024)
def _is_public_suffix(ending: str) -> bool:
    """Return whether a host can end in this, so that example.com is one and notes.txt is not."""
    return ending in ("test", "local", "localhost", "internal") or bool(
        _suffixes()(f"a.{ending}").suffix
    )


@cache
def _suffixes() -> "TLDExtract":
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None)
