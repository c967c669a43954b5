"""Excel workbooks in which a site's text stays text. Only writing a file imports xlsxwriter."""

import math
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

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
        from xlsxwriter import Workbook
        from xlsxwriter.exceptions import FileCreateError

        with tempfile.TemporaryDirectory(dir=self.temporary) as folder:
            # Writing a zip needs to seek, which the feed's file may not allow.
            path = Path(folder, "book.xlsx")
            book = Workbook(path, {"constant_memory": True, "use_zip64": True, "tmpdir": folder})
            self._fill(book, rows)
            try:
                book.close()
            except FileCreateError as error:
                raise error.args[0] from None
            with path.open("rb") as written:
                shutil.copyfileobj(written, self.file)

    def _fill(self, book: Any, rows: Iterator[tuple[Row, int]]) -> None:
        cells, places = _Cells(book), {name: place for place, name in enumerate(self.kinds)}
        sheet, line = self._add_sheet(book, cells), 0
        for row, _ in rows:
            line += 1
            if line == _MOST_ROWS:
                sheet, line = self._add_sheet(book, cells), 1
            for name, value in row.items():
                if value is not None and value != "":
                    is_moment = self.kinds[name] is Simple.MOMENT
                    value = as_moment(value) if is_moment else value
                    cells.write(sheet, line, places[name], name, value)
        if cells.cut:
            self.warnings.append(
                f"{counted(cells.cut.total(), 'cell')} of {', '.join(cells.cut)} had more than "
                f"Excel's {_LONGEST_CELL:,} characters, and now end in {_CUT}. Parquet and JSON "
                "keep all of them."
            )
        if (sheets := len(book.worksheets())) > 1:
            self.warnings.append(
                f"A sheet holds {_MOST_ROWS - 1:,} rows under its header, so there are {sheets}."
            )

    def _add_sheet(self, book: Any, cells: "_Cells") -> Any:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for place, (name, kind) in enumerate(self.kinds.items()):
            # A number or a time that has no room is shown as ####.
            sheet.set_column(place, place, 40 if kind is Simple.TEXT else 20)
            cells.write_text(sheet, 0, place, "the header", name, cells.heading)
        return sheet


class _Cells:
    """Writes each value with the right cell type, and counts the texts that had to be cut."""

    def __init__(self, book: Any) -> None:
        self.cut: Counter[str] = Counter()  # by column
        # Formatted as text, =1+1 and 007 stay so even when the cell is edited.
        self.heading = book.add_format({"num_format": "@", "bold": True})
        self._text = book.add_format({"num_format": "@"})
        self._date = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._run = book.add_format()

    def write(self, sheet: Any, line: int, place: int, name: str, value: Any) -> None:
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
            self.write_text(sheet, line, place, name, as_text(value), self._text)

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
