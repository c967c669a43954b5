"""Locks, devices, and the process's limit on open files."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

_WITHOUT_A_LIMIT = 1024


def most_connections() -> int:
    """How many may be in use, and how many idle: a third each, and the rest is for other files."""
    if sys.platform == "win32":
        return _WITHOUT_A_LIMIT
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(1, limit // 3) if limit > 0 else _WITHOUT_A_LIMIT


def lock(descriptor: int, is_shared: bool = False) -> bool:
    """False if another process has the lock. It ends when the file is closed, or with a kill."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except OSError as error:  # any other error means that the disk has no locks
            return not isinstance(error, BlockingIOError)
    return True


def locked(path: Path) -> IO[bytes] | None:
    """The file, made if need be and opened to be added to. None if another process has its lock."""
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
    """Whether it is a device or a pipe. Standard output counts even where it leads to a file."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not path.is_file())


def open_device(device: Path) -> IO[bytes]:
    """It is not truncated, since /dev/stdout may lead to a file that the shell is appending to."""
    file = os.fdopen(os.open(device, os.O_WRONLY), "wb")
    if file.seekable():
        file.seek(0, os.SEEK_END)
    return file


def with_tag(name: str, tag: str) -> str:
    """The name with the tag before its extension, as in pages-2.jsonl.gz."""
    stem, extension = os.path.splitext(name)
    return (with_tag(stem, tag) if extension == ".gz" else stem + tag) + extension
