"""Identifies a WARC file on disk, and repairs its end after a kill."""

import mmap
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from sitecrawler.utils.errors import RefusedError

_GZIP = b"\x1f\x8b\x08"  # each record is a gzip member of its own
_PEEK = 16 * 1024
_OURS = re.compile(
    rb"WARC/1\.1\r\nWARC-Type: warcinfo\r\nWARC-Record-ID: (<[\w:-]+>)\r\n.*?\r\n\r\n"
    rb"software: sitecrawler/",
    re.DOTALL,
)


def record_start(packed: bytes) -> bytes:
    """Return the decompressed start of the record that these bytes begin, or nothing."""
    try:
        return zlib.decompressobj(zlib.MAX_WBITS + 16).decompress(packed[:_PEEK], _PEEK)
    except zlib.error:
        return b""


def id_of(path: Path) -> str | None:
    """Return the id of a file's first record: "" if it is empty or missing, None if not ours."""
    try:
        with path.open("rb") as file:
            packed = file.read(_PEEK)
    except FileNotFoundError:
        return ""
    ours = _OURS.match(record_start(packed))
    return ours[1].decode() if ours else None if packed else ""


def keep_private(file: IO[bytes]) -> None:
    with suppress(OSError):  # the file is another user's, or the disk has no modes
        os.chmod(file.name, os.stat(file.name).st_mode & 0o700)


def sync_folder(folder: Path) -> None:
    """Make a new file's name survive a power loss, on the systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def repair(file: IO[bytes], file_id: str) -> None:
    """Cut off what follows the last whole exchange. Only the end of the file is read."""
    mark = file_id.encode()
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start, end = len(data), 0
        while not end and (start := data.rfind(_GZIP, 0, start)) >= 0:
            head = record_start(data[start : start + _PEEK]).partition(b"\r\n\r\n")[0]
            # Look for the file's id, since a payload may be a WARC too.
            if mark in head and (start == 0 or b"\r\nWARC-Type: request\r\n" in head):
                end = _end_of_member(data, start)
        rest = data[end : end + _PEEK]
        if mark not in record_start(rest) and rest and _end_of_member(data, end):
            raise RefusedError(
                f"Something else has added to {file.name}, so this crawl cannot. "
                "Name another file with --warc."
            )
    if rest:
        file.truncate(end)


def _end_of_member(data: mmap.mmap, start: int) -> int:
    """Return the offset at which a gzip member ends, or 0 if it is incomplete."""
    unpacker = zlib.decompressobj(zlib.MAX_WBITS + 16)
    with suppress(zlib.error):
        for place in range(start, len(data), _PEEK):
            unpacker.decompress(packed := data[place : place + _PEEK])
            if unpacker.eof:
                return place + len(packed) - len(unpacker.unused_data)
    return 0
