"""Feed formats in which a site's text stays text."""

import codecs
import json
import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

from scrapy.exporters import CsvItemExporter, XmlItemExporter

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class SpreadsheetExporter(CsvItemExporter):
    """CSV that Excel reads as UTF-8 and never runs as a formula."""

    def __init__(self, file: BytesIO, **kwargs: Any) -> None:
        self.header: Sequence[str] = ()  # for a table with no rows
        if codecs.lookup(kwargs.get("encoding") or "utf-8").name == "utf-8":
            kwargs["encoding"] = "utf-8-sig"
        super().__init__(file, **kwargs)

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if isinstance(value, list):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
            return f"'{value}"
        return value

    def finish_exporting(self) -> None:
        if self._headers_not_written and (self.fields_to_export or self.header):
            self._write_headers_and_set_fields_to_export(dict.fromkeys(self.header))
        super().finish_exporting()


class WellFormedXmlExporter(XmlItemExporter):
    """XML has no way to write most control characters."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self.serialize_field(field, name, part) for part in value]
        if isinstance(value, str):
            return _NOT_IN_XML.sub("\ufffd", value)
        return "" if value is None else value
