"""Replaces files atomically: whole or not at all, and by one process at a time."""

import errno
import os
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from sitecrawler.utils.files import lock

# The name ends in no format's extension, so that a pattern such as *.csv does not match it.
PARTIAL = re.compile(r"(.*)\.sitecrawler-[0-9a-f]{8}\.partial", re.DOTALL)
NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_LONGEST_STEM = 200  # bytes
_CANNOT_RENAME = (errno.EBUSY, errno.EXDEV, errno.EACCES, errno.EPERM, errno.EROFS)


class Replacement:
    """A file's next content, which waits in a partial file beside it until `commit`.

    A `token` of eight hex digits gives each run of a crawl the same partial file, and the caller
    must then hold the file's lock. With no token, the partial file is new and has its own lock.
    """

    def __init__(self, path: Path, token: str = "") -> None:
        self.path = Path(os.path.realpath(path))  # so that a symbolic link stays one
        name = partial_name(_stem(self.path), token or os.urandom(4).hex())
        self.partial = self.path.with_name(name)
        self._has_own_lock = not token and sys.platform != "win32"
        self._lock: int | None = None

    def open(self) -> IO[bytes]:
        """Create the partial file, with the permissions of the file that it is to replace."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        exists = self.path.exists()
        if exists and not os.access(self.path.parent, os.W_OK):
            self.partial = Path(tempfile.gettempdir(), self.partial.name)
        self.partial.unlink(missing_ok=True)
        descriptor = os.open(self.partial, NEW_FILE, 0o600 if exists else 0o666)
        if self._has_own_lock:
            self._lock = os.dup(descriptor)
            lock(self._lock)
        if exists:
            _copy_permissions(self.path, self.partial)
        return os.fdopen(descriptor, "wb")

    def commit(self) -> None:
        """Replace the file with the partial file, which the caller must have closed."""
        with self.partial.open("r+b" if sys.platform == "win32" else "rb") as file:
            os.fsync(file.fileno())
        try:
            self.partial.replace(self.path)
        except OSError as error:
            # A file that is mounted into a container can be written, but not renamed over.
            if error.errno not in _CANNOT_RENAME or not self.path.exists():
                raise
            shutil.copyfile(self.partial, self.path)
        self.discard()

    def commit_as_new(self) -> None:
        """Create the file, or raise `FileExistsError` if the name was taken meanwhile."""
        try:
            os.link(self.partial, self.path)
        except OSError:
            if os.path.lexists(self.path):
                raise FileExistsError(self.path) from None
            self.partial.replace(self.path)  # the disk has no hard links
        self.discard()

    def discard(self) -> None:
        with suppress(OSError):
            self.partial.unlink()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


class Replacements:
    """Files that are replaced or deleted together, once all of them are whole."""

    def __init__(self, token: str = "") -> None:
        self._token = token
        self.waiting: list[Replacement] = []
        self.obsolete: list[Path] = []

    def open(self, path: Path) -> IO[bytes]:
        self.waiting.append(Replacement(path, self._token))
        return self.waiting[-1].open()

    def commit(self) -> None:
        """Replace all the files. The first goes last, as it may be the index of the others."""
        paths = [each.path for each in self.waiting]
        while self.waiting:
            self.waiting[-1].commit()
            self.waiting.pop()
        for path in self.obsolete:
            path.unlink(missing_ok=True)
        remove_abandoned(partials_of([*paths, *self.obsolete]))

    def discard(self) -> None:
        while self.waiting:
            self.waiting.pop().discard()


def partial_name(name: str, token: str) -> str:
    return f"{name}.sitecrawler-{token}.partial"


def partials_of(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield the partial files that any run has made for these paths."""
    stems: dict[Path, set[str]] = defaultdict(set)
    for path in (Path(os.path.realpath(each)) for each in paths):
        stems[path.parent].add(_stem(path))
    for folder, wanted in stems.items():
        with suppress(OSError):
            names = map(PARTIAL.fullmatch, os.listdir(folder))
            yield from (folder / each[0] for each in names if each and each[1] in wanted)


def remove_abandoned(partials: Iterable[Path]) -> None:
    for partial in partials:
        if not is_being_written(partial):
            with suppress(OSError):
                partial.unlink()


def is_being_written(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return not lock(file.fileno(), is_shared=True)
    return False


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _stem(path: Path) -> str:
    return os.fsencode(path.name)[:_LONGEST_STEM].decode(errors="ignore")


def _copy_permissions(old: Path, new: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            status = old.stat()
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)  # only root may do this
    with suppress(OSError):  # the disk may have no modes
        shutil.copystat(old, new)
        os.utime(new)
