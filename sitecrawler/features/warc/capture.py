"""Holds one request and its response, as they went over the wire."""

import tempfile
import uuid
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

_BYTES_IN_MEMORY = 512 * 1024


class Capture:
    """A `WireCapture` that never raises, since an error would be blamed on the site."""

    def __init__(self) -> None:
        self.date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        self.id = f"<urn:uuid:{uuid.uuid4()}>"  # of the response's record
        self.refers_to: Sequence[str] = ()  # the date and id of the record that a 304 stands for
        self.line = ""  # the request line, or empty if nothing was sent
        self.headers: list[tuple[str, str]] = []
        self.head = b""  # the response's status line and headers, or empty if none came
        self.body = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self.address = ""
        self.truncated = "unspecified"  # the value of WARC-Truncated, or empty for a whole body
        self.error: OSError | None = None
        self.is_over = False

    @property
    def status(self) -> bytes:
        """The response's status code, or empty if none came."""
        return b"".join(self.head.split(None, 2)[1:2])

    def sent(self, line: str, headers: Iterable[tuple[str, str]]) -> None:
        self.line, self.headers = line, list(headers)

    def head_received(self, head: bytes) -> None:
        self.head = head

    def received(self, data: bytes) -> None:
        if not (self.is_over or self.error):
            try:
                self.body.write(data)
            except OSError as error:
                self.error = error
