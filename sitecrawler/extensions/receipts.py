"""Whether a feed with a default name is still as a crawl of the same start URL left it."""

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sitecrawler.utils.replacing import has_content

_FOLDER = ".sitecrawler"
_BEING_WRITTEN = "open"
_OF_SOME_RUNS = {"change", "variant"}


class Receipts(NamedTuple):
    """Each feed has a small file in a folder beside it, with its `site` and its checksum."""

    site: str  # a digest of the start URL
    columns: Collection[str]  # of this crawl's rows

    def is_free(self, path: Path) -> bool:
        """Whether nothing is lost by replacing the file but this site's earlier rows."""
        if not has_content(path):
            return path.is_file() or not path.exists()
        site, checksum = _read(path)
        with suppress(OSError):
            return site == self.site and (
                checksum == _checksum(path) or self._was_cut_short(path, checksum == _BEING_WRITTEN)
            )
        return False

    def is_another_sites(self, path: Path) -> bool:
        return _read(path)[0] not in ("", self.site)

    def write(self, path: Path, is_whole: bool) -> None:
        """If this fails, the next crawl takes another name."""
        with suppress(OSError):
            _receipt_of(path).unlink(missing_ok=True)
            checksum = _checksum(path) if is_whole else _BEING_WRITTEN
            _receipt_of(path).parent.mkdir(exist_ok=True)
            _receipt_of(path).write_text(f"{self.site} {checksum}")

    def _was_cut_short(self, path: Path, was_open: bool) -> bool:
        """A kill leaves no checksum, so each line has to be a row with just our columns."""
        columns = set(self.columns) | _OF_SOME_RUNS
        with suppress(ValueError), path.open("rb") as file:
            for line in file:
                if not line.endswith((b"\n", b"}")):
                    return b'{"'.startswith(line[:2])
                row = json.loads(line)
                if not isinstance(row, dict) or row.keys() | _OF_SOME_RUNS != columns:
                    return False
            return was_open
        return False


def _receipt_of(path: Path) -> Path:
    return path.parent / _FOLDER / f"{path.name}.receipt"


def _read(path: Path) -> tuple[str, str]:
    with suppress(OSError, ValueError):
        site, checksum = _receipt_of(path).read_text().split()
        return site, checksum
    return "", ""


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
