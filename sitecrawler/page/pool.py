"""Runs CPU-bound work on pages in other processes.

Threads gain nothing here, as most of the work holds the GIL. The pool takes work that needs only a
page's bytes, such as a `Job`. Whatever needs the crawl's state stays on the event loop.

The pool starts after 20 pages and 500 kB, if there is a second core. It grows to as many processes
as keep pace with the event loop, and at most to the number of cores or 16. If it breaks, it starts
again after twice as much work as the time before. It only saves time: while it is not yet needed,
starting, stuck or broken, the caller does the work itself. The caller also does a page of under 1
kB, which costs as much to send as to parse.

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
import time
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from sitecrawler.net.failures import StoppingError
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.page.workers import Worker, WorkerLostError

# Sizes are in bytes of HTML to parse, or work that takes as long.
FIELDS_WEIGHT = 3  # a page with content or fields takes this many times as long
_SMALLEST = 1024  # under this, sending a page costs as much as parsing it
_SIZE_BEFORE_STARTING = 500_000  # about what starting a process costs
_PAGES_BEFORE_STARTING = 20
_MOST_PROCESSES = 16  # the event loop could not feed more
_LEAST_SECONDS_MEASURED = 0.2
_LONGEST_CALL = 5.0
_CPU_SECONDS = 10.0
_CPU_SECONDS_A_BYTE = 2e-6
_WALL_CLOCK_FACTOR = 5

_T = TypeVar("_T")


class Pool:
    """A process pool that starts on demand."""

    def __init__(self) -> None:
        self._most_processes = min(_cores(), _MOST_PROCESSES)
        self.waiting = 0
        self._pages = self._size = 0  # of the work that was left to callers
        self._began = 0.0  # our seconds of CPU when the pool took over
        self._patience = 1  # multiplies the work before a start, and doubles at each start
        self._workers: list[Worker] = []
        self._isolated: Worker | None = None
        self._isolated_lock = asyncio.Lock()
        self._is_closed = False

    async def run(self, size: int, work: Callable[[], _T]) -> _T | None:
        """Return the work's result, or None if the pool did not do it or it failed.

        The caller then does the work itself, and so gets any error that the work raises.
        """
        if size < _SMALLEST or not (worker := self._choose(size)):
            return None
        seconds = _LONGEST_CALL + _CPU_SECONDS_A_BYTE * size
        self.waiting += 1
        try:
            return await worker.call(work, seconds, seconds)
        except Exception:
            return None
        finally:
            self.waiting -= 1

    def _choose(self, size: int) -> Worker | None:
        """Return the ready process with the least to do, and start one if that is due."""
        workers = self._workers
        if any(each.is_lost for each in workers):
            self._stop()
        if not workers:
            self._start_when_due(size)
        if not (ready := [each for each in workers if each.is_ready]):
            self._began = time.process_time()
            return None
        worker = min(ready, key=attrgetter("open_calls"))
        if worker.open_calls and len(ready) == len(workers) < self._most_processes:
            own_seconds = max(time.process_time() - self._began, _LEAST_SECONDS_MEASURED)
            if sum(each.cpu_seconds for each in workers) > len(workers) * own_seconds:
                self._add()
        return worker

    def _start_when_due(self, size: int) -> None:
        self._pages, self._size = self._pages + 1, self._size + size
        is_due = min(self._pages / _PAGES_BEFORE_STARTING, self._size / _SIZE_BEFORE_STARTING)
        if is_due >= self._patience and self._most_processes > 1 and not self._is_closed:
            self._pages = self._size = 0
            self._patience *= 2
            self._add()

    def _add(self) -> None:
        if worker := Worker.start():
            self._workers.append(worker)
        elif self._workers:
            self._most_processes = len(self._workers)

    def _stop(self) -> None:
        while self._workers:
            self._workers.pop().close()

    async def run_apart(self, size: int, function: Callable[..., _T], *arguments: Any) -> _T:
        """Call the function alone in a process, with a time limit that suits `size`.

        If no process can be started, call it here.
        """
        work, seconds = partial(function, *arguments), _CPU_SECONDS + _CPU_SECONDS_A_BYTE * size
        async with self._isolated_lock:
            # The first process may have been lost by no fault of the page's.
            for is_last in (False, True):
                worker = self._isolated = self._isolated or (
                    None if self._is_closed else Worker.start()
                )
                if worker is None:
                    break
                try:
                    return await worker.call(work, seconds, _WALL_CLOCK_FACTOR * seconds)
                except WorkerLostError:
                    self._isolated = None
                    if self._is_closed or not worker.is_ready:
                        break
                    if is_last or worker.ran_out_of_time:
                        raise TooNestedError(f"it takes over {seconds:.0f} s to parse") from None
        if self._is_closed:
            raise StoppingError
        return work()

    def close(self) -> None:
        self._is_closed = True
        self._stop()
        if self._isolated:
            self._isolated.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
