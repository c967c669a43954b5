"""Excel workbooks in which a site's text stays text. Only writing a file imports xlsxwriter."""

import math
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from sitecrawler.output.exporters.kinds import Simple, as_moment, as_text
from sitecrawler.output.exporters.typed import Row, TypedExporter
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.text import counted

# Excel's limits. It counts characters in UTF-16.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767
_MOST_DIGITS = 15
_FIRST_YEAR = 1901  # its calendar is wrong in 1900, and has nothing before

_CUT = "…[cut]"
# Readers disagree on an escaped _x000D_, and older writers take <r> for their own markup. Split
# over two runs of one cell, either is plain text to all.
_WITHIN_MARKUP = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)|(?<=^<)(?=r>)")
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class XlsxExporter(TypedExporter):
    """An exporter of Excel workbooks, which starts another sheet when one is full."""

    def export_item(self, item: Any) -> None:
        super().export_item(item)
        if len(self.kinds) > _MOST_COLUMNS:
            raise CrawlError(
                f"The rows have more columns than Excel's {_MOST_COLUMNS:,}. Choose some with "
                "FEED_EXPORT_FIELDS, or use another format."
            )

    def write(self, rows: Iterator[tuple[Row, int]]) -> None:
        # A number or a time that has no room is shown as ####.
        widths = {name: 40 if kind is Simple.TEXT else 20 for name, kind in self.kinds.items()}
        with new_book(self.file, self.temporary) as book:
            book.add_table("", widths, (self._values(row) for row, _ in rows))
        self.warnings += book.warnings

    def _values(self, row: Row) -> Iterator[Any]:
        for name, kind in self.kinds.items():
            value = row.get(name)
            yield as_moment(value) if kind is Simple.MOMENT and value else value


@contextmanager
def new_book(file: IO[bytes], temporary: str | None) -> Iterator["Book"]:
    """Yield an empty workbook, and write it to the file afterwards. `temporary` is a folder."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory(dir=temporary) as folder:
        # Writing a zip needs to seek, which the file may not allow.
        path = Path(folder, "book.xlsx")
        book = Workbook(path, {"constant_memory": True, "use_zip64": True, "tmpdir": folder})
        yield Book(book)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)


class Book:
    """A workbook that is being written, whose rows take no memory."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._cells = _Cells(book)
        self._overflows: list[str] = []

    def add_sheet(self, name: str, widths: Iterable[int]) -> "Sheet":
        sheet = self._book.add_worksheet(name or None)
        for place, width in enumerate(widths):
            sheet.set_column(place, place, width)
        return Sheet(sheet, self._cells)

    def add_table(
        self,
        name: str,
        widths: Mapping[str, int],
        rows: Iterable[Iterable[Any]],
        has_filter: bool = False,
    ) -> int:
        """Write rows under a frozen header, on as many sheets as they need. Return their number."""
        sheets = [self._add_headed_sheet(name, widths)]
        for row in rows:
            if sheets[-1].rows == _MOST_ROWS:
                numbered = name and f"{name} {len(sheets) + 1}"
                sheets.append(self._add_headed_sheet(numbered, widths))
            sheets[-1].add_row(row)
        for sheet in sheets if has_filter else ():
            sheet.add_filter()
        if len(sheets) > 1:
            self._overflows.append(
                f"A sheet holds {_MOST_ROWS - 1:,} rows under its header, so there are "
                f"{len(sheets)}{name and ' for ' + name}."
            )
        return sum(sheet.rows - 1 for sheet in sheets)

    @property
    def warnings(self) -> list[str]:
        cut = self._cells.cut
        too_long = (
            f"{counted(cut.total(), 'cell')} of {', '.join(cut)} had more than Excel's "
            f"{_LONGEST_CELL:,} characters, and now end in {_CUT}. Parquet and JSON keep all of "
            "them."
        )
        return [too_long] * bool(cut) + self._overflows

    def _add_headed_sheet(self, name: str, widths: Mapping[str, int]) -> "Sheet":
        sheet = self.add_sheet(name, widths.values())
        sheet.add_heading(widths)
        sheet.freeze()
        return sheet


