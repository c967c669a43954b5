"""Checks the zip package of a Word, PowerPoint or Excel file, and hands it to its converter."""

import warnings
from io import BytesIO
from zipfile import ZipFile

from sitecrawler.features.documents.pages import (
    Converted,
    LockedError,
    TooLongError,
    UnreadableError,
)
from sitecrawler.features.documents.parts import parse_part
from sitecrawler.features.documents.sheets import read_sheets
from sitecrawler.features.documents.slides import read_slides
from sitecrawler.features.documents.word import read_word
from sitecrawler.page.file_types import DOCX, PPTX

# The XML of an Office file is about this many times as long as its text, or as the file itself.
MARKUP_FACTOR = 10
_BOMB_FACTOR = 100  # no real file of some size packs so well

# An encrypted file is no zip file. It has the container of Office 97, with a stream of this name.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_PROPERTIES = "docProps/core.xml"
_DEFAULT_TITLES = ("PowerPoint Presentation", "Word Document")


def read_office_file(body: bytes, media: str, name: str, max_text: int) -> Converted:
    if body.startswith(_OLD_CONTAINER):
        raise LockedError if _ENCRYPTED in body else UnreadableError("it has Office 97's format")
    # The libraries warn of each feature that they leave out.
    with ZipFile(BytesIO(body)) as package, warnings.catch_warnings(action="ignore"):
        _check(package, min(max(max_text, _BOMB_FACTOR * len(body)), MARKUP_FACTOR * max_text))
        if media == DOCX:
            converted = read_word(package)
        elif media == PPTX:
            converted = read_slides(body)
        else:
            converted = read_sheets(body, name, max_text)
        has_pictures = any("/media/" in each for each in package.namelist())
        return Converted(converted.html, _stated_title(package) or converted.title, has_pictures)


def _check(package: ZipFile, limit: int) -> None:
    """Refuse a zip bomb. One that understates its size runs into the limit on memory."""
    if any(each.flag_bits & 1 for each in package.infolist()):
        raise LockedError
    if 0 < limit < sum(each.file_size for each in package.infolist()):
        raise TooLongError(f"it unpacks to more than {limit:,} bytes")


def _stated_title(package: ZipFile) -> str:
    if _PROPERTIES not in package.namelist():
        return ""
    title = parse_part(package.read(_PROPERTIES)).findtext("{*}title", "").strip()
    return "" if title in _DEFAULT_TITLES else title
