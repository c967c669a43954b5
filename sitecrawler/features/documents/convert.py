"""Converts a document of any kind to an HTML page, within limits on its text and on memory."""

import re
from html import escape, unescape
from typing import NamedTuple

import xxhash

from sitecrawler.features.documents.office import read_office_file
from sitecrawler.features.documents.pages import (
    Converted,
    LockedError,
    TooLongError,
    UnreadableError,
    check_length,
    without_controls,
)
from sitecrawler.features.documents.pdf import LITTLE_TEXT, read_pdf
from sitecrawler.features.documents.text import read_markdown, read_plain_text
from sitecrawler.page.file_types import KIND_OF, KINDS, MARKDOWN
from sitecrawler.page.media import PDF, PLAIN_TEXT, decode, opening_for
from sitecrawler.utils.process import at_most

_MAX_MEMORY = 2_000_000_000
_LONGEST_TITLE = 200
_TAG = re.compile("<[^>]*>")
_FIRST_WORDS = re.compile(r"^.*\w.*", re.MULTILINE)


class File(NamedTuple):
    """A downloaded document."""

    body: bytes
    media: str  # its real type
    name: str = ""
    url: str = ""
    content_type: str = ""  # as it was served


def as_html(file: File, max_text: int) -> str:
    """Return a document's page. `max_text` is in characters, and 0 means no limit."""
    what = f"the {KINDS[KIND_OF[file.media]]}"
    try:
        with at_most(_MAX_MEMORY):
            return _page(file, _read(file, max_text), max_text)
    except LockedError:
        raise LockedError(f"{what} needs a password") from None
    except TooLongError:
        raise
    except MemoryError:
        raise UnreadableError(f"{what} takes over {_MAX_MEMORY // 10**6:,} MB to read") from None
    except Exception as error:  # the libraries raise errors of any class for a damaged file
        raise UnreadableError(f"{what} is damaged: {str(error)[:200]}") from None


def _read(file: File, max_text: int) -> Converted:
    if file.media == PDF:
        return read_pdf(file.body, max_text)
    if file.media not in (PLAIN_TEXT, MARKDOWN):
        return read_office_file(file.body, file.media, file.name, max_text)
    text = "\n".join(
        decode(file.body, file.content_type, file.url, is_markup=False)[0].splitlines()
    )
    return read_markdown(text) if file.media == MARKDOWN else read_plain_text(text)


def _page(file: File, converted: Converted, max_text: int) -> str:
    main = without_controls(converted.html)
    text = unescape(_TAG.sub("", main))
    check_length(len(text), max_text)
    title = " ".join(without_controls(converted.title).split())
    if not title and (line := _FIRST_WORDS.search(text[:10_000])):
        title = " ".join(line[0].split())[:_LONGEST_TITLE]
    # Scans and drawings have no text to tell them apart, so the page gets a hash of the file.
    if converted.has_pictures and len(text) < LITTLE_TEXT:
        main += f'<embed src="data:,{xxhash.xxh3_64_hexdigest(file.body)}">'
    return f"{opening_for(file.media)}<title>{escape(title)}</title><main>{main}</main>"
