"""A queue between two processes, as numbered files in a folder.

Unlike a pipe it never blocks the writer, it outlasts the writer, and it works alike on any system.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

# The setting by which `sitecrawler.stream` gives the crawl its folder.
SPOOL = "_SITECRAWLER_SPOOL"


class Spool:
    """One end of a queue of JSON values. They are written in batches, and deleted once read."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder)
        self._next = 0

    def write(self, lines: Iterable[str]) -> None:
        """Add a batch, with the JSON of one value on each line."""
        draft = self._folder / "draft"
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        draft.rename(self._batch(self._next))
        self._next += 1

    def has_unread(self, batches: int) -> bool:
        """Return whether the reader is at least so many batches behind this writer."""
        return self._batch(self._next - batches).exists()

    def read(self) -> Iterator[Any]:
        """Yield the values that have been written and not read yet."""
        while (path := self._batch(self._next)).exists():
            with path.open(encoding="utf-8") as file:
                yield from map(json.loads, file)
            path.unlink()
            self._next += 1

    def _batch(self, number: int) -> Path:
        return self._folder / f"{number}.jsonl"
