"""A second process to call functions in. It may die or get stuck without harm to the crawl."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, TypeVar

_T = TypeVar("_T")


class Helper:
    def __init__(self) -> None:
        with _without_main():
            others = set(multiprocessing.active_children())
            self._executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)
            self.started = self._executor.submit(os.getpid)
            self._processes = set(multiprocessing.active_children()) - others

    @classmethod
    def start(cls) -> "Helper | None":
        # Some containers have no semaphores, and a daemonic process may have no children.
        with suppress(OSError, NotImplementedError, AssertionError):
            return cls()
        return None

    @property
    def exit_code(self) -> int | None:
        """Known once it is closed."""
        return next((process.exitcode for process in self._processes), None)

    async def call(self, seconds: float, function: Callable[..., _T], *arguments: Any) -> _T:
        """Raises BrokenExecutor if the helper is gone, or is killed for taking longer."""
        call = asyncio.wrap_future(self._executor.submit(function, *arguments))
        if not (await asyncio.wait([call], timeout=seconds))[0]:
            self._kill()
        return await call

    def close(self) -> None:
        self._kill()  # a stopped process would be waited for for ever
        self._executor.shutdown(cancel_futures=True)

    def _kill(self) -> None:
        for process in self._processes:
            process.kill()
        # The executor holds these ends too, and would wait for the rest of a message for ever.
        with suppress(AttributeError):
            self._executor._result_queue._writer.close()  # type: ignore[attr-defined]
            if sys.version_info < (3, 11, 5):  # later ones close it themselves
                self._executor._call_queue._reader.close()  # type: ignore[attr-defined]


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
