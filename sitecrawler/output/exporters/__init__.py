"""Item exporters, which write the feeds and the tables of `export`.

The CSV and XML exporters here extend Scrapy's, so that a site's text cannot become a formula or
break the markup. Parquet and Excel need each column's type before the first row, so they spool
their rows (`typed.py`) and infer the types (`kinds.py`). `sitemap.py` and `llms.py` write
indexes of the pages.
"""

import codecs
import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

from scrapy.exporters import CsvItemExporter, XmlItemExporter
from scrapy.utils.serialize import ScrapyJSONEncoder

from sitecrawler.utils.text import FORMULA, inert_in_a_spreadsheet

_to_json = ScrapyJSONEncoder(ensure_ascii=False).encode
_LETTERS = "A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0370-\u037d\u037f-\u1fff\u3001-\ud7ff"
_XML_NAME = f"[{_LETTERS}][{_LETTERS}0-9.-]*"  # slow to compile, so it is compiled on use
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class SpreadsheetExporter(CsvItemExporter):
    """An exporter of CSV that Excel reads as UTF-8 and never runs as a formula."""

    def __init__(self, file: BytesIO, **kwargs: Any) -> None:
        self.header: Sequence[str] = ()  # for a table with no rows
        self._has_rows = False
        if codecs.lookup(kwargs.get("encoding") or "utf-8").name == "utf-8":
            kwargs["encoding"] = "utf-8-sig"
        super().__init__(file, **kwargs)

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if "serializer" in field:
            value = field["serializer"](value)
        if isinstance(value, list | tuple | set | dict):
            # JSON has no raw tab or line break, and can spell a semicolon so that no value changes.
            text = _to_json(value)
            return text.replace(";", "\\u003b") if FORMULA.search(text) else text
        return inert_in_a_spreadsheet(value) if isinstance(value, str) else value

    def export_item(self, item: Any) -> None:
        self._has_rows = True
        super().export_item(item)

    def finish_exporting(self) -> None:
        names = self.fields_to_export or self.header
        if names and self.include_headers_line and not self._has_rows:
            self.csv_writer.writerow(names.values() if isinstance(names, Mapping) else names)
        super().finish_exporting()


class WellFormedXmlExporter(XmlItemExporter):
    """An XML exporter that replaces what XML cannot hold, such as control characters."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if "serializer" in field:
            value = field["serializer"](value)
        if isinstance(value, dict):
            if all(re.fullmatch(_XML_NAME, str(key)) for key in value):
                return {key: self.serialize_field({}, name, part) for key, part in value.items()}
            value = _to_json(value)  # a key such as @type cannot name an element
        if isinstance(value, list):
            return [self.serialize_field({}, name, part) for part in value]
        if isinstance(value, str):
            return _NOT_IN_XML.sub("\ufffd", value)
        return "" if value is None else value
