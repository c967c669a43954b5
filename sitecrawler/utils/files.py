"""Locks, devices, and the process's limit on open files."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

_WITHOUT_A_LIMIT = 1024


def most_connections() -> int:
    """Return the limit on active connections, and on idle ones: a third of the open files."""
    if sys.platform == "win32":
        return _WITHOUT_A_LIMIT
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(1, limit // 3) if limit > 0 else _WITHOUT_A_LIMIT


def lock(descriptor: int, is_shared: bool = False) -> bool:
    """Lock a file until it is closed. Return False if another process has the lock."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except OSError as error:  # any other error means that the disk has no locks
            return not isinstance(error, BlockingIOError)
    return True


def locked(path: Path) -> IO[bytes] | None:
    """Open or create a file for appending, and lock it. Return None if another process has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while lock((file := path.open("a+b")).fileno()):
        # The last holder of the lock may have replaced or deleted the file since it was opened.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        file.close()
    file.close()
    return None


def is_device(path: Path) -> bool:
    """Whether the path is a device or a pipe. Standard output counts even if it is a file."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not path.is_file())


def open_device(device: Path) -> IO[bytes]:
    """Open a device without truncating it, since /dev/stdout may be a file opened with >>."""
    file = os.fdopen(os.open(device, os.O_WRONLY), "wb")
    if file.seekable():
        file.seek(0, os.SEEK_END)
    return file


def with_tag(name: str, tag: str) -> str:
    """Return the name with the tag before its extension, as in pages-2.jsonl.gz."""
    stem, extension = os.path.splitext(name)
    return (with_tag(stem, tag) if extension == ".gz" else stem + tag) + extension
