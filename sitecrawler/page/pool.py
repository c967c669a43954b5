"""Runs CPU-bound work on pages in other processes.

Threads gain nothing here, as most of the work holds the GIL. The pool takes work that needs only a
page's bytes, such as a `Job`. Whatever needs the crawl's state stays on the event loop.

The pool starts after 20 pages and 500 kB, if there is a second core. It grows to as many processes
as keep pace with the event loop, and at most to the number of cores or 16. If it breaks, it starts
again after twice as much work as the time before. It only saves time: while it is not yet needed,
starting, stuck or broken, the caller does the work itself. The caller also does a page of under 1
kB and a batch of under 8 kB, which cost as much to send as to parse.

A page's cost is bounded three times, and a page over any bound is `too_nested`:

1. `nesting` estimates the cost from the tags, before parsing.
2. On Linux, `tree` runs the parser under a limit on memory: 100 MB plus 100 times the page, and at
   most 1 GB. The limit grows with a SITECRAWLER_MAX_NESTING above 20,000.
3. A page of over 500 kB or 20,000 tags is not parsed on the event loop, where it could not be
   stopped, unless no process can be started. If the pool does not finish it, `Pool.run_apart` gives
   it a process of its own, which is ended after 10 s of CPU plus 2 s a megabyte, with as much
   again for each further page task.
"""

import asyncio
import os
import signal
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any, NamedTuple, TypeVar

from sitecrawler.net.failures import StoppingError
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.page.workers import Workers, each_of, in_time

# Sizes are in bytes of HTML to parse, or work that takes as long.
FIELDS_WEIGHT = 3  # a page with content or fields takes this many times as long
_SMALLEST = 1024  # under this, sending a page costs as much as parsing it
_SMALLEST_CALL = 8 * 1024  # the same, for a batch
_SIZE_BEFORE_STARTING = 500_000  # about what starting a process costs
_PAGES_BEFORE_STARTING = 20
_SIZE_OF_A_CALL = 100_000
_MOST_PROCESSES = 16  # the event loop could not feed more
_LEAST_SECONDS_MEASURED = 0.1
_LONGEST_CALL = 5.0
_CPU_SECONDS = 10.0
_CPU_SECONDS_A_BYTE = 2e-6
_WALL_CLOCK_FACTOR = 5

_T = TypeVar("_T")


class _Task(NamedTuple):
    """One piece of work that waits for the pool, with the future for its result."""

    size: int
    work: Callable[[], Any]
    reply: asyncio.Future[Any]


class Pool:
    """A process pool that starts on demand and sends its work in batches.

    Batches pay off because each call wakes two threads that contend for the GIL. The executor
    starts a process for each call that is open at once, so calls are kept few.
    """

    def __init__(self) -> None:
        self._processes = min(_cores(), _MOST_PROCESSES)
        self.waiting = 0
        self._pages = self._size = 0  # of the work that was left to callers
        self._seconds = self._began = 0.0  # of CPU: the pool's, and ours when it started
        self._most_calls = 2
        self._patience = 1  # multiplies the work before a start, and doubles at each start
        self._unsent: deque[_Task] = deque()
        self._size_unsent = self._size_sent = 0
        self._calls: set[asyncio.Task[None]] = set()
        self._workers: Workers | None = None
        self._isolated: Workers | None = None
        self._isolated_lock = asyncio.Lock()
        self._is_closed = False

    async def run(self, size: int, work: Callable[[], _T]) -> _T | None:
        """Return the work's result, or None if the pool did not do it or it failed.

        The caller then does the work itself, and so gets any error that the work raises.
        """
        if size < _SMALLEST or not self._is_ready(size):
            return None
        loop = asyncio.get_running_loop()
        reply: asyncio.Future[_T | None] = loop.create_future()
        self._unsent.append(_Task(size, work, reply))
        self._size_unsent += size
        if not self._calls or self._size_unsent >= _SIZE_OF_A_CALL:
            loop.call_soon(self._send)
        self.waiting += 1
        try:
            return await reply
        finally:
            self.waiting -= 1

    def _is_ready(self, size: int) -> bool:
        if self._workers:
            return self._workers.started.done()
        self._pages, self._size = self._pages + 1, self._size + size
        is_due = min(self._pages / _PAGES_BEFORE_STARTING, self._size / _SIZE_BEFORE_STARTING)
        if is_due >= self._patience and self._processes > 1 and not self._is_closed:
            self._workers = Workers.start(self._processes)
            self._pages = self._size = 0
            self._seconds, self._began = 0.0, time.process_time()
            self._patience *= 2
        return False

    def _send(self) -> None:
        while self._unsent and len(self._calls) < self._most_calls:
            if self._calls and self._size_unsent < _SIZE_OF_A_CALL:
                return
            batch, size = [], 0
            while self._unsent and size < _SIZE_OF_A_CALL:
                batch.append(self._unsent.popleft())
                size += batch[-1].size
            self._size_unsent -= size
            self._calls.add(call := asyncio.create_task(self._call(batch, size)))
            call.add_done_callback(self._called)

    def _keep_pace(self, spent: float) -> None:
        """Allow as many calls as keep pace with the event loop, plus one ready to start."""
        self._seconds += spent
        own_seconds = max(time.process_time() - self._began, _LEAST_SECONDS_MEASURED)
        self._most_calls = 1 + min(1 + int(self._seconds / own_seconds), self._processes)

    async def _call(self, batch: list[_Task], size: int) -> None:
        results: list[Any] = [None] * len(batch)
        self._size_sent += size
        if (workers := self._workers) and size >= _SMALLEST_CALL:
            seconds = _LONGEST_CALL + _CPU_SECONDS_A_BYTE * self._size_sent
            work = [task.work for task in batch]
            try:
                results, spent = await workers.call(seconds, in_time, seconds, each_of, work)
                self._keep_pace(spent)
            except BrokenExecutor:
                if workers is self._workers:
                    self._workers = None
                    workers.close()
            except Exception:  # as when a result cannot be sent back
                pass
        self._size_sent -= size
        for task, result in zip(batch, results, strict=True):
            if not task.reply.done():
                task.reply.set_result(result)

    def _called(self, call: asyncio.Task[None]) -> None:
        self._calls.discard(call)
        self._send()

    async def run_apart(self, size: int, function: Callable[..., _T], *arguments: Any) -> _T:
        """Call the function alone in a process, with a time limit that suits `size`.

        If no process can be started, call it here.
        """
        seconds = _CPU_SECONDS + _CPU_SECONDS_A_BYTE * size
        async with self._isolated_lock:
            # The first process may have been lost by no fault of the page's.
            for is_last in (False, True):
                workers = self._isolated = self._isolated or (
                    None if self._is_closed else Workers.start(1)
                )
                if workers is None:
                    break
                try:
                    return await workers.call(
                        _WALL_CLOCK_FACTOR * seconds, in_time, seconds, function, *arguments
                    )
                except BrokenExecutor:
                    workers.close()
                    self._isolated = None
                    if (
                        self._is_closed
                        or workers.started.cancelled()
                        or workers.started.exception()
                    ):
                        break
                    if is_last or workers.exit_code == -getattr(signal, "SIGPROF", 1):
                        raise TooNestedError(f"it takes over {seconds:.0f} s to parse") from None
        if self._is_closed:
            raise StoppingError
        return function(*arguments)

    def close(self) -> None:
        self._is_closed = True
        for workers in filter(None, (self._workers, self._isolated)):
            workers.close()
        self._workers = None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
