"""Writes the kept paragraphs as plain text, or as Markdown with lists, quotations and tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sitecrawler.page.content.code import language_of
from sitecrawler.page.content.escaping import as_line, fence_for
from sitecrawler.page.content.inline import InlineWriter
from sitecrawler.page.content.outline import BOLD, HEADINGS, Box, Outline, Paragraph
from sitecrawler.page.content.tables import Table, data_tables

# Each line repeats the indents of all levels, and renderers stop at a depth of about 10.
_MOST_LEVELS = 8
_TITLES = frozenset({"dt", "summary", "legend"})


@dataclass(slots=True, eq=False)
class _Container:
    """A list item or a quotation. Its first line has the marker, and later ones the indent."""

    marker: str
    indent: str
    list_box: int = -1  # the box of an item's list


class _Context(NamedTuple):
    """What a box's ancestors impose on its paragraphs: containers, heading level and emphasis."""

    containers: tuple[_Container, ...] = ()
    heading: int = 0
    emphasis: int = 0


def as_text(outline: Outline, kept: bytearray) -> str:
    """Return the kept paragraphs, one to a line. A row of a data table is one line."""
    lines = [each.text if keep else "" for each, keep in zip(outline.paragraphs, kept, strict=True)]
    for table in data_tables(outline).values():
        for row in table.rows:
            start, end = row[0].start, row[-1].end
            if end - start > 1:
                joined = " ".join(filter(None, lines[start:end]))
                lines[start:end] = [joined] + [""] * (end - start - 1)
    return "\n".join(filter(None, lines))


def as_markdown(outline: Outline, kept: bytearray, base: str, html: str) -> str:
    written: list[str] = []
    before: tuple[_Container, ...] = ()
    for containers, lines in _blocks(outline, kept, InlineWriter(outline, base, html)):
        if not containers:
            written += ["", *lines] if written else lines
            before = containers
            continue
        shared = 0
        while shared < min(len(containers), len(before)) and containers[shared] is before[shared]:
            shared += 1
        outer = "".join([container.indent for container in containers[:shared]])
        if written and not _is_tight(before, containers, shared):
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


def _blocks(
    outline: Outline, kept: bytearray, inline: InlineWriter
) -> Iterator[tuple[tuple[_Container, ...], list[str]]]:
    contexts, tables = _contexts(outline.boxes), data_tables(outline)
    table_end = 0
    for place, paragraph in enumerate(outline.paragraphs):
        if place in tables:
            table = tables[place]
            table_end = table.end
            containers = contexts[table.box.parent].containers
            lines = _table(table, outline, kept, inline)
        elif kept[place] and place >= table_end:
            containers = contexts[paragraph.box].containers
            lines = _paragraph(paragraph, contexts[paragraph.box], inline)
        else:
            continue
        if lines:
            yield containers, lines


def _contexts(boxes: list[Box]) -> list[_Context]:
    contexts = [_Context()]
    numbers: dict[int, int] = {}
    for box in boxes[1:]:
        context, tag = contexts[box.parent], box.tag
        if tag in HEADINGS:
            context = _Context(context.containers, int(tag[1]))
        elif tag in _TITLES or box.attributes.get("class") == "admonition-title":
            context = _Context(context.containers, context.heading, BOLD)
        elif tag in ("li", "blockquote"):
            container = (
                _item(box, boxes[box.parent], numbers) if tag == "li" else _Container("> ", "> ")
            )
            context = _Context((*context.containers[: _MOST_LEVELS - 1], container))
        elif context.heading and box.start > boxes[box.parent].start:
            context = _Context(context.containers)  # a heading that was left open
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


def _paragraph(paragraph: Paragraph, context: _Context, inline: InlineWriter) -> list[str]:
    if paragraph.code is not None:
        fence = fence_for(paragraph.text, 3)
        return [fence + language_of(paragraph.code), *paragraph.text.split("\n"), fence]
    if context.heading:
        title = " ".join(inline.lines(paragraph, removed=BOLD))
        if title.endswith("#") and (" " + title.rstrip("#"))[-1] == " ":
            title = title[:-1] + "\\#"  # or it would pass for the heading's closing marks
        return [f"{'#' * context.heading} {title}"] if title else []
    lines = list(map(as_line, inline.lines(paragraph, added=context.emphasis)))
    return [line + "  " for line in lines[:-1]] + lines[-1:]


def _table(table: Table, outline: Outline, kept: bytearray, inline: InlineWriter) -> list[str]:
    def written(cell: Box | None) -> str:
        places = range(cell.start, cell.end) if cell else ()
        lines = [line for at in places if kept[at] for line in inline.lines(outline.paragraphs[at])]
        return " ".join(lines).replace("|", "\\|")

    rows = [row for cells in table.columns() if any(row := list(map(written, cells)))]
    if not rows:
        return []
    width = max(map(len, rows))
    first = table.rows[0]
    # Markdown needs a header. Where each row begins with its own, the header stays empty.
    header = [] if first[0].tag == "th" and first[-1].tag == "td" else rows.pop(0)
    header += [""] * (width - len(header))
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * width, *rows)]
