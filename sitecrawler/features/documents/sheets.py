"""Converts an Excel file to HTML, with openpyxl.

It is read row by row. Readers that fill a sheet's whole rectangle, as calamine does, run out of
memory for one stray cell in the far corner.
"""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from io import BytesIO
from typing import Any

from sitecrawler.features.documents.pages import Converted, check_length, element, table

_DEFAULT_NAME = re.compile(r"Sheet|[^\W\d]+ ?1")  # as Sheet1 is, in any language
_LITERAL = re.compile(r'"[^"]*"|\\.')  # in a number format
# An empty cell counts as this part of a character, since it takes time to read.
_EMPTY_CELL = 0.5

_Row = dict[int, str]  # the text of each cell that has any, by column


def read_sheets(body: bytes, name: str, max_text: int) -> Converted:
    from openpyxl import load_workbook

    blocks, size = list[str](), 0.0
    book = load_workbook(BytesIO(body), read_only=True, data_only=True, keep_links=False)
    with closing(book):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # many programs state wrong ones
            rows: list[_Row] = []
            for cells in sheet.iter_rows():
                filled = (cell for cell in cells if cell.value is not None)
                row = {cell.column: text for cell in filled if (text := _shown(cell))}
                size += sum(map(len, row.values())) + _EMPTY_CELL * max(1, len(cells) - len(row))
                check_length(int(size), max_text)
                if row:
                    rows.append(row)
            if rows:
                blocks += [element("h2", sheet.title), *_blocks(rows, max_text)]
        first = book.sheetnames[0]
    return Converted("\n".join(blocks), name if _DEFAULT_NAME.fullmatch(first) else first)


def _blocks(rows: list[_Row], max_text: int) -> Iterator[str]:
    """Yield a table of the rows and columns that have text. Lone cells above it are captions."""
    start = next((place for place, row in enumerate(rows) if len(row) > 1), len(rows))
    columns = sorted({column for row in rows[start:] for column in row})
    check_length(int(_EMPTY_CELL * len(rows) * len(columns)), max_text)
    if start and len(columns) == 2 and columns[1] in rows[start - 1]:  # a header with no corner
        start -= 1
    yield from (element("p", text) for row in rows[:start] for text in row.values())
    if columns:
        yield table([row.get(column, "") for column in columns] for row in rows[start:])


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if "%" in _LITERAL.sub("", cell.number_format):
            return f"{100 * value:.15g}%"
        return f"{value:.15g}"  # Excel's own precision, which hides binary rounding
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    return str(value).strip()
