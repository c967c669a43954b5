"""Refuses an output file that cannot be written."""

import os
import tempfile
from pathlib import Path

from sitecrawler.ledger.sqlite.folder import DATABASE
from sitecrawler.utils.errors import CrawlError, RefusedError
from sitecrawler.utils.text import without_passwords


def check_writable(path: Path, flag: str = "-O") -> None:
    if path.name.startswith(DATABASE):
        raise RefusedError(f"{path} is a crawl's ledger. Name another file with {flag}.")
    try:
        nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
        if path.is_dir():
            cause = "it is a folder"
        elif nearest != path and not nearest.is_dir():
            cause = f"{nearest} is not a folder"
        elif not os.access(nearest, os.W_OK):
            cause = "permission denied"
        else:
            if nearest != path:
                # os.access lets root through even where no file can be made.
                tempfile.TemporaryFile(dir=nearest).close()
            return
    except OSError as error:
        cause = error.strerror or str(error)
    raise CrawlError(cannot_write(path, cause, flag))


def cannot_write(place: object, cause: object, flag: str = "-O") -> str:
    return without_passwords(f"Cannot write {place}: {cause}. Name a writable place with {flag}.")
