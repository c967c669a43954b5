"""Reads a crawl's folder, as of one moment, while the crawl may go on."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from sitecrawler.ledger.packing import from_row
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import Content, Entry, Outcome, Tally
from sitecrawler.ledger.sqlite import queries
from sitecrawler.ledger.sqlite.folder import (
    DATABASE,
    damaged,
    holds_a_crawl,
    is_running,
    share_lock,
)
from sitecrawler.utils.errors import RefusedError, StateError


class SqliteArchive:
    """A read-only snapshot of a crawl in a folder.

    With `untouched` it leaves no file behind, even if it is killed, and no run can begin while it
    is open.
    """

    def __init__(self, folder: str, untouched: bool = False) -> None:
        self._lock: sqlite3.Connection | None = None
        self.name = folder
        self._copy: tempfile.TemporaryDirectory[str] | None = None
        self._folder = Path(folder).expanduser()
        path = self._folder / DATABASE
        not_a_crawl = RefusedError(
            f"There is no crawl in {folder}: it has no {DATABASE}. Give the folder that the "
            "crawl's summary named, or a crawl_id with -s REDIS_URL=..."
        )
        if not path.is_file():
            raise not_a_crawl
        try:
            # A writer would fold a killed crawl's log into the ledger on closing. Where there is
            # no log, a reader would leave an empty one behind.
            has_log = path.with_name(DATABASE + "-wal").exists()
            self._lock = share_lock(self._folder) if untouched and not has_log else None
            mode = "mode=ro" if has_log else "immutable=1" if self._lock else "mode=rw"
            self._database = self._connect(path, mode)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY and is_running(self._folder):
                raise StateError(
                    f"The crawl in {folder} is running, and on a network file system it cannot be "
                    "read meanwhile. Wait for its end, or keep the next one on a local disk."
                ) from None
            # On read-only media SQLite cannot make the files that WAL mode wants.
            if not os.access(path, os.R_OK):
                raise StateError(f"Cannot read {path}: only its owner may.") from None
            self._database = (
                self._connect_to_copy(path) if has_log else self._connect(path, "immutable=1")
            )
        if not holds_a_crawl(self._database, self._folder, thorough=False):
            self.close()
            raise damaged(self._folder, "it is empty")

    def _connect_to_copy(self, path: Path) -> sqlite3.Connection:
        """Open a copy, since `immutable` would ignore the pages in a killed crawl's log."""
        self._copy = tempfile.TemporaryDirectory()
        copy = Path(self._copy.name, DATABASE)
        try:
            shutil.copyfile(f"{path}-wal", f"{copy}-wal")
            shutil.copyfile(path, copy)
        except OSError as error:
            raise StateError(f"Cannot copy the read-only {path} to open it: {error}") from None
        return self._connect(copy, "mode=ro")

    def _connect(self, path: Path, mode: str) -> sqlite3.Connection:
        uri = f"{path.resolve().as_uri()}?{mode}"  # threads may take turns to read a table's rows
        database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        try:
            database.execute("PRAGMA query_only = ON")
            database.execute("BEGIN")
            holds_a_crawl(database, self._folder, thorough=False)
        except BaseException:
            database.close()
            raise
        return database

    def notes(self) -> Notes:
        return queries.read_notes(self._database)

    def attachment(self, name: str) -> bytes:
        return queries.read_body(self._database, name) or b""

    def tally(self) -> list[Tally]:
        return queries.read_tally(self._database)

    def entry(self, entry_id: str) -> Entry | None:
        return queries.read_entry(self._database, entry_id)

    def links(self, entry_id: str) -> bytes:
        query = "SELECT links FROM answers WHERE id = ?"
        row = self._database.execute(query, (entry_id,)).fetchone()
        return queries.attached(self._database, row[0]) if row else b""

    def content(self, entry_id: str) -> Content:
        return queries.read_content(self._database, entry_id) or Content()

    def entries(self, outcomes: Collection[Outcome] | None = None) -> Iterator[Entry]:
        wanted = [outcome.value for outcome in outcomes or Outcome]
        marks = ",".join("?" * len(wanted))
        query = f"SELECT * FROM urls WHERE +outcome IN ({marks}) ORDER BY rowid"
        return map(from_row, self._database.execute(query, wanted))

    def in_group(self, group: str, limit: int) -> list[Entry]:
        return queries.read_group(self._database, group, 0, limit)[1]

    def stored(self, *parts: str) -> Iterator[tuple[str, Content]]:
        columns = ", ".join(part if part in parts else "x''" for part in Content._fields)
        for row in self._database.execute(f"SELECT id, {columns} FROM answers ORDER BY rowid"):
            yield row[0], Content(*(queries.attached(self._database, part) for part in row[1:]))

    def workers(self) -> Mapping[str, str]:
        if not is_running(self._folder):
            return {}
        return {self.notes().get("process", "a process"): "holds the folder"}

    def close(self) -> None:
        self._database.close()
        if self._lock:
            self._lock.close()
        if self._copy:
            self._copy.cleanup()
