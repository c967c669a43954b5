"""Reads that the ledger and the archive share."""

import json
import sqlite3

from sitecrawler.ledger.compression import attach, key_in
from sitecrawler.ledger.packing import from_row
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import Content, Entry, Tally


def read_notes(database: sqlite3.Connection) -> Notes:
    return {name: json.loads(value) for name, value in database.execute("SELECT * FROM notes")}


def read_tally(database: sqlite3.Connection) -> list[Tally]:
    return list(map(Tally._make, database.execute("SELECT * FROM tally WHERE urls > 0")))


def read_entry(database: sqlite3.Connection, entry_id: str) -> Entry | None:
    row = database.execute("SELECT * FROM urls WHERE id = ?", (entry_id,)).fetchone()
    return from_row(row) if row else None


def read_content(database: sqlite3.Connection, entry_id: str) -> Content | None:
    query = "SELECT item, links, html FROM answers WHERE id = ?"
    row = database.execute(query, (entry_id,)).fetchone()
    return Content(*(attached(database, part) for part in row)) if row else None


def attached(database: sqlite3.Connection, record: bytes) -> bytes:
    """Return a stored record with its dictionary attached, if it has one."""
    if not (key := key_in(record)):
        return record
    return attach(record, read_body(database, key))


def read_body(database: sqlite3.Connection, key: str) -> bytes | None:
    """Return a dictionary or an attachment."""
    row = database.execute("SELECT body FROM dictionaries WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def read_group(
    database: sqlite3.Connection, group: str, after: int, limit: int
) -> tuple[int, list[Entry]]:
    """Return up to `limit` of a group's entries after a rowid, preceded by the last one's rowid."""
    rows = database.execute(
        "SELECT rowid, * FROM urls WHERE shelf = ? AND shelf != '' AND rowid > ? "
        "ORDER BY rowid LIMIT ?",
        (group, after, limit),
    ).fetchall()
    return rows[-1][0] if rows else after, [from_row(row[1:]) for row in rows]
