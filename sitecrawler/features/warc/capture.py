"""One request and its answer, as they went over the wire."""

import tempfile
import uuid
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

_BYTES_IN_MEMORY = 512 * 1024


class Capture:
    """A `WireCapture`. It never raises, as the connection would take that for the site's fault."""

    def __init__(self) -> None:
        self.date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        self.id = f"<urn:uuid:{uuid.uuid4()}>"  # of the answer's record
        self.refers_to: Sequence[str] = ()  # the date and id of the record that a 304 stands for
        self.line = ""  # empty if nothing was sent
        self.headers: list[tuple[str, str]] = []
        self.head = b""  # empty if nothing was answered
        self.body = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self.address = ""
        self.truncated = "unspecified"  # why the body is not whole, in WARC's words, or empty
        self.error: OSError | None = None
        self.is_over = False

    @property
    def status(self) -> bytes:
        """Empty if nothing was answered."""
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
