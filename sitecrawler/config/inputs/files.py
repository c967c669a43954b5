"""Opens a user's text file, or standard input, so that it can be read more than once."""

import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import frostwork.encoding

from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger

_HEAD_BYTES = 65_536
_LINES_READ = 1000  # the non-ASCII lines from which the encoding is detected
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or an archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x1f\x8b": "compressed",
    b"%PDF": "a PDF",
    b"{\\rtf": "rich text",
    b"SQLite format": "a database",
}


@contextmanager
def text_file(name: str, what: str) -> Iterator[IO[str]]:
    """Open the file, or standard input for "-", in the encoding that its content shows.

    `what` names the file in messages, as in "The URL list old.csv".
    """
    if re.match("https?://", name):
        raise RefusedError(f"{what} has to be a file. A sitemap's URL can be the start URL itself.")
    try:
        with ExitStack() as files:
            file: IO[bytes] = (
                sys.stdin.buffer
                if name == "-"
                else files.enter_context(Path(name).expanduser().open("rb"))
            )
            head = file.read(_HEAD_BYTES)
            _refuse_binary(head, what)
            if name == "-" or not file.seekable():
                source, file = file, files.enter_context(tempfile.TemporaryFile())
                file.write(head)
                shutil.copyfileobj(source, file)
            file.seek(0)
            lines = iter(partial(file.readline, _HEAD_BYTES), b"")
            telling = islice((line for line in lines if not line.isascii()), _LINES_READ)
            encoding = frostwork.encoding.detect_encoding(b"".join(telling))
            if not encoding.startswith("UTF"):
                logger.warning("%s is not in UTF-8, and is read as %s.", what, encoding)
            file.seek(0)
            yield io.TextIOWrapper(file, frostwork.encoding.codec_name(encoding), "replace")
    except OSError as error:
        raise RefusedError(f"{what} cannot be read: {error.strerror or error}.") from None


def _refuse_binary(head: bytes, what: str) -> None:
    kind = next((kind for magic, kind in _NOT_TEXT.items() if head.startswith(magic)), None)
    if kind or (b"\0" in head and not frostwork.encoding.bom_encoding(head)):
        raise RefusedError(f"{what} is {kind or 'not text'}. Save it as text or CSV, in UTF-8.")
