"""Parses and compresses large pages in a second process, on a second core.

Threads gain nothing here, as most of the work holds the interpreter's lock. The process only
saves time: whenever it is absent, busy or fails, the page is parsed on the event loop.
"""

import asyncio
import contextlib
import os
import pickle
import socket
import subprocess
import sys
from collections import deque

from sitecrawler.extract.document import Document, parse_document
from sitecrawler.extract.media import decode
from sitecrawler.model.records import pack_html

# Under this size, sending a page costs as much as parsing it.
_SMALLEST = 6 * 1024
_LARGEST = 4 * 1024 * 1024
_PAGES_BEFORE_STARTING = 20
_MOST_WAITING = 1024 * 1024

Parsed = tuple[Document, bytes]  # and its HTML as the ledger keeps it


class SideParser:
    def __init__(self, max_nesting: int, next_selector: str | None) -> None:
        self._options = (max_nesting, next_selector)
        self._large_pages = 0
        self._task: asyncio.Task[None] | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._waiting: deque[tuple[int, asyncio.Future[Parsed | None]]] = deque()

    async def parse(self, body: bytes, url: str, content_type: str) -> Parsed | None:
        """None if the caller is to parse it."""
        if not _SMALLEST <= len(body) <= _LARGEST:
            return None
        self._large_pages += 1
        if self._large_pages == _PAGES_BEFORE_STARTING and _has_a_second_core():
            self._task = asyncio.create_task(self._run())
        if self._writer is None or sum(size for size, _ in self._waiting) > _MOST_WAITING:
            return None
        reply: asyncio.Future[Parsed | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((len(body), reply))
        self._writer.write(pickle.dumps((body, url, content_type, *self._options)))
        if parsed := await reply:
            parsed[0].html = decode(body, content_type, url)[0]  # quicker than sending it back
        return parsed

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        ours, theirs = socket.socketpair()
        # Our path, since the project may be an egg. Its own session, to keep Ctrl-C from it.
        script = f"import sys; sys.path = {sys.path!r}; from {__name__} import serve; serve()"
        with contextlib.suppress(OSError, EOFError), ours:
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-c", script],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            try:
                await self._relay(ours)
            finally:
                process.kill()
                process.wait()

    async def _relay(self, channel: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=channel, limit=_LARGEST)
        try:
            await reader.readexactly(1)
            self._writer = writer
            while True:
                size = int.from_bytes(await reader.readexactly(4))
                parsed = pickle.loads(await reader.readexactly(size))
                self._waiting.popleft()[1].set_result(parsed)
        finally:
            self._writer = None
            writer.transport.abort()
            while self._waiting:
                self._waiting.popleft()[1].set_result(None)


def _has_a_second_core() -> bool:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return os.name == "posix" and (cores or 1) > 1


def serve() -> None:
    """The second process. It ends when its socket does, so it never outlives the crawl."""
    channel = socket.socket(fileno=0)
    requests = channel.makefile("rb")
    channel.sendall(b"!")
    while True:
        arguments = pickle.load(requests)
        parsed: Parsed | None = None
        with contextlib.suppress(Exception):  # the crawl will meet the same error, and record it
            document = parse_document(*arguments)
            parsed = document, pack_html(document.base, document.html)
            document.html = ""
        reply = pickle.dumps(parsed)
        channel.sendall(len(reply).to_bytes(4) + reply)
