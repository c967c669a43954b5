"""The ledger in SQLite.

Calls run on the event loop and never suspend. They share one open transaction, which is
committed every few pages, so a kill loses only the latest pages and never half of one.
"""

import json
import sqlite3
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import closing
from importlib import resources
from pathlib import Path
from types import TracebackType
from typing import Any

from sitecrawler.ledger.compression import compress, decompress, detach
from sitecrawler.ledger.formats import FORMAT_VERSION
from sitecrawler.ledger.identity import check_identity
from sitecrawler.ledger.packing import from_row, to_json, to_row
from sitecrawler.ledger.protocols import Fleet, Notes, Share
from sitecrawler.ledger.records import LISTED, OPEN_TO_LISTING, READ, Content, Entry, Outcome, Tally
from sitecrawler.ledger.sqlite import queries
from sitecrawler.ledger.sqlite.folder import (
    APPLICATION_ID,
    DATABASE,
    connect_to_write,
    damaged,
    holds_a_crawl,
    keep_private,
    require_sqlite,
    take_lock,
)
from sitecrawler.ledger.sqlite.migrations import migrate
from sitecrawler.utils.errors import CrawlError, RefusedError, StateError

_URLS_PER_TRANSACTION = 32
_BATCH = 500

_INSERT = "INSERT INTO urls VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
_OPEN = ", ".join(sorted(f"'{outcome}'" for outcome in OPEN_TO_LISTING))
_REWRITE = (
    "UPDATE urls SET url = ?2, outcome = ?3, reason = ?4, shelf = ?5, depth = ?6, referrer = ?7, "
    f"doubt = iif(?3 IN ({_OPEN}) AND doubt BETWEEN 0 AND {LISTED}, min(doubt, ?9), ?9), "
    "rank = ?8, due = ?10, linked = linked OR ?11, counted = counted OR ?12, "
    "facts = ?13, purpose = ?14 WHERE id = ?1"
)
_UNFETCHED = "(outcome = 'queued' OR (outcome = 'skipped' AND doubt > 0))"
_UNREAD_BODY = "(reason = 'not_html' AND excluded.doubt < 0)"
_BETTER = f"(({_UNFETCHED} OR {_UNREAD_BODY}) AND excluded.doubt < doubt)"
_NEARER = f"({_UNFETCHED} AND excluded.depth < depth)"
_NOW_LISTED = (
    f"(outcome IN ({_OPEN}) AND excluded.outcome = 'queued' "
    f"AND excluded.doubt BETWEEN 0 AND {LISTED} AND excluded.doubt < doubt)"
)
_ENQUEUE = f"""{_INSERT} ON CONFLICT (id) DO UPDATE SET
    linked = linked OR excluded.linked,
    depth = iif({_NEARER}, excluded.depth, depth),
    referrer = iif({_NEARER}, excluded.referrer, referrer),
    url = iif({_BETTER}, excluded.url, url),
    rank = iif({_BETTER}, excluded.rank, rank),
    outcome = iif({_BETTER}, excluded.outcome, outcome),
    reason = iif({_BETTER}, excluded.reason, reason),
    shelf = iif({_BETTER}, excluded.shelf, shelf),
    facts = iif({_BETTER}, excluded.facts, facts),
    doubt = iif({_BETTER} OR {_NOW_LISTED}, excluded.doubt, doubt)
    WHERE excluded.linked > linked OR {_BETTER} OR {_NEARER} OR {_NOW_LISTED}"""
_WITHDRAW = "DELETE FROM answers WHERE id = (SELECT id FROM urls WHERE id = ? AND outcome = ?)"
_LEASABLE = {
    Outcome.QUEUED: "outcome = 'queued' AND shelf = ?3 AND rank <= ?1 ORDER BY rank",
    Outcome.UNREAD: "outcome = 'unread' AND shelf = ?3 AND rank <= ?1 ORDER BY rank",
    Outcome.WAITING: "outcome = 'waiting' AND ?3 = '' AND due <= ?1 ORDER BY due",
}
# Only a crawl that leases by group pays for these.
_INDEX_BY_GROUP = (
    "CREATE INDEX IF NOT EXISTS {0}_by_shelf ON urls (shelf, rank) WHERE outcome = '{0}'"
)


