import sqlite3

import pytest

from sitecrawler.model.errors import RefusedError
from sitecrawler.store.sqlite.ledger import SqliteLedger


def test_too_old_a_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(RefusedError, match=r"needs SQLite 3\.32 or newer"):
        SqliteLedger(tmp_path, {})
    assert not list(tmp_path.iterdir())
