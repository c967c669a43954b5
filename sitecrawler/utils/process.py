"""Controls this process: its memory, and Ctrl-C while the event loop is blocked."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sitecrawler.utils.errors import CrawlError, ExitCode

# The garbage collector runs rarely, since pages make many objects and few cycles.
GC_THRESHOLDS = (20_000, 20, 50)
# Importing makes no garbage, and fewer objects than this, so no collection interrupts it.
GC_THRESHOLD_AT_START = 250_000


@contextmanager
def at_most(more_bytes: int) -> Iterator[None]:
    """Make allocations fail once the process has grown by so much. Only Linux enforces it."""
    if sys.platform != "linux":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    with suppress(OSError), open("/proc/self/statm", "rb", buffering=0) as sizes:
        limit = int(sizes.read(100).split()[0]) * resource.getpagesize() + more_bytes
        if soft == resource.RLIM_INFINITY or limit < soft:
            resource.setrlimit(resource.RLIMIT_AS, (limit, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


class InterruptError(CrawlError):
    """A Ctrl-C or SIGTERM that came before the crawl began."""

    exit_code = ExitCode.UNFINISHED


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C end a wait that blocks the event loop, where Scrapy's handler cannot run."""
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
