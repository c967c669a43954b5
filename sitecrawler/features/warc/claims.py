"""Chooses the file that a run writes, and whether the run appends to it or replaces it.

A file's id is that of its warcinfo record, and a crawl notes the ids of its own files. A run
appends to a file whose id is noted. If the file is an earlier crawl's, the run writes a partial
file beside it, which a resume continues and which replaces it once the crawl has succeeded. Each
worker of a shared crawl takes the first numbered file that no other worker has locked.
"""

import itertools
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from sitecrawler.config.writable import cannot_write
from sitecrawler.features.warc.files import id_of, repair
from sitecrawler.ledger.protocols import Notes
from sitecrawler.utils.errors import CrawlError, RefusedError
from sitecrawler.utils.files import locked
from sitecrawler.utils.log import logger
from sitecrawler.utils.replacing import Replacement, has_content, partials_of
from sitecrawler.utils.text import counted

SUFFIX = ".warc.gz"
# This prefix and a file's id name the note that the file belongs to this crawl.
NOTE = "warc "


class Claim(NamedTuple):
    """The open file that a run appends to, and the id of its warcinfo record."""

    file: IO[bytes]
    id: str
    is_continued: bool


def refuse_if_foreign(path: Path) -> None:
    try:
        is_foreign = id_of(path) is None
    except OSError as error:
        raise CrawlError(cannot_write(path, error.strerror, "--warc")) from None
    if is_foreign:
        raise RefusedError(
            f"{path} is not a WARC that sitecrawler wrote, so it is left as it is. Delete it, or "
            "name another file with --warc."
        )


class WarcFile:
    """The file that a run writes. An earlier crawl's stays until this crawl has succeeded.

    `read` returns the crawl's notes, and the number of pages that it has fetched so far.
    """

    def __init__(
        self, path: Path, read: Callable[[], tuple[Notes, int]], is_shared: bool, is_refresh: bool
    ) -> None:
        self._named, self._read, self._is_shared = path, read, is_shared
        notes, pages = read()
        self._replacement: Replacement | None = None
        try:
            self._path, self._lock = _free_file(path, is_shared)
            self.claim = self._claim(notes, pages, is_refresh)
        except OSError as error:
            raise CrawlError(cannot_write(path, error.strerror, "--warc")) from None
        if os.name == "nt" and self._replacement:  # Windows cannot replace an open file
            self._lock.close()
        is_lacking = pages and not self.claim.is_continued
        if is_lacking and not (is_shared and any(name.startswith(NOTE) for name in notes)):
            logger.warning(
                "%s will lack the %s that this crawl has already fetched. For a whole WARC, "
                "start a new crawl.",
                str(self._path),
                counted(pages, "page"),
            )

    @property
    def summary(self) -> list[str]:
        if not (self._replacement and self._replacement.partial.exists()):
            return [f"WARC:     {self._path}"]
        partial = self._replacement.partial
        return [f"WARC:     {self._path} (left as it was; this crawl's records are in {partial})"]

    def commit(self) -> None:
        """Replace the earlier crawl's files, once the recorder is closed and the run succeeded."""
        notes = self._read()[0] if self._is_shared else {}
        try:
            if self._replacement:
                _replace(self._path, self._replacement)
            # A worker that was killed may never come back to its file.
            for path in _existing(self._named) if self._is_shared else ():
                if path != self._path and (lock := locked(path)):
                    with lock:
                        if left := _unfinished_replacement(path, notes):
                            with left.partial.open("a+b") as file:
                                repair(file, id_of(left.partial) or "")
                            _replace(path, left)
        except OSError as error:
            raise CrawlError(cannot_write(self._path, error.strerror, "--warc")) from None

    def close(self) -> None:
        """Release the lock, and discard a replacement that has no page to keep for a resume."""
        with suppress(CrawlError):
            if self._replacement and self._replacement.partial.exists() and not self._read()[1]:
                self._replacement.discard()
        self._lock.close()

    def _claim(self, notes: Notes, pages: int, is_refresh: bool) -> Claim:
        path, file = self._path, self._lock
        found = id_of(path)
        if not (found and NOTE + found in notes) and (
            begun := _unfinished_replacement(path, notes)
        ):
            self._replacement, found = begun, id_of(begun.partial)
            file = begun.partial.open("a+b")
        if found and NOTE + found in notes:
            repair(file, found)
            return Claim(file, found, True)
        if found and is_refresh:
            raise RefusedError(
                f"{path} is the WARC of an earlier crawl, and a refresh needs it for the pages "
                "that have not changed. Name another file with --warc."
            )
        # In a shared crawl, a worker that joins late also finds pages and an earlier crawl's file.
        if found and pages and not self._is_shared:
            raise RefusedError(
                f"{path} is the WARC of another crawl, which resuming this one would destroy. "
                "Name another file with --warc."
            )
        if found:
            self._replacement = Replacement(path, os.urandom(4).hex())
            self._replacement.open().close()
            file = self._replacement.partial.open("a+b")
        return Claim(file, f"<urn:uuid:{uuid.uuid4()}>", False)


def repair_others(path: Path) -> None:
    """Repair the other workers' unlocked files, since a killed worker may never come back."""
    for each in _existing(path):
        with suppress(OSError, CrawlError):
            if id_of(each) and (file := locked(each)):
                with file:
                    repair(file, id_of(each) or "")


def _unfinished_replacement(path: Path, notes: Notes) -> Replacement | None:
    """Return the replacement that an earlier run of this crawl left for the file."""
    for partial in partials_of([path]):
        if (found := id_of(partial)) and NOTE + found in notes:
            replacement = Replacement(path)
            replacement.partial = partial
            return replacement
    return None


def _replace(path: Path, replacement: Replacement) -> None:
    if has_content(replacement.partial):
        logger.warning("Replacing %s, which is the WARC of an earlier crawl", str(path))
        replacement.commit()
    replacement.discard()


def _free_file(path: Path, is_shared: bool) -> tuple[Path, IO[bytes]]:
    for each in _names(path) if is_shared else [path]:
        if id_of(each) is not None and (file := locked(each)):
            if each != path:
                logger.warning("Another worker is writing %s, so this one writes %s", path, each)
            return each, file
    raise RefusedError(f"Another crawl is writing {path}. Name another file with --warc.")


def _existing(path: Path) -> Iterator[Path]:
    return itertools.takewhile(Path.exists, _names(path))


def _names(path: Path) -> Iterator[Path]:
    """Yield the path and then numbered ones, so that a restarted worker reuses a free file."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.name.removesuffix(SUFFIX)}-{number}{SUFFIX}")
