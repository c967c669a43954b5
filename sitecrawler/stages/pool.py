"""Parses and compresses large pages in a second process, on a second core.

Threads gain nothing here, as most of the work holds the interpreter's lock. The pool only saves
time: whenever it is starting, busy or broken, the page is parsed on the event loop.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import NamedTuple

from sitecrawler.extract.document import Document, parse_document
from sitecrawler.extract.media import decode
from sitecrawler.store.packing import pack_html

# Under this size, sending a page costs as much as parsing it.
_SMALLEST = 6 * 1024
_LARGEST = 4 * 1024 * 1024
_PAGES_BEFORE_STARTING = 20
_MOST_WAITING = 1024 * 1024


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


class Pool:
    def __init__(self) -> None:
        self._large_pages = 0
        self._bytes_waiting = 0
        self._executor: ProcessPoolExecutor | None = None
        self._started: Future[int] = Future()

    async def run(self, job: Job) -> tuple[Document, bytes]:
        if not _SMALLEST <= len(job.body) <= _LARGEST:
            return job.run()
        self._large_pages += 1
        if self._large_pages == _PAGES_BEFORE_STARTING and _cores() > 1:
            self._start()
        if self._executor and self._started.done() and self._bytes_waiting <= _MOST_WAITING:
            self._bytes_waiting += len(job.body)
            try:
                # An error of the page's own comes again below, where it has a traceback.
                with suppress(Exception):
                    document, packed = await asyncio.wrap_future(self._executor.submit(_run, job))
                    document.html = decode(job.body, job.content_type, job.url)[0]
                    return document, packed
            finally:
                self._bytes_waiting -= len(job.body)
        return job.run()

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)

    def _start(self) -> None:
        # Some containers have no semaphores, and a daemonic process may have no children.
        with suppress(OSError, NotImplementedError, AssertionError), _without_main():
            executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)
            self._executor, self._started = executor, executor.submit(os.getpid)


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


def _run(job: Job) -> tuple[Document, bytes]:
    try:
        document, packed = job.run()
    except BaseException as error:  # a native library's panic is no Exception
        raise RuntimeError(repr(error)) from None
    document.html = ""  # decoding it again is quicker than sending it back
    return document, packed
