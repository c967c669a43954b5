"""Parses and compresses large pages in a second process, on a second core.

Threads gain nothing here, as most of the work holds the interpreter's lock. The pool only saves
time: whenever it is starting, busy, stuck or broken, the page is parsed on the event loop.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import NamedTuple

from sitecrawler.extract.document import Document, parse_document
from sitecrawler.extract.media import decode
from sitecrawler.store.compression import pack_html

# Under this size, sending a page costs as much as parsing it.
_SMALLEST = 2 * 1024
_LARGEST = 4 * 1024 * 1024
_PAGES_BEFORE_STARTING = 20
_MOST_WAITING = 3 * 1024 * 1024
_BYTES_A_CALL = 256 * 1024
_MOST_CALLS = 3  # so that the next is always there when one ends
_LONGEST_CALL = 5.0


class Job(NamedTuple):
    body: bytes
    url: str
    content_type: str
    max_nesting: int
    next_selector: str | None
    packs_html: bool

    def run(self) -> tuple[Document, bytes]:
        """The document, and its HTML as the ledger keeps it."""
        document = parse_document(*self[:5])
        return document, pack_html(document.base, document.html) if self.packs_html else b""


_Parsed = tuple[Document, bytes]
_Reply = asyncio.Future[_Parsed | None]


class Pool:
    """Pages go in batches, since each call wakes two threads that contend for the lock."""

    def __init__(self) -> None:
        self._large_pages = 0
        self._bytes_waiting = 0
        self._calls: set[asyncio.Task[None]] = set()
        self._unsent: deque[tuple[Job, _Reply]] = deque()
        self._executor: ProcessPoolExecutor | None = None
        self._processes: set[BaseProcess] = set()
        self._started: Future[int] = Future()

    async def run(self, job: Job) -> _Parsed:
        if not _SMALLEST <= len(job.body) <= _LARGEST:
            return job.run()
        self._large_pages += 1
        if self._large_pages == _PAGES_BEFORE_STARTING and _cores() > 1:
            self._start()
        if not self._started.done() or self._bytes_waiting > _MOST_WAITING:
            return job.run()
        loop = asyncio.get_running_loop()
        reply: _Reply = loop.create_future()
        self._unsent.append((job, reply))
        self._bytes_waiting += len(job.body)
        if len(self._unsent) == 1:
            loop.call_soon(self._send)
        if not (parsed := await reply):
            return job.run()  # an error of the page's own comes again, with its traceback
        parsed[0].html = decode(job.body, job.content_type, job.url)[0]
        return parsed

    def _send(self) -> None:
        while self._unsent and len(self._calls) < _MOST_CALLS:
            batch, size = [], 0
            while self._unsent and size < _BYTES_A_CALL:
                batch.append(self._unsent.popleft())
                size += len(batch[-1][0].body)
            self._calls.add(call := asyncio.create_task(self._call(batch)))
            call.add_done_callback(self._called)

    async def _call(self, batch: list[tuple[Job, _Reply]]) -> None:
        assert self._executor
        results: list[_Parsed | None] = [None] * len(batch)
        with suppress(Exception):  # the pool is broken
            call = asyncio.wrap_future(self._executor.submit(_run_all, [job for job, _ in batch]))
            if not (await asyncio.wait([call], timeout=_LONGEST_CALL))[0]:
                self._kill()
            results = await call
        for (job, reply), parsed in zip(batch, results, strict=True):
            self._bytes_waiting -= len(job.body)
            if not reply.done():
                reply.set_result(parsed)

    def _called(self, call: asyncio.Task[None]) -> None:
        self._calls.discard(call)
        self._send()

    def close(self) -> None:
        if self._executor:
            self._kill()  # a stopped process would be waited for for ever
            self._executor.shutdown(cancel_futures=True)

    def _kill(self) -> None:
        for process in self._processes:
            process.kill()
        # The executor holds these ends too, and would wait for the rest of a message for ever.
        with suppress(AttributeError):
            self._executor._result_queue._writer.close()  # type: ignore[union-attr]
            self._executor._call_queue._reader.close()  # type: ignore[union-attr]

    def _start(self) -> None:
        # Some containers have no semaphores, and a daemonic process may have no children.
        with suppress(OSError, NotImplementedError, AssertionError), _without_main():
            others = set(multiprocessing.active_children())
            executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)
            self._executor, self._started = executor, executor.submit(os.getpid)
            self._processes = set(multiprocessing.active_children()) - others


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _without_main() -> Iterator[None]:
    """A spawned process runs the main script again, and a user's would start a second crawl."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _prepare() -> None:
    """Leave Ctrl-C to the crawl, and never outlive it."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _run_all(jobs: list[Job]) -> list[_Parsed | None]:
    results: list[_Parsed | None] = [None] * len(jobs)
    for place, job in enumerate(jobs):
        with suppress(BaseException):  # a native library's panic is no Exception
            document, packed = job.run()
            document.html = ""  # decoding it again is quicker than sending it back
            results[place] = document, packed
    return results
