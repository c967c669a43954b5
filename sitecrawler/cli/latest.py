"""Finds the latest crawl here, for a reading command that names none."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sitecrawler.config.project import CMDLINE, PlainSettings
from sitecrawler.ledger.notes import replayed_in
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.sqlite.folder import DATABASE
from sitecrawler.ledger.stores import is_shared, reading
from sitecrawler.utils.errors import CrawlError, RefusedError

_DEEPEST = 3  # folders down, as in out/shop/monday


def latest_crawl(settings: PlainSettings) -> str:
    """Return the folder that a crawl wrote last, of those below this one and that of JOBDIR.

    A replay has no findings on links, so it is taken only if there is no other crawl.
    """
    jobdir = str(settings["JOBDIR"] or "")
    if jobdir and settings.getpriority("JOBDIR") == CMDLINE:
        return jobdir  # the user has named it
    folders = [*_crawls_in(Path(), _DEEPEST), *[jobdir] * bool(jobdir and has_crawl(jobdir))]
    if settings["REDIS_URL"] or (not folders and is_shared(settings)):
        raise RefusedError(
            "A Redis may hold anyone's crawls, so give CRAWL: the name after Crawl: in its summary."
        )
    if not folders:
        raise RefusedError(
            "There is no crawl in this folder or just below it. Give CRAWL, the folder that the "
            "crawl's summary named."
        )
    latest, best = "", (False, -1.0)
    for modified, folder in sorted(((_modified(each), each) for each in folders), reverse=True):
        if (True, modified) <= best:
            break
        notes = _notes(folder)
        # A copy of a folder is newer than the crawl in it.
        written = min(modified, (notes.get("ended") or {}).get("at") or modified)
        if (rank := (not replayed_in(notes), written)) > best:
            latest, best = folder, rank
    return latest


def has_crawl(folder: str | Path) -> bool:
    return os.path.isfile(os.path.join(os.path.expanduser(folder), DATABASE))


def _crawls_in(folder: Path, levels: int) -> Iterator[str]:
    """Yield the crawls at and below a folder. Links and hidden folders are not searched."""
    if has_crawl(folder):
        yield str(folder)
        if folder.parts:
            return
    if not levels:
        return
    with suppress(OSError), os.scandir(folder) as entries:
        for each in entries:
            with suppress(OSError):
                if each.is_dir():
                    is_searched = not (each.is_symlink() or each.name.startswith("."))
                    yield from _crawls_in(folder / each.name, (levels - 1) * is_searched)


def _modified(folder: str) -> float:
    """Return when the ledger or its log was last written. A reader leaves only an empty log."""
    times = [0.0]
    for name in (DATABASE, DATABASE + "-wal"):
        with suppress(OSError):
            found = Path(folder, name).expanduser().stat()
            times.append(found.st_mtime if found.st_size else 0.0)
    return max(times)


def _notes(folder: str) -> Notes:
    """Return the crawl's notes, or none if it cannot be read."""
    with suppress(CrawlError), reading(PlainSettings(), folder) as archive:
        return archive.notes()
    return {}
