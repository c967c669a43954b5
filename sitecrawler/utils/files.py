"""The process's limit on open files."""

import sys

_WITHOUT_A_LIMIT = 1024


def most_connections() -> int:
    """How many may be in use, and how many idle: a third each, and the rest is for other files."""
    if sys.platform == "win32":
        return _WITHOUT_A_LIMIT
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(1, limit // 3) if limit > 0 else _WITHOUT_A_LIMIT
