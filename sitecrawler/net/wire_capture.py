"""Lets a download be overheard, as it goes over the wire."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Protocol


class WireCapture(Protocol):
    def sent(self, line: str, headers: Iterable[tuple[str, str]]) -> None: ...

    def head_received(self, head: bytes) -> None:
        """Untidied, and with the empty line that ends it."""

    def received(self, data: bytes) -> None:
        """Of the body, with any framing."""


# That of the download which this task is making.
current_tap: ContextVar[WireCapture | None] = ContextVar("tap", default=None)