class _Transaction:
    """The open transaction. After an error it refuses all use, so no page is half written."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database = database
        self._folder = folder
        self.error: StateError | None = None

    def __enter__(self) -> sqlite3.Connection:
        if self.error:
            raise self.error
        return self._database

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if isinstance(error, sqlite3.Error):
            self.error = _unwritable(self._folder, error)
            raise self.error from None


class SqliteLedger:
    """The `Ledger` of a crawl in a folder, which it locks for as long as it is open."""

    fleet: Fleet | None = None
    epoch = 0

    def __init__(self, folder: Path, identity: Mapping[str, Any]) -> None:
        self.name = str(folder)
        self._connections: list[sqlite3.Connection] = []
        try:
            database = self._open(folder, identity)
        except (sqlite3.Error, CrawlError) as error:
            self._disconnect()
            raise (error if isinstance(error, CrawlError) else _unwritable(folder, error)) from None
        self._taken: int = queries.read_notes(database).get("taken", 0)
        self._uncommitted = 0
        self._updates: list[tuple[bytes]] = []  # written just before the next commit
        self._caught_up = False
        self._indexed: set[Outcome] = set()

    def _open(self, folder: Path, identity: Mapping[str, Any]) -> sqlite3.Connection:
        require_sqlite()
        lock = take_lock(folder, patience=0.5)
        if lock is None:
            raise RefusedError(
                f"Another process is already running the crawl in {folder}, or refreshing it. Wait "
                "for it or stop it, or use another JOBDIR. To share one crawl, use REDIS_URL."
            )
        self._connections.append(lock)
        if not (folder / DATABASE).exists():
            _create(folder, identity)
        database = connect_to_write(folder)
        self._connections.append(database)
        if not holds_a_crawl(database, folder, thorough=True):
            raise damaged(folder, "it is empty")
        stored = queries.read_notes(database)["identity"]
        self.start_url = check_identity(self.name, stored, identity, "use another JOBDIR")
        keep_private(folder)
        self._write_to(database, folder)
        database.execute("UPDATE urls SET outcome = 'waiting', due = 0 WHERE outcome = 'leased'")
        database.commit()
        return database

    def _write_to(self, database: sqlite3.Connection, folder: Path) -> None:
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; "
            "PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 4000;"
        )
        migrate(database)
        # Triggers give each statement a journal, which on disk takes 30 kB of writes for a URL.
        database.execute("PRAGMA temp_store = MEMORY")
        self._transaction = _Transaction(database, folder)

    async def enqueue(self, entries: Sequence[Entry]) -> None:
        with self._transaction as database:
            database.executemany(_ENQUEUE, map(to_row, entries))

    async def lease(
        self, source: Outcome, count: int, max_rank: int | None = None, group: str = ""
    ) -> list[Entry]:
        bound = (
            time.time() if source is Outcome.WAITING else 2**62 if max_rank is None else max_rank
        )
        with self._transaction as database:
            if group and source not in self._indexed:
                self._indexed.add(source)
                database.execute(_INDEX_BY_GROUP.format(source))
            query = f"SELECT rowid, * FROM urls WHERE {_LEASABLE[source]} LIMIT ?2"
            rows = database.execute(query, (bound, count, group)).fetchall()
            if rows:
                ungroup = ", shelf = ''" * bool(group)
                database.executemany(
                    f"UPDATE urls SET outcome = 'leased'{ungroup} WHERE rowid = ?",
                    [row[:1] for row in rows],
                )
        return [
            from_row((*row[1:3], Outcome.LEASED, row[4], "" if group else row[5], *row[6:]))
            for row in rows
        ]

    async def count_against_cap(
        self, entries: Sequence[Entry], cap: int, share: Share | None = None
    ) -> int:
        room = max(0, min(len(entries), cap - self._taken)) if cap else len(entries)
        if room and share:
            taken = await self.read_note(share.note) or 0
            room = max(0, min(room, share.cap - taken)) if share.cap else room
            await self.note(share.note, taken + room)
        if room:
            self._taken += room
            with self._transaction as database:
                database.executemany(
                    "UPDATE urls SET counted = 1 WHERE id = ?",
                    [(each.id,) for each in entries[:room]],
                )
        return room

    async def adopt(self, entry: Entry, *, force: bool = False) -> Entry | None:
        with self._transaction as database:
            known = queries.read_entry(database, entry.id)
            if known and not _is_free(known, force):
                return known
            if known and known.depth < entry.depth:
                entry.depth = known.depth
            database.execute(_REWRITE if known else _INSERT, to_row(entry))
        return None

    async def commit(self, entry: Entry, content: Content | None = None) -> bool:
        with self._transaction as database:
            changed = database.execute(
                f"{_REWRITE} AND outcome IN ('leased', 'waiting')", _dated_row(entry)
            ).rowcount
            if changed and content:
                database.execute("DELETE FROM answers WHERE id = ?", (entry.id,))
            if changed and content and any(content):
                parts = [_detached(database, part) for part in content]
                database.execute("INSERT INTO answers VALUES (?,?,?,?)", (entry.id, *parts))
        self._uncommitted += 1
        if self._uncommitted >= _URLS_PER_TRANSACTION:
            await self.flush()
        return bool(changed)

    async def content(self, entry_id: str) -> Content | None:
        with self._transaction as database:
            return queries.read_content(database, entry_id)

    async def amend(self, entry_id: str, links: bytes) -> None:
        with self._transaction as database:
            links = _detached(database, links)
            query = "UPDATE answers SET links = ? WHERE id = ? AND length(links)"
            database.execute(query, (links, entry_id))

    async def entries(self) -> AsyncIterator[list[Entry]]:
        after, query = 0, "SELECT rowid, * FROM urls WHERE rowid > ? ORDER BY rowid LIMIT ?"
        while True:
            with self._transaction as database:
                rows = database.execute(query, (after, _BATCH)).fetchall()
            if not rows:
                return
            after = rows[-1][0]
            yield [from_row(row[1:]) for row in rows]

    async def revise(self, entries: Sequence[Entry], expected: Outcome) -> int:
        rows = [[*_dated_row(entry), expected.value] for entry in entries]
        with self._transaction as database:
            if expected in READ:
                withdrawn = [
                    (e.id, expected.value) for e in entries if e.outcome is Outcome.SKIPPED
                ]
                database.executemany(_WITHDRAW, withdrawn)
            return (
                database.executemany(f"{_REWRITE} AND outcome = ?15", rows).rowcount if rows else 0
            )

    async def replace(self, entry: Entry, content: Content) -> None:
        with self._transaction as database:
            database.execute(_REWRITE, _dated_row(entry))
            database.execute("DELETE FROM answers WHERE id = ?", (entry.id,))
            if any(content):
                parts = [_detached(database, part) for part in content]
                database.execute("INSERT INTO answers VALUES (?,?,?,?)", (entry.id, *parts))

    async def claim(self, digest: str, entry_id: str) -> str:
        with self._transaction as database:
            insert = "INSERT OR IGNORE INTO claims VALUES (?, ?)"
            if database.execute(insert, (digest, entry_id)).rowcount:
                return entry_id
            row = database.execute("SELECT id FROM claims WHERE digest = ?", (digest,)).fetchone()
        return str(row[0])

    async def get(self, entry_id: str) -> Entry | None:
        return self.peek(entry_id)

    def peek(self, entry_id: str) -> Entry | None:
        with self._transaction as database:
            return queries.read_entry(database, entry_id)

    async def in_group(self, group: str) -> AsyncIterator[list[Entry]]:
        after = 0
        while True:
            with self._transaction as database:
                after, entries = queries.read_group(database, group, after, _BATCH)
            if not entries:
                return
            yield entries

    async def tally(self) -> list[Tally]:
        with self._transaction as database:
            return queries.read_tally(database)

    async def note(self, name: str, value: Any) -> None:
        with self._transaction as database:
            database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, to_json(value)))

    async def notes(self) -> Notes:
        with self._transaction as database:
            return queries.read_notes(database)

    async def read_note(self, name: str) -> Any:
        with self._transaction as database:
            row = database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    async def attach(self, name: str, body: bytes) -> None:
        with self._transaction as database:
            database.execute("INSERT OR REPLACE INTO dictionaries VALUES (?, ?)", (name, body))

    async def add_update(self, update: bytes) -> None:
        self._updates.append((update,))

    async def catch_up(self) -> tuple[bytes | None, list[bytes]]:
        if self._caught_up:
            return None, []
        self._caught_up = True
        with self._transaction as database:
            rows = database.execute("SELECT * FROM lessons ORDER BY rowid").fetchall()
        snapshot = decompress(rows.pop(0)[1]) if rows and rows[0][0] else None
        return snapshot, [body for _, body in rows]

    async def checkpoint(self, snapshot: bytes) -> None:
        with self._transaction as database:
            self._updates.clear()
            database.execute("DELETE FROM lessons")
            database.execute("INSERT INTO lessons VALUES (1, ?)", (compress(snapshot),))

    async def flush(self) -> None:
        with self._transaction as database:
            if self._updates:
                database.executemany("INSERT INTO lessons VALUES (0, ?)", self._updates)
                self._updates.clear()
            if database.in_transaction:
                await self.note("taken", self._taken)
                database.commit()
        self._uncommitted = 0

    async def close(self) -> None:
        try:
            if not self._transaction.error:
                await self.flush()
        finally:
            self._disconnect()

    def _disconnect(self) -> None:
        while self._connections:
            self._connections.pop().close()


def _is_free(known: Entry, force: bool) -> bool:
    taken = (*READ, Outcome.CALLBACK, Outcome.LEASED)
    return known.is_unfetched or (force and known.outcome not in taken)


def _detached(database: sqlite3.Connection, packed: bytes) -> bytes:
    key, dictionary, record = detach(packed)
    if key:
        database.execute("INSERT OR IGNORE INTO dictionaries VALUES (?, ?)", (key, dictionary))
    return record


def _dated_row(entry: Entry) -> list[Any]:
    row = to_row(entry)
    row[9] = time.time() + entry.due if entry.outcome is Outcome.WAITING else 0
    return row


def _create(folder: Path, identity: Mapping[str, Any]) -> None:
    """Build a new ledger under another name and rename it, so that a kill leaves no empty one."""
    draft = folder / f"{DATABASE}.new"
    schema = resources.files(__package__).joinpath("schema.sql").read_text()
    try:
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as database:
            # A stored page is often just over 2 kB, which would leave 4 kB pages half empty.
            database.executescript(
                "PRAGMA page_size = 8192; PRAGMA journal_mode = OFF; BEGIN; "
                f"PRAGMA application_id = {APPLICATION_ID}; "
                f"PRAGMA user_version = {FORMAT_VERSION}; {schema}"
            )
            database.execute("INSERT INTO notes VALUES ('identity', ?)", (to_json(identity),))
            database.commit()
        draft.rename(folder / DATABASE)
    except OSError as error:
        raise sqlite3.OperationalError(error.strerror) from None


def _unwritable(folder: Path, error: sqlite3.Error) -> StateError:
    is_damage = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT
    way_out = (
        "It is damaged: restore it from a copy, or crawl again with another JOBDIR."
        if is_damage
        else "What was committed is intact. Check the disk's free space and the folder's "
        f"permissions, then resume with -s JOBDIR={folder}"
    )
    return StateError(f"Cannot write the ledger in {folder}: {error}. {way_out}")
