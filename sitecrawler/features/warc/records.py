"""Writes a capture as WARC 1.1 records."""

import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Mapping
from functools import partial
from typing import IO, Any, NamedTuple

from sitecrawler.features.warc.capture import Capture
from sitecrawler.net.wire import tidy

_NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
_BYTES_IN_MEMORY = 512 * 1024
_CHUNK_SIZE = re.compile(rb"[ \t]*([0-9A-Fa-f]+)")
_FRAMING = re.compile(rb"^(?=(?:transfer-encoding|content-length)[ \t]*:)", re.I | re.M)
_LONGEST_READ = 64 * 1024
_new_member = partial(zlib.compressobj, level=4, wbits=zlib.MAX_WBITS + 16)


class Sent(NamedTuple):
    """A request, without its secrets."""

    url: str
    head: bytes
    body: bytes | None  # None if it is left out


class _Members:
    """Gzips each record apart, as warcio does, but not at the slowest level."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._member = _new_member()

    def write(self, data: bytes) -> None:
        self._file.write(self._member.compress(data))

    def flush(self) -> None:
        """End the member. warcio calls this once, after each record."""
        last, self._member = self._member, _new_member()
        self._file.write(last.flush())
        self._file.flush()


class Records:
    """Writes records through warcio. `file_id` is the id of the file's warcinfo record."""

    def __init__(self, file: IO[bytes], file_id: str) -> None:
        from warcio.statusandheaders import StatusAndHeadersParser
        from warcio.warcwriter import WARCWriter

        self._writer = WARCWriter(_Members(file), gzip=False, warc_version="1.1")
        self._parser = StatusAndHeadersParser([], verify=False)
        self._file_id = file_id

    def write_info(self, name: str, fields: Mapping[str, str]) -> None:
        record = self._writer.create_warcinfo_record(name, fields)
        record.rec_headers.replace_header("WARC-Record-ID", self._file_id)
        self._writer.write_record(record)

    def write(self, sent: Sent, capture: Capture) -> None:
        """Write the response and then the request, so that a file ending in a request is whole."""
        fields = {
            "WARC-Date": capture.date,
            "WARC-Warcinfo-ID": self._file_id,
        }
        if capture.head:
            fields["WARC-Concurrent-To"] = self._write_response(sent, capture, fields)
        if sent.body is None:
            fields["WARC-Truncated"] = "unspecified"
        self._write_http("request", sent.url, io.BytesIO(sent.head + (sent.body or b"")), fields)

    def _write_response(self, sent: Sent, capture: Capture, common: Mapping[str, str]) -> str:
        fields = {**common, **({"WARC-IP-Address": capture.address} if capture.address else {})}
        if capture.status == b"304":
            return self._write_not_modified(sent.url, capture, fields)
        fields["WARC-Record-ID"] = capture.id
        if capture.truncated:
            fields["WARC-Truncated"] = capture.truncated
        with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as block:
            self._write_block(capture, block)
            return self._write_http("response", sent.url, block, fields)

    def _write_block(self, capture: Capture, block: IO[bytes]) -> None:
        """Write the response as it came, unless readers would then find a different payload.

        WARC 1.1 digests a payload without its chunk framing, and warcio verifies it with the
        framing. So the framing is left out, and the headers that announce it are renamed.
        """
        head, body = capture.head, capture.body
        tidied = tidy(head.rstrip(b"\r\n"))
        meant = self._parser.parse(io.BytesIO(tidied))
        read = self._parser.parse(stream := io.BytesIO(head))
        coding, length = map(meant.get_header, ("Transfer-Encoding", "Content-Length"))
        if stream.tell() < len(head) or (read.get_header("Transfer-Encoding") and not coding):
            head = tidied
        block.write(_FRAMING.sub(b"X-Crawler-", head) if coding else head)
        if length and length.isdecimal() and int(length) < body.seek(0, io.SEEK_END):
            body.truncate(int(length))
        body.seek(0)
        (_copy_chunks if coding else shutil.copyfileobj)(body, block)

    def _write_http(self, kind: str, url: str, block: IO[bytes], fields: Mapping[str, str]) -> str:
        size = block.seek(0, io.SEEK_END)
        block.seek(0)
        head = self._parser.parse(block)
        record = self._writer.create_warc_record(
            url, kind, block, size - block.tell(), warc_headers_dict=fields, http_headers=head
        )
        # The payload's digest is now set. warcio would reformat the headers, so pass one raw block.
        block.seek(0)
        record.http_headers, record.length = None, size
        return self._write(record)

    def _write_not_modified(self, url: str, capture: Capture, fields: Mapping[str, str]) -> str:
        """Write a 304 as a revisit record, with its headers in a metadata record.

        If the revisit record had the headers, pywb would replay an empty page, not the earlier one.
        """
        refers = {"WARC-Profile": _NOT_MODIFIED, "WARC-Refers-To-Target-URI": url}
        refers.update(
            zip(("WARC-Refers-To-Date", "WARC-Refers-To"), capture.refers_to, strict=False)
        )
        create = self._writer.create_warc_record
        revisit = self._write(create(url, "revisit", warc_headers_dict={**fields, **refers}))
        kept, beside = b"Status-Line: " + capture.head, {**fields, "WARC-Concurrent-To": revisit}
        self._write(create(url, "metadata", io.BytesIO(kept), len(kept), warc_headers_dict=beside))
        return revisit

    def _write(self, record: Any) -> str:
        self._writer.write_record(record)
        return str(record.rec_headers.get_header("WARC-Record-ID"))


def _copy_chunks(body: IO[bytes], block: IO[bytes]) -> None:
    """Copy the data of a chunked body, up to its last chunk or as far as it goes."""
    while (size := _CHUNK_SIZE.match(body.readline(_LONGEST_READ))) and (left := int(size[1], 16)):
        while data := body.read(min(left, _LONGEST_READ)):
            left -= block.write(data)
        body.readline(_LONGEST_READ)
