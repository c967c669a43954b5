"""Writes the kept paragraphs as plain text, or as Markdown with lists, quotations and tables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, groupby
from typing import NamedTuple

from sitecrawler.page.content.builder import text_of
from sitecrawler.page.content.code import language_of
from sitecrawler.page.content.escaping import as_line, fence_for
from sitecrawler.page.content.headings import headings_in
from sitecrawler.page.content.inline import InlineWriter
from sitecrawler.page.content.outline import BOLD, BREAK, STRUCK, Box, Heading, Outline, Paragraph
from sitecrawler.page.content.tables import Table, data_tables

# Each line repeats the indents of all levels, and renderers stop at a depth of about 10.
_MOST_LEVELS = 8
_SHOWN = re.compile(rf"[^\s{BREAK}](?:[^{BREAK}]*[^\s{BREAK}])?")  # a line without its outer spaces
_LONGEST_SIGN = 15
_TITLES = frozenset({"dt", "summary", "legend"})


@dataclass(slots=True, eq=False)
class _Container:
    """A list item or a quotation. Its first line has the marker, and later ones the indent."""

    marker: str
    indent: str
    list_box: int = -1  # the box of an item's list


class _Context(NamedTuple):
    """What a box's ancestors impose on its paragraphs."""

    containers: tuple[_Container, ...] = ()
    is_title: bool = False


@dataclass(slots=True)
class Block:
    """The Markdown of a paragraph, a heading, a code block or a table's row."""

    containers: tuple[_Container, ...]
    lines: list[str]
    start: int  # its range of the paragraphs
    end: int
    heading: Heading | None = None
    is_title: bool = False  # of a box, or a term in a list
    table_head: list[str] | None = None  # for a later row, the lines that would begin a new table


def as_text(outline: Outline, kept: bytearray) -> str:
    """Return the kept paragraphs, one to a line. A row of a data table is one line."""
    paragraphs = outline.paragraphs
    lines = [each.text if keep else "" for each, keep in zip(paragraphs, kept, strict=True)]
    for place in compress(range(len(kept)), kept) if outline.has_struck_text else ():
        lines[place] = _with_struck_marked(outline, paragraphs[place])
    for table in data_tables(outline).values():
        for row in table.rows:
            start, end = row[0].start, row[-1].end
            for cell in row[1:] if outline.pictures else ():
                if cell.end - cell.start == 1 and kept[cell.start] and not lines[cell.start]:
                    alt = outline.alt_of(paragraphs[cell.start])  # of a tick, say
                    lines[cell.start] = alt if len(alt) <= _LONGEST_SIGN else ""
            if end - start > 1:
                joined = " ".join(filter(None, lines[start:end]))
                lines[start:end] = [joined] + [""] * (end - start - 1)
    return "\n".join(filter(None, lines))


def _with_struck_marked(outline: Outline, paragraph: Paragraph) -> str:
    """Return a paragraph's text with Markdown's marks around what is struck out."""
    places = range(paragraph.start, paragraph.end)
    if not any(outline.styles[at][0] & STRUCK for at in places):
        return paragraph.text
    runs = []
    for is_struck, own in groupby(places, lambda at: outline.styles[at][0] & STRUCK):
        run = "".join([outline.pieces[at] for at in own])
        runs.append(_SHOWN.sub(r"~~\g<0>~~", run) if is_struck else run)
    return text_of(runs)


def as_markdown(outline: Outline, kept: bytearray, base: str, html: str) -> str:
    return joined(blocks_of(outline, kept, base, html))


def joined(blocks: Iterable[Block], follows: Block | None = None) -> str:
    """Return a run of a page's blocks, which `follows` another, as Markdown that stands by itself.

    The rest of an item that began before the run is written without its marker and indent.
    """
    written: list[str] = []
    before: tuple[_Container, ...] = ()
    begun = [each for each in follows.containers if each.list_box >= 0] if follows else []
    for block in blocks:
        containers, lines = block.containers, block.lines
        if begun:
            containers = tuple(each for each in containers if each not in begun)
        if block.table_head and not written:
            lines = block.table_head + lines
        may_be_apart = bool(written) and not block.table_head
        if not containers:
            written += ["", *lines] if may_be_apart else lines
            before = containers
            continue
        shared = 0
        while shared < min(len(containers), len(before)) and containers[shared] is before[shared]:
            shared += 1
        outer = "".join([container.indent for container in containers[:shared]])
        if may_be_apart and not _is_tight(before, containers, shared):
            written.append(outer.rstrip())
        written.append(
            outer + "".join([container.marker for container in containers[shared:]]) + lines[0]
        )
        if len(lines) > 1:
            indent = "".join([container.indent for container in containers])
            written += [indent + line if line else indent.rstrip() for line in lines[1:]]
        before = containers
    return "\n".join(written)


