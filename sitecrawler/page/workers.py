"""Worker processes that may die or get stuck without harm to the crawl."""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from sitecrawler.utils.process import GC_THRESHOLDS

_T = TypeVar("_T")
_NO_LEAK = "ignore:resource_tracker:UserWarning"


class Workers:
    """A process executor that can be killed. It adds a process if none is idle, up to `most`."""

    def __init__(self, most: int) -> None:
        # After a kill, the resource tracker removes the pool's semaphores and warns of a leak.
        # It is a process of its own, which takes its filters from here.
        if _NO_LEAK not in sys.warnoptions:
            sys.warnoptions.append(_NO_LEAK)
        self._executor = ProcessPoolExecutor(most, multiprocessing.get_context("spawn"), _prepare)
        self._processes = self._executor._processes  # the executor drops this at shutdown
        with _without_main(), _without_interrupts():
            self.started = self._executor.submit(os.getpid)

    @classmethod
    def start(cls, most: int) -> "Workers | None":
        # Some containers have no semaphores, and a daemonic process may have no children.
        with suppress(OSError, NotImplementedError, AssertionError):
            return cls(most)
        return None

    @property
    def exit_code(self) -> int | None:
        """The first process's exit code, which is known after `close`."""
        return next((process.exitcode for process in self._processes.values()), None)

    async def call(self, seconds: float, function: Callable[..., _T], *arguments: Any) -> _T:
        """Call the function in a process, and kill all processes if it takes over `seconds`.

        Raises `BrokenExecutor` then, and whenever a process is gone.
        """
        with _without_main(), _without_interrupts():
            call = self._executor.submit(function, *arguments)

        def give_up() -> None:
            if not call.done():  # or it was the event loop that was slow
                self._kill()

        timer = asyncio.get_running_loop().call_later(seconds, give_up)
        try:
            return await asyncio.wrap_future(call)
        finally:
            timer.cancel()

    def close(self) -> None:
        self._kill()  # a stopped process would be waited for for ever
        self._executor.shutdown()

    def _kill(self) -> None:
        for process in list(self._processes.values()):
            process.kill()
        # The executor holds these ends too, and would wait for the rest of a message for ever.
        with suppress(AttributeError):
            self._executor._result_queue._writer.close()  # type: ignore[attr-defined]
            if sys.version_info < (3, 11, 5):  # later ones close it themselves
                self._executor._call_queue._reader.close()  # type: ignore[attr-defined]


def in_time(seconds: float, function: Callable[..., _T], *arguments: Any) -> _T:
    """Call the function with a CPU limit. The parser cannot be interrupted, so SIGPROF kills."""
    set_timer = getattr(signal, "setitimer", None)
    if set_timer:
        set_timer(signal.ITIMER_PROF, seconds)
    try:
        return function(*arguments)
    finally:
        if set_timer:
            set_timer(signal.ITIMER_PROF, 0)


def each_of(work: list[Callable[[], _T]]) -> tuple[list[_T | None], float]:
    """Return each function's result, or None if it failed, and the CPU seconds that all took."""
    began = time.process_time()
    results: list[_T | None] = [None] * len(work)
    for place, function in enumerate(work):
        with suppress(BaseException):  # a native library's panic is no Exception
            results[place] = function()
    return results, time.process_time() - began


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


def _prepare() -> None:
    """Leave Ctrl-C to the crawl, and never outlive it."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    import_module("sitecrawler.page.job")  # now, while the crawl still works for itself
    gc.freeze()
    gc.set_threshold(*GC_THRESHOLDS)
