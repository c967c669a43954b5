"""One of the report's lists: the rows that it shows, and more of them packed for its download."""

import base64
import json
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sitecrawler.output.broken_links import finding_of
from sitecrawler.utils.text import counted, printable, shortened

MOST_SHOWN = 500
MOST_PACKED = 200_000
_MEMBERS_SHOWN = 5
_GROUPS_WITH_MEMBERS = 20_000
_LONGEST_CELL = 4096


class Topic(NamedTuple):
    """The title, columns and explanations of one of the report's lists."""

    title: str
    noun: str  # what one row is called
    # A column whose name ends in "@" holds a URL, and one whose name ends in "$" holds a command.
    # With `member`, the last two columns are a URL and its text.
    columns: tuple[str, ...]
    meaning: str = ""
    change: str = ""
    member: str = ""  # what is grouped into a row, and how it joins: "link to"
    table: str = "urls"  # the arguments of `export` that give all of it, if any do


class Packer:
    """Packs values as gzipped lines of JSON, for the report's script to unpack."""

    def __init__(self) -> None:
        self._compressor = zlib.compressobj(wbits=31)
        self._chunks: list[bytes] = []

    def add(self, value: Any) -> None:
        line = json.dumps(value, separators=(",", ":")) + "\n"
        self._chunks.append(self._compressor.compress(line.encode()))

    def text(self) -> str:
        return base64.b64encode(b"".join([*self._chunks, self._compressor.flush()])).decode()


@dataclass(slots=True)
class Row:
    """A row that a list shows, with the first few of the members that are grouped into it."""

    cells: list[Any]
    key: str = ""
    count: int = 0  # the number of its members
    members: list[list[Any]] = field(default_factory=list)


class Listing:
    """The rows of one topic."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self.packer = Packer()
        self.added = self.packed = 0
        self._rows: dict[object, Row] = {}

    def add(self, *values: Any) -> None:
        """Add a row. If the topic has members, rows that share their first value are grouped."""
        self.added += 1
        is_grouped = bool(self.topic.member)
        key = finding_of(values[0], values[-2]) if is_grouped else self.added
        is_new_group = is_grouped and key not in self._rows
        if self.packed >= MOST_PACKED and not is_new_group:  # so a footer hides no other finding
            if is_grouped:
                self._rows[key].count += 1
            return
        cells = [
            printable(shortened(each, _LONGEST_CELL)) if isinstance(each, str) else each
            for each in values
        ]
        self.packer.add(cells)
        self.packed += 1
        if is_grouped:
            row = self._rows.setdefault(key, Row(cells[:-2]))
            row.count += 1
            row.key = finding_of(cells[0], cells[-2])
            if row.count == 2:
                row.cells[0] = row.key
            if len(row.members) < (_MEMBERS_SHOWN if len(self._rows) < _GROUPS_WITH_MEMBERS else 1):
                row.members.append(cells[-2:])
        elif self.added <= MOST_SHOWN:
            self._rows[key] = Row(cells)

    @property
    def total(self) -> int:
        """The number of its rows, shown or not."""
        return len(self._rows) if self.topic.member else self.added

    @property
    def rows(self) -> list[Row]:
        return sorted(self._rows.values(), key=lambda row: -row.count)[:MOST_SHOWN]

    @property
    def size(self) -> str:
        """The list's size in words, such as "3 pages" or "8 links to 5 URLs"."""
        rows = counted(self.total, self.topic.noun)
        member, _, joint = self.topic.member.partition(" ")
        return f"{counted(self.added, member)} {joint} {rows}" if member else rows


class ReportSection(NamedTuple):
    """A feature's own lists in the report, with the overview that links to them."""

    name: str  # the heading above the lists, and in lower case the overview's HTML id
    title: str  # the overview's heading
    about: str
    listings: dict[str, Listing]  # by HTML id
    if_empty: str  # what the overview says if there is no list
