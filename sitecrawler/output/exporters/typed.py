"""The base of the formats that state their columns before their rows.

The last row may yet add a column or widen a type, so all wait in a temporary file until the end.
"""

import pickle
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, Self

from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter

from sitecrawler.core.lookup import find_crawl
from sitecrawler.items import FIELDS
from sitecrawler.output.exporters.kinds import KINDS, Kind, ListOf, Simple, plain, widened
from sitecrawler.page.fields import INLINKS, METADATA, SITE
from sitecrawler.utils.zstandard import zstd

Row = dict[str, Any]


class TypedExporter(BaseItemExporter):
    """An exporter that spools its rows, and writes them once each column's type is known."""

    def __init__(self, file: IO[bytes], temporary: str | None = None, **kwargs: Any) -> None:
        super().__init__(dont_fail=True, **kwargs)
        self.file = file
        self.temporary = temporary  # a folder
        self.header: Sequence[str] = ()  # for a table with no rows
        self.warnings: list[str] = []
        asked = self.fields_to_export or ()
        renamed = asked if isinstance(asked, Mapping) else {name: name for name in asked}
        self._sources = {shown: name for name, shown in renamed.items()}
        self.kinds: dict[str, Kind] = dict.fromkeys(self._sources)
        self._count = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **kwargs: Any) -> Self:
        exporter = cls(file, crawler.settings["FEED_TEMPDIR"], **kwargs)
        if crawl := find_crawl(crawler):
            arguments = crawl.arguments
            change = ["change"] * bool(arguments.get("since"))
            exporter.header = [*FIELDS, *arguments.fields.names, *change]
            if arguments.keeps_variants and "variant" not in exporter.header:
                exporter.header.append("variant")
        return exporter

    @abstractmethod
    def write(self, rows: Iterator[tuple[Row, int]]) -> None:
        """Write the rows, each of which comes with its rough size in bytes. `kinds` is final."""

    def start_exporting(self) -> None:
        # The file has no name, so a kill leaves nothing behind and no other process can write it.
        self._spool = tempfile.TemporaryFile(dir=self.temporary)  # noqa: SIM115
        self._packer = zstd.ZstdFile(self._spool, "w", level=1)

    def export_item(self, item: Any) -> None:
        row = {plain(name): plain(value) for name, value in self.get_serialized_fields(item)}
        for name, value in row.items():
            kind = self.kinds.get(name)
            if kind is None and value is not None:
                # A spider's own `status` or `size` may be anything.
                usual = self._usual(name)
                kind = usual if widened(usual, value) == usual else None
            self.kinds[name] = widened(kind, value)
        packed = pickle.dumps(row)
        self._packer.write(len(packed).to_bytes(8) + packed)
        self._count += 1

    def finish_exporting(self) -> None:
        names = self.kinds or self.header
        self.kinds = {name: self.kinds.get(name) or self._usual(name) for name in names}
        try:
            self._packer.close()
            self.write(self._rows())
        finally:
            with suppress(OSError):  # on a full disk, which has been reported
                self._spool.close()

    def _usual(self, name: str) -> Kind:
        name = self._sources.get(name, name)
        if name == "headings" and "section_hash" in self.header:  # a section has only their texts
            return ListOf(Simple.TEXT)
        # In a table of pages, a selector may have the name of another table's column.
        is_selected = name in self.header[len(FIELDS) :] and name not in (*METADATA, SITE, INLINKS)
        is_selected &= tuple(self.header[: len(FIELDS)]) == FIELDS
        return Simple.TEXT if is_selected else KINDS.get(name, Simple.TEXT)

    def _rows(self) -> Iterator[tuple[Row, int]]:
        self._spool.seek(0)
        with zstd.ZstdFile(self._spool) as rows:
            for _ in range(self._count):
                size = int.from_bytes(rows.read(8))
                yield pickle.loads(rows.read(size)), size
