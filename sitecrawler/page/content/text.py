"""Writes the kept paragraphs as plain text: one a line, and a table's row as one."""

from sitecrawler.page.content.outline import Outline
from sitecrawler.page.content.tables import data_tables


def as_text(outline: Outline, kept: bytearray) -> str:
    lines = [each.text if keep else "" for each, keep in zip(outline.paragraphs, kept, strict=True)]
    for table in data_tables(outline).values():
        for row in table.rows:
            start, end = row[0].start, row[-1].end
            if end - start > 1:
                joined = " ".join(filter(None, lines[start:end]))
                lines[start:end] = [joined] + [""] * (end - start - 1)
    return "\n".join(filter(None, lines))
