"""A crawl's folder: its name, its lock, and the checks on its database."""

import itertools
import os
import re
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from sitecrawler.ledger.formats import check_format
from sitecrawler.ledger.sqlite.migrations import SQLITE_FOR_OLD_SCHEMAS
from sitecrawler.utils.errors import RefusedError, StateError
from sitecrawler.utils.text import host_slug

DATABASE = "ledger.sqlite"
APPLICATION_ID = int.from_bytes(b"site")

_LOCK = "lock"
_OLDEST = 3, 32  # the first SQLite with iif()
# An integrity check reads the whole file. In a larger one, damage is reported when it is met.
_LARGEST_CHECKED = 200 * 1024 * 1024
_MOUNTS = Path("/proc/self/mounts")
_ESCAPE = re.compile(r"\\([0-7]{3})")
# File systems that other machines may mount. Nearly every one on FUSE is remote.
_NETWORK = re.compile(
    r"nfs|cifs|smb|afs|ceph|lustre|gpfs|beegfs|gfs2|ocfs2|vboxsf|fuse\.(?!.*overlay)"
)


def choose_folder(jobdir: str | None, start_url: str) -> Path:
    try:
        if jobdir:
            folder = Path(jobdir).expanduser()
            folder.mkdir(parents=True, exist_ok=True)
            return folder
        stem = f"{host_slug(start_url)}-{time.strftime('%Y%m%d-%H%M%S')}"
        Path("crawls").mkdir(exist_ok=True)
        for number in itertools.count(1):
            folder = Path("crawls", stem if number == 1 else f"{stem}-{number}")
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            break
        return folder
    except OSError as error:
        raise StateError(
            f"Cannot make the crawl's folder {jobdir or 'under crawls/'}: {error.strerror}. "
            "Name a writable one with -s JOBDIR=DIR."
        ) from None


def is_on_the_network(folder: Path) -> bool:
    """Whether the folder is on a network file system. False if the system lists no mounts."""
    try:
        mounts = [line.split(" ") for line in os.fsdecode(_MOUNTS.read_bytes()).split("\n") if line]
    except OSError:
        return False
    kinds = {
        Path(_ESCAPE.sub(lambda code: chr(int(code[1], 8)), place)): kind
        for _, place, kind, *_ in mounts
    }
    folder = folder.resolve()
    kind = next((kinds[each] for each in (folder, *folder.parents) if each in kinds), "")
    return bool(_NETWORK.match(kind))


def connect_to_write(folder: Path) -> sqlite3.Connection:
    """Open the database for a crawl, on a local disk or a network file system.

    WAL mode needs memory that all readers share, which a network file system cannot give. There the
    VFS unix-excl keeps that memory in this process, and locks all other processes out.
    """
    options = "?vfs=unix-excl" if is_on_the_network(folder) else ""
    return sqlite3.connect((folder / DATABASE).resolve().as_uri() + options, uri=True)


def keep_private(folder: Path) -> None:
    """Let only the owner read the ledger, which holds cookies and perhaps private pages."""
    for path in folder.glob(DATABASE + "*"):
        with suppress(OSError):  # another user's, or on a disk that has no modes
            path.chmod(path.stat().st_mode & 0o700)


def take_lock(folder: Path, patience: float) -> sqlite3.Connection | None:
    """Take the folder's lock, or return None if another process keeps it for `patience` seconds.

    The lock is an open transaction, which works on every system and ends with its process.
    """
    lock = sqlite3.connect(folder / _LOCK, timeout=patience, isolation_level=None)
    return _unless_busy(lock, "PRAGMA journal_mode = OFF", "BEGIN EXCLUSIVE")


def share_lock(folder: Path) -> sqlite3.Connection | None:
    """Take a lock that admits readers but no run. Return None if a run is under way."""
    path = folder / _LOCK
    place = f"{path.resolve().as_uri()}?mode=ro" if path.exists() else ":memory:"
    lock = sqlite3.connect(place, timeout=0.05, isolation_level=None, uri=True)
    return _unless_busy(lock, "BEGIN", "SELECT count(*) FROM sqlite_master")


def _unless_busy(lock: sqlite3.Connection, *statements: str) -> sqlite3.Connection | None:
    try:
        for statement in statements:
            lock.execute(statement).fetchone()
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return None
    return lock


def is_running(folder: Path) -> bool:
    try:
        lock = share_lock(folder)
    except sqlite3.Error:
        return False
    if lock:
        lock.close()
    return lock is None


def holds_a_crawl(database: sqlite3.Connection, folder: Path, *, thorough: bool) -> bool:
    """Whether the database has any tables. Refuse one that is damaged, foreign or too new."""
    try:
        if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise damaged(folder, "it is not a sitecrawler ledger")
        check_format(str(folder), database.execute("PRAGMA user_version").fetchone()[0])
        if thorough and (folder / DATABASE).stat().st_size <= _LARGEST_CHECKED:
            verdict = database.execute("PRAGMA quick_check(1)").fetchone()[0]
            if verdict != "ok":
                raise damaged(folder, verdict.splitlines()[-1])
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        if "malformed database schema" in str(error):
            require_sqlite(SQLITE_FOR_OLD_SCHEMAS, f"The crawl in {folder}, unless it is damaged,")
        raise damaged(folder, str(error)) from None
    return True


def require_sqlite(oldest: tuple[int, int] = _OLDEST, what: str = "A crawl") -> None:
    if sqlite3.sqlite_version_info < oldest:
        raise RefusedError(
            f"{what} needs SQLite {oldest[0]}.{oldest[1]} or newer, and this Python has "
            f"{sqlite3.sqlite_version}. Use a Python with a newer SQLite."
        )


def damaged(folder: Path, cause: str) -> RefusedError:
    return RefusedError(
        f"The ledger {folder / DATABASE} is damaged: {cause}. Restore it from a copy, "
        "or crawl again with another JOBDIR."
    )
