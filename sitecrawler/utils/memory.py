"""The process's memory: its collector, and a passing limit for native code that has none."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Pages make many objects and few cycles.
GC_THRESHOLDS = (20_000, 20, 50)


@contextmanager
def at_most(more_bytes: int) -> Iterator[None]:
    """Allocations fail once the process has grown by so much. Only Linux enforces it."""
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
