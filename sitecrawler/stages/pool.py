"""Parses and compresses large pages in a second process, on a second core.

Threads gain nothing here, as most of the work holds the interpreter's lock. The pool only saves
time: whenever it is starting, busy, stuck or broken, the page is parsed on the event loop.

A page so large that the parser might take minutes is the exception. It goes to a helper of its own,
where it can be stopped.
"""

import asyncio
import os
import signal
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from sitecrawler.extract.directives import Declared
from sitecrawler.extract.document import Document, TooNestedError, parse_document
from sitecrawler.extract.media import decode
from sitecrawler.extract.nesting import may_be_slow
from sitecrawler.fetch.failures import StoppingError
from sitecrawler.stages.helper import Helper
from sitecrawler.store.compression import pack_html

# Under this size, sending a page costs as much as parsing it.
_SMALLEST = 2 * 1024
_PAGES_BEFORE_STARTING = 20
_MOST_WAITING = 3 * 1024 * 1024
_BYTES_A_CALL = 256 * 1024
_MOST_CALLS = 3  # so that the next is always there when one ends
_LONGEST_CALL = 5.0
_CPU_SECONDS = 10.0
_CPU_SECONDS_A_BYTE = 2e-6
_WALL_FACTOR = 5


class Job(NamedTuple):
    body: bytes
    url: str
    content_type: str
    max_nesting: int
    next_selector: str | None
    keeps_routes: bool
    packs_html: bool
    declared: Declared | None = None  # only if its references are wanted

    def run(self) -> tuple[Document, bytes]:
        """The document, and its HTML as the ledger keeps it."""
        document = parse_document(*self[:6])
        if self.declared is not None:
            from sitecrawler.extract.references import page_references

            html, base = document.html, document.base
            document.references = page_references(html, base, self.declared, document.codec)
        return document, pack_html(document.base, document.html) if self.packs_html else b""


_T = TypeVar("_T")
_Parsed = tuple[Document, bytes]
_Reply = asyncio.Future[_Parsed | None]


class Pool:
    """Pages go in batches, since each call wakes two threads that contend for the lock."""

    def __init__(self) -> None:
        self._large_pages = 0
        self._bytes_waiting = 0
        self._calls: set[asyncio.Task[None]] = set()
        self._unsent: deque[tuple[Job, _Reply]] = deque()
        self._helper: Helper | None = None
        self._guard: Helper | None = None
        self._turn = asyncio.Lock()
        self._is_closed = False

    async def run(self, job: Job) -> _Parsed:
        parsed = None
        if len(job.body) >= _SMALLEST and may_be_slow(job.body):
            parsed = await self.run_apart(len(job.body), _run_one, job)
        elif len(job.body) >= _SMALLEST:
            parsed = await self._run_in_a_batch(job)
        if not parsed:
            return job.run()  # an error of the page's own comes again, with its traceback
        parsed[0].html = decode(job.body, job.content_type, job.url)[0]
        return parsed

    async def _run_in_a_batch(self, job: Job) -> _Parsed | None:
        self._large_pages += 1
        if self._large_pages == _PAGES_BEFORE_STARTING and _cores() > 1:
            self._helper = Helper.start()
        if not (self._helper and self._helper.started.done()):
            return None
        if self._bytes_waiting > _MOST_WAITING:
            return None
        loop = asyncio.get_running_loop()
        reply: _Reply = loop.create_future()
        self._unsent.append((job, reply))
        self._bytes_waiting += len(job.body)
        if len(self._unsent) == 1:
            loop.call_soon(self._send)
        return await reply

    def _send(self) -> None:
        while self._unsent and len(self._calls) < _MOST_CALLS:
            batch, size = [], 0
            while self._unsent and size < _BYTES_A_CALL:
                batch.append(self._unsent.popleft())
                size += len(batch[-1][0].body)
            self._calls.add(call := asyncio.create_task(self._call(batch)))
            call.add_done_callback(self._called)

    async def _call(self, batch: list[tuple[Job, _Reply]]) -> None:
        assert self._helper
        results: list[_Parsed | None] = [None] * len(batch)
        with suppress(Exception):  # the pool is broken
            results = await self._helper.call(_LONGEST_CALL, _run_all, [job for job, _ in batch])
        for (job, reply), parsed in zip(batch, results, strict=True):
            self._bytes_waiting -= len(job.body)
            if not reply.done():
                reply.set_result(parsed)

    def _called(self, call: asyncio.Task[None]) -> None:
        self._calls.discard(call)
        self._send()

    async def run_apart(self, size: int, function: Callable[..., _T], *arguments: Any) -> _T:
        """Within a time that suits a body of that size, unless no helper can be had."""
        seconds = _CPU_SECONDS + _CPU_SECONDS_A_BYTE * size
        async with self._turn:
            # The first helper may have been lost by no fault of the page's.
            for is_last in (False, True):
                helper = self._guard = self._guard or (None if self._is_closed else Helper.start())
                if helper is None:
                    break
                try:
                    return await helper.call(
                        _WALL_FACTOR * seconds, _in_time, seconds, function, *arguments
                    )
                except BrokenExecutor:
                    helper.close()
                    self._guard = None
                    if self._is_closed or helper.started.cancelled() or helper.started.exception():
                        break
                    if is_last or helper.exit_code == -getattr(signal, "SIGPROF", 1):
                        raise TooNestedError(f"it takes over {seconds:.0f} s to parse") from None
        if self._is_closed:
            raise StoppingError
        return function(*arguments)

    def close(self) -> None:
        self._is_closed = True
        for helper in filter(None, (self._helper, self._guard)):
            helper.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_time(seconds: float, function: Callable[..., _T], *arguments: Any) -> _T:
    """The parser cannot be interrupted, so the timer's signal is left to end the process."""
    set_timer = getattr(signal, "setitimer", None)
    if set_timer:
        set_timer(signal.ITIMER_PROF, seconds)
    try:
        return function(*arguments)
    finally:
        if set_timer:
            set_timer(signal.ITIMER_PROF, 0)


def _run_one(job: Job) -> _Parsed:
    document, packed = job.run()
    document.html = ""  # decoding it again is quicker than sending it back
    return document, packed


def _run_all(jobs: list[Job]) -> list[_Parsed | None]:
    results: list[_Parsed | None] = [None] * len(jobs)
    for place, job in enumerate(jobs):
        with suppress(BaseException):  # a native library's panic is no Exception
            results[place] = _run_one(job)
    return results
