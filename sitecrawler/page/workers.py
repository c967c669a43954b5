"""A worker process that may die or get stuck without harm to the crawl.

The event loop talks to it over a socket. `ProcessPoolExecutor` would put two threads in between,
whose waits for the GIL cost a small page as much as parsing it.
"""

import asyncio
import multiprocessing
import pickle
import signal
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import TypeVar, cast

from sitecrawler.page.worker_process import HEAD, message, serve

_T = TypeVar("_T")
_SOCKET_BUFFER = 4 * 1024 * 1024  # so that the process has work while the event loop is busy


class WorkerLostError(Exception):
    """The process has died, or was killed for taking too long."""


class Worker(asyncio.Protocol):
    """One process, and the calls that wait for its replies."""

    def __init__(self) -> None:
        self.is_ready = False  # it has made its imports
        self.is_lost = False
        self.cpu_seconds = 0.0  # of the calls that it has answered
        self._loop = asyncio.get_running_loop()
        self._calls: deque[tuple[asyncio.Future[bytes | None], float]] = deque()
        self._unsent: list[bytes] = []
        self._unread = bytearray()
        self._transport: asyncio.Transport | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._heard_at = 0.0
        self._socket, theirs = socket.socketpair()
        for end in (self._socket, theirs):
            with suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
        spawn = multiprocessing.get_context("spawn")
        self._process = spawn.Process(target=serve, args=(theirs,), daemon=True)
        with theirs, _without_main(), _without_interrupts():
            self._process.start()
        connect = self._loop.create_connection(lambda: self, sock=self._socket)
        self._connecting = self._loop.create_task(connect)

    @classmethod
    def start(cls) -> "Worker | None":
        # The system may allow no more processes, and a daemonic process may have no children.
        with suppress(OSError, AssertionError):
            return cls()
        return None

    @property
    def open_calls(self) -> int:
        return len(self._calls)

    @property
    def ran_out_of_time(self) -> bool:
        return self._process.exitcode == -getattr(signal, "SIGPROF", 1)

    async def call(self, work: Callable[[], _T], cpu_seconds: float, patience: float) -> _T:
        """Return the function's result, or raise its error or `WorkerLostError`.

        The process is ended if the call takes over `cpu_seconds`, or if it is silent for
        `patience` seconds.
        """
        if self.is_lost:
            raise WorkerLostError
        self._unsent.append(message(work, cpu_seconds))
        if len(self._unsent) == 1:
            self._loop.call_soon(self._send)
        if not self._calls:
            self._heard_at = self._loop.time()
        self._calls.append((reply := self._loop.create_future(), patience))
        self._timer = self._timer or self._loop.call_later(patience, self._check)
        if (pickled := await reply) is None:
            raise WorkerLostError
        result, error = pickle.loads(pickled)
        if error:
            raise error
        return cast(_T, result)

    def close(self) -> None:
        if self.is_lost:
            return
        self.is_lost = True
        self._process.kill()  # a stopped process would be waited for for ever
        self._process.join()
        if self._transport:
            self._transport.abort()
        if self._timer:
            self._timer.cancel()
        while self._calls:
            self._answer(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._send()

    def connection_lost(self, error: Exception | None) -> None:
        self.close()

    def data_received(self, data: bytes) -> None:
        self._heard_at, unread = self._loop.time(), self._unread
        unread += data
        while len(unread) >= HEAD.size:
            length, seconds = HEAD.unpack_from(unread)
            if len(unread) < (end := HEAD.size + length):
                break
            if self.is_ready:
                self.cpu_seconds += seconds
                self._answer(bytes(unread[HEAD.size : end]))
            self.is_ready = True
            del unread[:end]

    def _send(self) -> None:
        """Send the calls of one turn of the event loop together, so that the process wakes once."""
        if self._transport and not self.is_lost:
            self._transport.write(b"".join(self._unsent))
            self._unsent.clear()

    def _answer(self, pickled: bytes | None) -> None:
        reply, _ = self._calls.popleft()
        if not reply.done():
            reply.set_result(pickled)

    def _check(self) -> None:
        """End a process that has been silent for too long. What it has sent is read before this."""
        self._timer = None
        if not self._calls:
            return
        if (due := self._heard_at + self._calls[0][1]) > self._loop.time():
            self._timer = self._loop.call_at(due, self._check)
        else:
            self.close()


@contextmanager
def _without_main() -> Iterator[None]:
    """Hide the main script from a spawned process, which would run it and start a second crawl."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextmanager
def _without_interrupts() -> Iterator[None]:
    """Block SIGINT. A new process inherits that, so a Ctrl-C as it starts prints no traceback."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