class Sheet:
    """A sheet that is filled from the top down."""

    def __init__(self, sheet: Any, cells: "_Cells") -> None:
        self._sheet = sheet
        self._cells = cells
        self._columns: list[str] = []
        self.rows = 0

    def add_heading(self, columns: Iterable[str]) -> None:
        self._columns, cells = list(columns), self._cells
        for place, name in enumerate(self._columns):
            cells.write_text(self._sheet, self.rows, place, "the header", name, cells.heading)
        self.rows += 1

    def add_row(self, values: Iterable[Any], wraps: bool = False) -> None:
        for place, value in enumerate(values):
            if value is not None and value != "":
                name = self._columns[place] if place < len(self._columns) else self._sheet.name
                self._cells.write(self._sheet, self.rows, place, name, value, wraps)
        self.rows += 1

    def freeze(self) -> None:
        """Keep the rows so far in view."""
        self._sheet.freeze_panes(self.rows, 0)

    def add_filter(self) -> None:
        self._sheet.autofilter(0, 0, self.rows - 1, len(self._columns) - 1)


class _Cells:
    """Writes each value with the right cell type, and counts the texts that had to be cut."""

    def __init__(self, book: Any) -> None:
        self.cut: Counter[str] = Counter()  # by column
        # Formatted as text, =1+1 and 007 stay so even when the cell is edited.
        self.heading = book.add_format({"num_format": "@", "bold": True})
        self._text = book.add_format({"num_format": "@"})
        self._wrapped = book.add_format({"num_format": "@", "text_wrap": True})
        self._date = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._run = book.add_format()

    def write(self, sheet: Any, line: int, place: int, name: str, value: Any, wraps: bool) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(line, place, value)
        elif _is_a_number(value):
            sheet.write_number(line, place, value)
        elif isinstance(value, datetime) and _FIRST_YEAR <= value.year < 9999:
            moment = value if value.utcoffset() is None else as_moment(value)
            sheet.write_datetime(line, place, moment.replace(tzinfo=None), self._moment)
        elif type(value) is date and value.year >= _FIRST_YEAR:
            sheet.write_datetime(line, place, value, self._date)
        else:
            style = self._wrapped if wraps else self._text
            self.write_text(sheet, line, place, name, as_text(value), style)

    def write_text(
        self, sheet: Any, line: int, place: int, name: str, text: str, style: Any
    ) -> None:
        if len(text) > _LONGEST_CELL // 2:
            units = text[: _LONGEST_CELL + 1].encode("utf-16-le")
            if len(units) > 2 * _LONGEST_CELL:
                kept = units[: 2 * (_LONGEST_CELL - len(_CUT))]
                text = kept.decode("utf-16-le", "ignore") + _CUT
                self.cut[name] += 1
        runs = _WITHIN_MARKUP.split(text) if "_x" in text or text[:3] == "<r>" else ()
        # In runs, xlsxwriter would escape a control character twice.
        if len(runs) > 1 and (not _NEEDS_ESCAPE.search(text) or _is_wrapped(text)):
            sheet.write_rich_string(line, place, self._run, *runs, style)
        else:
            sheet.write_string(line, place, text, style)


def _is_wrapped(text: str) -> bool:
    return text.startswith("<r>") and text.endswith("</r>")


def _is_a_number(value: Any) -> bool:
    """Return True for a number that Excel holds without rounding. Any other is written as text."""
    if isinstance(value, Decimal):
        is_short = len(value.as_tuple().digits) <= _MOST_DIGITS
        return value.is_finite() and is_short and abs(value.adjusted()) < 300
    if isinstance(value, int):
        return bool(abs(value) < 10**_MOST_DIGITS)
    return isinstance(value, float) and math.isfinite(value)
