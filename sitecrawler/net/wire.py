"""Works on a response's raw bytes: tidies its head for aiohttp, and lets a WARC capture it.

Tidying keeps a page from being lost to a malformed header. Browsers skip such lines, but no client
that was tried does. aiohttp and httpx refuse "Cache Control: none" and a line with no colon, and
aiohttp a repeated Content-Length. Twisted refuses the first. libcurl refuses the second, and two
Locations. urllib3 is not asynchronous.
"""

import asyncio
import re
from collections.abc import Iterable
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

import aiohttp
from aiohttp.client_proto import ResponseHandler

_END = re.compile(rb"\n\r?\n")
_FIELD = re.compile(rb"([!#$%&'*+.^_`|~0-9A-Za-z-]+)[ \t]*:")
_INTERIM = re.compile(rb"\S+ +1\d\d")
_LONGEST_HEAD = 1024 * 1024


class WireCapture(Protocol):
    """A receiver of one download's bytes, as they go over the wire."""

    def sent(self, line: str, headers: Iterable[tuple[str, str]]) -> None: ...

    def head_received(self, head: bytes) -> None:
        """Take the response's untidied head, with the empty line that ends it."""

    def received(self, data: bytes) -> None:
        """Take bytes of the body, with any chunk framing."""


# The capture of the download that the current task is making.
current_capture: ContextVar[WireCapture | None] = ContextVar("capture", default=None)


def tidy(head: bytes) -> bytes:
    """Return a valid head. `head` is the status line and the fields, without the empty line."""
    status, *lines = head.replace(b"\0", b" ").split(b"\n")
    fields: list[tuple[bytes, bytes]] = []
    for line in lines:
        line = line.replace(b"\r", b" ")
        if match := _FIELD.match(line):
            fields.append((match[1], line[match.end() :].strip()))
        elif line[:1] in (b" ", b"\t") and fields:
            fields[-1] = fields[-1][0], fields[-1][1] + b" " + line.strip()
    kept, lengths = [status.rstrip()], set[bytes]()
    is_chunked = has_location = False
    for name, value in fields:
        lowered = name.lower()
        if lowered == b"content-length":
            lengths.update(map(bytes.strip, value.split(b",")))
        elif lowered == b"transfer-encoding":
            is_chunked |= b"chunked" in value.lower()
        elif lowered != b"location":
            kept.append(name + b": " + value)
        elif value and not has_location:  # only the first Location counts
            kept.append(name + b": " + value)
            has_location = True
    if is_chunked:
        kept.append(b"Transfer-Encoding: chunked")
    else:  # lengths that differ are left for the parser to refuse
        kept += [b"Content-Length: " + length for length in sorted(lengths) if length.isdigit()]
    return b"\r\n".join([*kept, b"", b""])


class TidyingConnector(aiohttp.TCPConnector):
    """An aiohttp connector whose connections tidy each response's head."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._factory = partial(_Protocol, loop=asyncio.get_running_loop())  # type: ignore[assignment]


class _Protocol(ResponseHandler):
    """An aiohttp protocol that buffers each head, and tidies it before the parser sees it."""

    _head: bytes | None = None  # the part received so far, or None if no head is expected
    _requests = 0
    capture: WireCapture | None = None

    @property
    def was_idle(self) -> bool:
        """Whether the connection is a reused one, and nothing has arrived for this request."""
        return self._requests > 1 and self._head == b""

    def set_response_params(self, **options: Any) -> None:
        self._requests += 1
        self._head = b""
        super().set_response_params(**options)

    def data_received(self, data: bytes) -> None:
        if self.capture and self._head is None:
            self.capture.received(data)
        while self._head is not None and data:
            searched, data = max(0, len(self._head) - 2), (self._head + data).lstrip(b"\r\n")
            end = _END.search(data, searched)
            if (len(data) > _LONGEST_HEAD and not end) or not b"HTTP/".startswith(data[:5]):
                self._head = None  # for the parser to refuse
            elif not end:
                self._head = data
                return
            else:
                self._head = b"" if _INTERIM.match(data) else None
                if self.capture and self._head is None:
                    self.capture.head_received(data[: end.end()])
                    self.capture.received(data[end.end() :])
                head, data = tidy(data[: end.start()]), data[end.end() :]
                if self._head is None:
                    data = head + data
                elif not data:
                    return
        super().data_received(data)