def _is_tight(
    before: tuple[_Container, ...], containers: tuple[_Container, ...], shared: int
) -> bool:
    """Return whether a block is a list's next item, or the first of a list within an item."""
    if shared == len(containers) or containers[shared].list_box < 0:
        return False
    if shared < len(before):
        return before[shared].list_box == containers[shared].list_box
    return shared > 0 and before[-1].list_box >= 0 and containers[shared].marker in ("- ", "1. ")


def blocks_of(outline: Outline, kept: bytearray, base: str, html: str) -> Iterator[Block]:
    inline = InlineWriter(outline, base, html)
    contexts, tables = _contexts(outline.boxes), data_tables(outline)
    headings = headings_in(outline, tables)
    end = 0
    for place, paragraph in enumerate(outline.paragraphs):
        if place < end:
            continue
        containers, is_title = contexts[paragraph.box]
        if place in tables:
            table, end = tables[place], tables[place].end
            yield from _rows(table, contexts[table.box.parent].containers, outline, kept, inline)
        elif (heading := headings.get(place)) and heading.level:
            end = heading.end
            own = compress(outline.paragraphs[place:end], kept[place:end])
            if line := _heading(heading.level, own, inline):
                yield Block(containers, [line], place, end, heading)
        elif kept[place]:
            is_title = is_title or heading is not None
            if lines := _paragraph(paragraph, is_title, inline):
                yield Block(containers, lines, place, place + 1, None, is_title)


def _contexts(boxes: list[Box]) -> list[_Context]:
    contexts = [_Context()]
    numbers: dict[int, int] = {}
    for box in boxes[1:]:
        context, tag = contexts[box.parent], box.tag
        if tag in _TITLES:
            context = _Context(context.containers, is_title=True)
        elif tag in ("li", "blockquote"):
            container = (
                _item(box, boxes[box.parent], numbers) if tag == "li" else _Container("> ", "> ")
            )
            context = _Context((*context.containers[: _MOST_LEVELS - 1], container))
        contexts.append(context)
    return contexts


def _item(item: Box, list_box: Box, numbers: dict[int, int]) -> _Container:
    if list_box.tag != "ol":
        return _Container("- ", "  ", item.parent)
    stated = item.attributes.get("value") or ""
    if not stated and item.parent not in numbers:
        stated = list_box.attributes.get("start") or ""
    is_stated = stated.isdecimal() and len(stated) < 9
    numbers[item.parent] = int(stated) if is_stated else numbers.get(item.parent, 0) + 1
    marker = f"{numbers[item.parent]}. "
    return _Container(marker, " " * len(marker), item.parent)


def _heading(level: int, paragraphs: Iterable[Paragraph], inline: InlineWriter) -> str:
    title = " ".join([line for each in paragraphs for line in inline.lines(each, removed=BOLD)])
    if title.endswith("#") and (" " + title.rstrip("#"))[-1] == " ":
        title = title[:-1] + "\\#"  # or it would pass for the heading's closing marks
    return title and f"{'#' * level} {title}"


def _paragraph(paragraph: Paragraph, is_title: bool, inline: InlineWriter) -> list[str]:
    if paragraph.code is not None:
        fence = fence_for(paragraph.text, 3)
        return [fence + language_of(paragraph.code), *paragraph.text.split("\n"), fence]
    lines = inline.lines(paragraph, BOLD if is_title else 0)
    if len(lines) == 1:
        return [as_line(lines[0])]
    return [as_line(line) + "  " for line in lines[:-1]] + list(map(as_line, lines[-1:]))


def _rows(
    table: Table,
    containers: tuple[_Container, ...],
    outline: Outline,
    kept: bytearray,
    inline: InlineWriter,
) -> Iterator[Block]:
    """Yield a block for each row of a table. The first block also has the header."""

    def written(cell: Box | None) -> str:
        places = range(cell.start, cell.end) if cell else ()
        lines = [line for at in places if kept[at] for line in inline.lines(outline.paragraphs[at])]
        return " ".join(lines).replace("|", "\\|")

    every = zip(table.columns(), table.rows, strict=True)
    rows = [(row, own[-1].end) for cells, own in every if any(row := list(map(written, cells)))]
    if not rows:
        return
    width = max(len(row) for row, _ in rows)
    blank, rule = _row([""] * width), _row(["---"] * width)
    # Markdown needs a header. Where each row begins with its own, the header stays empty.
    first = table.rows[0]
    header, end = ([], 0) if first[0].tag == "th" and first[-1].tag == "td" else rows.pop(0)
    lines = [_row(header + [""] * (width - len(header))), rule]
    if rows:
        row, end = rows.pop(0)
        lines.append(_row(row))
    yield Block(containers, lines, table.start, end)
    for row, row_end in rows:
        yield Block(containers, [_row(row)], end, row_end, table_head=[blank, rule])
        end = row_end


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
