"""A capture as WARC 1.1 records."""

import io
import re
import shutil
import tempfile
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

from sitecrawler.fetch.heads import tidy
from sitecrawler.warc.capture import Capture

_NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
_BYTES_IN_MEMORY = 512 * 1024
_LAST_CHUNK = b"\r\n0\r\n"
_TRAILERS = re.compile(rb"(?:[^\r\n:]+:[^\r\n]*\r\n)+\r\n")
_LONGEST_TRAILERS = 8192


class Sent(NamedTuple):
    """A request, without its secrets."""

    url: str
    head: bytes
    body: bytes | None  # None if it is left out


class Records:
    """`file_id` is that of the file's warcinfo record."""

    def __init__(self, file: IO[bytes], file_id: str) -> None:
        from warcio.statusandheaders import StatusAndHeadersParser
        from warcio.warcwriter import WARCWriter

        self._writer = WARCWriter(file, gzip=True, warc_version="1.1")
        self._parser = StatusAndHeadersParser([], verify=False)
        self._file_id = file_id

    def write_info(self, name: str, fields: Mapping[str, str]) -> None:
        record = self._writer.create_warcinfo_record(name, fields)
        record.rec_headers.replace_header("WARC-Record-ID", self._file_id)
        self._writer.write_record(record)

    def write(self, sent: Sent, capture: Capture) -> None:
        """The request comes last, so a file that ends in one is whole."""
        fields = {
            "WARC-Date": capture.at.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "WARC-Warcinfo-ID": self._file_id,
        }
        if capture.head:
            fields["WARC-Concurrent-To"] = self._write_answer(sent, capture, fields)
        if sent.body is None:
            fields["WARC-Truncated"] = "unspecified"
        self._write_http("request", sent.url, io.BytesIO(sent.head + (sent.body or b"")), fields)

    def _write_answer(self, sent: Sent, capture: Capture, common: Mapping[str, str]) -> str:
        fields = {**common, **({"WARC-IP-Address": capture.address} if capture.address else {})}
        if capture.status == b"304":
            return self._write_not_modified(sent.url, capture.head, fields)
        if capture.truncated:
            fields["WARC-Truncated"] = capture.truncated
        with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as block:
            self._join(capture, block)
            return self._write_http("response", sent.url, block, fields)

    def _join(self, capture: Capture, block: IO[bytes]) -> None:
        """As it came, except where readers would take other bytes for the payload than we did."""
        head, body = capture.head, capture.body
        tidied = tidy(head.rstrip(b"\r\n"))
        meant, read = (self._parser.parse(io.BytesIO(each)) for each in (tidied, head))
        self._parser.parse(stream := io.BytesIO(head))
        coding, length = map(meant.get_header, ("Transfer-Encoding", "Content-Length"))
        is_misread = stream.tell() < len(head) or read.get_header("Transfer-Encoding") != coding
        block.write(tidied if is_misread else head)
        if coding and not capture.truncated:
            _drop_trailers(body)
        elif length and length.isdecimal() and int(length) < body.seek(0, io.SEEK_END):
            body.truncate(int(length))
        body.seek(0)
        shutil.copyfileobj(body, block)

    def _write_http(self, kind: str, url: str, block: IO[bytes], fields: Mapping[str, str]) -> str:
        size = block.seek(0, io.SEEK_END)
        block.seek(0)
        head = self._parser.parse(block)
        record = self._writer.create_warc_record(
            url, kind, block, size - block.tell(), warc_headers_dict=fields, http_headers=head
        )
        # That has digested the payload. warcio would respell the head, so it gets one block.
        block.seek(0)
        record.http_headers, record.length = None, size
        return self._write(record)

    def _write_not_modified(self, url: str, head: bytes, fields: Mapping[str, str]) -> str:
        """Given a 304's head, pywb replays an empty page. Given none, it finds the earlier one."""
        refers = {"WARC-Profile": _NOT_MODIFIED, "WARC-Refers-To-Target-URI": url}
        create = self._writer.create_warc_record
        revisit = self._write(create(url, "revisit", warc_headers_dict={**fields, **refers}))
        kept, beside = b"Status-Line: " + head, {**fields, "WARC-Concurrent-To": revisit}
        self._write(create(url, "metadata", io.BytesIO(kept), len(kept), warc_headers_dict=beside))
        return revisit

    def _write(self, record: Any) -> str:
        self._writer.write_record(record)
        return str(record.rec_headers.get_header("WARC-Record-ID"))


def _drop_trailers(body: IO[bytes]) -> None:
    """warcio would add them to the payload."""
    start = body.seek(max(0, body.seek(0, io.SEEK_END) - _LONGEST_TRAILERS))
    before, last, after = body.read().rpartition(_LAST_CHUNK)
    if last and _TRAILERS.fullmatch(after):
        body.seek(start + len(before + last))
        body.write(b"\r\n")
        body.truncate()
