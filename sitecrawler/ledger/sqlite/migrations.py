"""Brings an older ledger to the current format. schema.sql gives the same for a new one."""

import sqlite3

from sitecrawler.ledger.formats import FORMAT_VERSION, upgrade_row

# Format 1's triggers have upserts that name no columns, which an older SQLite cannot parse.
SQLITE_FOR_OLD_SCHEMAS = 3, 35


def migrate(database: sqlite3.Connection) -> None:
    """Migrate in one transaction, so that a kill leaves the ledger as it was."""
    [version] = database.execute("PRAGMA user_version").fetchone()
    if version < FORMAT_VERSION:
        with database:
            database.execute("BEGIN")
            for step in _STEPS[version - 1 :]:
                step(database)
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _to_format_2(database: sqlite3.Connection) -> None:
    marked = database.execute("""SELECT * FROM urls WHERE facts LIKE '%"sitemap":%'""").fetchall()
    database.execute("ALTER TABLE urls ADD COLUMN purpose TEXT NOT NULL DEFAULT 'page'")
    database.executemany(
        "UPDATE urls SET facts = ?, purpose = ? WHERE id = ?",
        [(*upgrade_row(row)[-2:], row[0]) for row in marked],
    )
    database.execute("CREATE INDEX answered ON answers (id)")
    # SQLite before 3.35 needs the columns of the conflict.
    tallying = "SELECT name, sql FROM sqlite_master WHERE sql LIKE '%ON CONFLICT DO%'"
    for name, sql in database.execute(tallying).fetchall():
        database.execute(f"DROP TRIGGER {name}")
        database.execute(sql.replace("CONFLICT DO", "CONFLICT (outcome, reason, shelf) DO"))


def _to_format_3(database: sqlite3.Connection) -> None:
    database.execute("CREATE TABLE dictionaries (key TEXT PRIMARY KEY, body BLOB NOT NULL)")
    database.execute("DROP TRIGGER IF EXISTS answer_withdrawn")
    database.execute(
        """CREATE TRIGGER answer_withdrawn AFTER UPDATE OF outcome ON urls
        WHEN old.outcome IN ('broken', 'dead', 'redirect', 'skipped', 'checked')
            AND new.outcome IN ('queued', 'waiting', 'leased') BEGIN
            DELETE FROM answers WHERE id = new.id;
        END"""
    )


_STEPS = [_to_format_2, _to_format_3]
