"""Ctrl-C in a wait that blocks the event loop, where Scrapy's handler would never get its turn."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sitecrawler.utils.errors import CrawlError, ExitCode


class InterruptError(CrawlError):
    exit_code = ExitCode.UNFINISHED


@contextmanager
def interruptible() -> Iterator[None]:
    with ExitStack() as handlers:
        is_main = threading.current_thread() is threading.main_thread()
        for number in (signal.SIGINT, signal.SIGTERM) if is_main else ():
            if callable(before := signal.getsignal(number)):
                handlers.callback(signal.signal, number, before)
                signal.signal(number, signal.default_int_handler)
        try:
            yield
        except KeyboardInterrupt:
            raise InterruptError("Interrupted before anything was fetched.") from None
