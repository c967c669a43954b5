"""A new crawl that is written beside the one in a folder, until it takes that one's place."""

import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from sitecrawler.ledger.sqlite.folder import (
    DATABASE,
    connect_to_write,
    holds_a_crawl,
    keep_private,
    take_lock,
)
from sitecrawler.ledger.sqlite.ledger import SqliteLedger
from sitecrawler.utils.errors import RefusedError, StateError

_DRAFT = DATABASE + ".fresh"


class SqliteDraft(SqliteLedger):
    """The ledger of such a crawl. `drafts` has its folder, by name, while it is a draft."""

    def __init__(self, folder: Path, identity: Mapping[str, Any], drafts: dict[str, str]) -> None:
        self._folder, self._draft, self._drafts = folder, folder / _DRAFT, drafts
        try:
            lock = take_lock(folder, patience=0.5)
            if lock is None:
                raise RefusedError(
                    f"Another process is running the crawl in {folder}, or refreshing it, so it "
                    "is not replaced. Wait for it or stop it, or use another JOBDIR."
                )
            with closing(connect_to_write(folder)) as old:
                holds_a_crawl(old, folder, thorough=False)  # which refuses a file that is not ours
            shutil.rmtree(self._draft, ignore_errors=True)  # a killed run's
            self._draft.mkdir(0o700)
        except (OSError, sqlite3.Error) as error:
            raise StateError(f"Cannot start a new crawl in {folder}: {error}.") from None
        super().__init__(self._draft, identity)
        self._connections.insert(0, lock)
        self.name = str(folder)
        drafts[self.name] = str(self._draft)

    async def take_over(self) -> None:
        """Copy the draft over the old crawl in one transaction, and go on writing there."""
        await self.flush()
        with self._transaction as draft:
            self._connections.append(database := connect_to_write(self._folder))
            keep_private(self._folder)
            if _page_size(database) != _page_size(draft):  # which WAL mode cannot change
                database.execute("PRAGMA journal_mode = DELETE")
            draft.backup(database)
            self._write_to(database, self._folder)
            draft.close()
        self._discard()

    async def close(self) -> None:
        self._discard()  # while the folder is still locked
        await super().close()

    def _discard(self) -> None:
        self._drafts.pop(self.name, None)
        shutil.rmtree(self._draft, ignore_errors=True)


def _page_size(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA page_size").fetchone()[0])
