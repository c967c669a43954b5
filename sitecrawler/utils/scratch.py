"""A temporary dict and a temporary list on disk, for data that grows with the site."""

import json
import os
import pickle
import sqlite3
import tempfile
from collections.abc import Iterator, MutableMapping
from typing import IO, Any, Generic, TypeVar

ScratchError = sqlite3.OperationalError  # as when the temporary folder is full

_Value = TypeVar("_Value")
_BATCH = 200


class Scratch(MutableMapping[str, Any]):
    """A dict of JSON values in a temporary SQLite file, which is deleted even after a kill."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE pairs (key BLOB PRIMARY KEY, value TEXT)")

    def __getitem__(self, key: str) -> Any:
        query = "SELECT value FROM pairs WHERE key = ?"
        if row := self._database.execute(query, (_encoded(key),)).fetchone():
            return json.loads(row[0])
        raise KeyError(key)

    def __setitem__(self, key: str, value: Any) -> None:
        pair = _encoded(key), json.dumps(value)
        self._database.execute("REPLACE INTO pairs VALUES (?, ?)", pair)

    def __delitem__(self, key: str) -> None:
        self._database.execute("DELETE FROM pairs WHERE key = ?", (_encoded(key),))

    def __iter__(self) -> Iterator[str]:
        rows = self._database.execute("SELECT key FROM pairs ORDER BY rowid")
        return (key.decode(errors="surrogatepass") for (key,) in rows)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM pairs").fetchone()[0])

    def __bool__(self) -> bool:
        return next(iter(self), None) is not None

    def clear(self) -> None:
        self._database.execute("DELETE FROM pairs")

    def close(self) -> None:
        self._database.close()


class ScratchList(Generic[_Value]):
    """A list in a temporary file, which is filled and can then be read any number of times."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None  # a short list needs none
        self._starts: list[int] = []  # of each batch in the file
        self._latest: list[_Value] = []

    def add(self, value: _Value) -> None:
        self._latest.append(value)
        if len(self._latest) == _BATCH:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._starts.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(self._latest, self._file)
            self._latest = []

    def __iter__(self) -> Iterator[_Value]:
        if file := self._file:
            for start in self._starts:
                file.seek(start)
                yield from pickle.load(file)
        yield from self._latest

    def close(self) -> None:
        if self._file:
            self._file.close()


def _encoded(key: str) -> bytes:
    return key.encode(errors="surrogatepass")
