"""Which file a run writes, and whether it adds to it or replaces it."""

import itertools
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from sitecrawler.config.feeds import cannot_write
from sitecrawler.model.errors import CrawlError, RefusedError
from sitecrawler.store.protocols import Notes
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted
from sitecrawler.warc.files import id_of, locked, mend

SUFFIX = ".warc.gz"
# With a file's id, the note that it is this crawl's.
NOTE = "warc "


class Claim(NamedTuple):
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
            f"{path} is no WARC that sitecrawler wrote, so it is left as it is. Delete it, or name "
            "another file with --warc."
        )


def claim(path: Path, notes: Notes, pages: int, is_shared: bool, is_refresh: bool) -> Claim:
    """`pages` is the number that the crawl has fetched so far."""
    try:
        path, file = _free_file(path, is_shared)
        if (found := id_of(path)) and NOTE + found in notes:
            mend(file, found)
            return Claim(file, found, True)
    except OSError as error:
        raise CrawlError(cannot_write(path, error.strerror, "--warc")) from None
    if found and is_refresh:
        raise RefusedError(
            f"{path} is the WARC of an earlier crawl, and a refresh needs it for the pages that "
            "have not changed. Name another file with --warc."
        )
    # A worker that joins late has pages before it too, and finds last night's file.
    if found and pages and not is_shared:
        raise RefusedError(
            f"{path} is the WARC of another crawl, which resuming this one would destroy. "
            "Name another file with --warc."
        )
    if pages and not (is_shared and any(name.startswith(NOTE) for name in notes)):
        logger.warning(
            "%s will lack the %s that this crawl has already fetched. For a whole WARC, "
            "start a new crawl.",
            str(path),
            counted(pages, "page"),
        )
    return Claim(file, f"<urn:uuid:{uuid.uuid4()}>", False)


def mend_others(path: Path) -> None:
    """A worker that was killed may never come back to its file."""
    for each in itertools.takewhile(Path.exists, _names(path)):
        with suppress(OSError, CrawlError):
            if id_of(each) and (file := locked(each)):
                with file:
                    mend(file, id_of(each) or "")


def _free_file(path: Path, is_shared: bool) -> tuple[Path, IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    for each in _names(path) if is_shared else [path]:
        if id_of(each) is not None and (file := locked(each)):
            if each != path:
                logger.warning("Another worker is writing %s, so this one writes %s", path, each)
            return each, file
    raise RefusedError(f"Another crawl is writing {path}. Name another file with --warc.")


def _names(path: Path) -> Iterator[Path]:
    """By number, so that a worker which is started again takes up a file that was left."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.name.removesuffix(SUFFIX)}-{number}{SUFFIX}")
