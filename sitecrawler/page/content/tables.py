"""Distinguishes data tables from layout tables, and puts their cells in columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sitecrawler.page.content.outline import Box, Outline

_LONGEST_CELL = 300
_LONGEST_LONE_CELL = 100
# Spans are ignored beyond this column. A page could otherwise ask for billions of cells.
_SPANNED_COLUMNS = 50


@dataclass(slots=True)
class Table:
    """A <table> in an outline, with its cells by row."""

    box: Box
    rows: list[list[Box]] = field(default_factory=list)
    holds: set[str] = field(default_factory=set)  # tags

    @property
    def start(self) -> int:
        return self.rows[0][0].start

    @property
    def end(self) -> int:
        return self.rows[-1][-1].end

    def columns(self) -> Iterator[list[Box | None]]:
        """Yield each row's cells, with None where a cell above or to the left spans."""
        taken_until: dict[int, int] = {}
        for number, cells in enumerate(self.rows):
            row: list[Box | None] = []
            for cell in cells:
                while taken_until.get(len(row), 0) > number:
                    row.append(None)
                first = len(row)
                row.append(cell)
                if cell.attributes and first < _SPANNED_COLUMNS:
                    last = min(first + _span(cell, "colspan"), _SPANNED_COLUMNS)
                    until = number + _span(cell, "rowspan")
                    taken_until[first] = until
                    taken_until.update(dict.fromkeys(range(first + 1, last), until))
            yield row


def data_tables(outline: Outline) -> dict[int, Table]:
    """Return the tables that hold data, by the index of their first paragraph."""
    boxes = outline.boxes
    if "table" not in [box.tag for box in boxes]:
        return {}
    tables: list[Table] = []
    within: dict[int, Table] = {}
    for place, box in enumerate(boxes):
        if (table := within.get(box.parent)) is not None:
            within[place] = table
            table.holds.add(box.tag)
            if box.tag == "tr":
                table.rows.append([])
            elif box.tag in ("td", "th") and table.rows:
                table.rows[-1].append(box)
        if box.tag == "table":
            tables.append(Table(box))
            within[place] = tables[-1]
    return {table.start: table for table in tables if _is_data(table, outline)}


def _is_data(table: Table, outline: Outline) -> bool:
    if not table.rows or not all(table.rows) or max(map(len, table.rows)) < 2:
        return False
    if table.box.attributes.get("role") in ("presentation", "none") or table.holds & {
        "table",
        "h1",
    }:
        return False
    cells = [cell for row in table.rows for cell in row]
    if sum(cell.end - cell.start for cell in cells) != table.end - table.start:
        return False
    if any(each.code and "\n" in each.text for each in outline.paragraphs[table.start : table.end]):
        return False  # a Markdown cell cannot hold several lines of code
    # A <th> that fills its row is a title, and not a header.
    has_header = any(cell.tag == "th" for row in table.rows if len(row) > 1 for cell in row)
    if has_header and len(table.rows) > 1 and "h2" not in table.holds:
        return True
    if table.holds & {"h2", "h3", "pre", "form", "blockquote"}:
        return False
    for cell in cells:
        texts = [paragraph.text for paragraph in outline.paragraphs[cell.start : cell.end]]
        size, lines = sum(map(len, texts)), sum(text.count("\n") + 1 for text in texts)
        if lines > 4 or len(texts) > 2 or (lines > 1 and size > _LONGEST_CELL):
            return False
        if len(table.rows) == 1 and (size > _LONGEST_LONE_CELL or lines > 1 or not size):
            return False
    return True


def _span(cell: Box, name: str) -> int:
    written = (cell.attributes.get(name) or "").strip()[:6]
    return max(1, int(written)) if written.isdecimal() else 1
