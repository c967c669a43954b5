"""What all converters share: their errors, and the HTML that they write."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

_NO_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\uffff]")


class LockedError(Exception):
    """The document needs a password."""


class UnreadableError(Exception):
    """The document is damaged, or takes too much memory to read."""


class TooLongError(Exception):
    """The document holds more than the limit allows."""


class Converted(NamedTuple):
    """A document's content as HTML."""

    html: str
    title: str = ""  # if it is empty, the first line is taken
    has_pictures: bool = False


def check_length(characters: int, max_text: int) -> None:
    if 0 < max_text < characters:
        raise TooLongError(f"its text has more than {max_text:,} characters")


def without_controls(text: str) -> str:
    return _NO_TEXT.sub("", text)


def element(tag: str, text: str) -> str:
    """Return an element that shows the text with its line breaks."""
    lines = escape(text, quote=False).replace("\n", "<br>\n")
    return f"<{tag}>{lines}</{tag}>"


def table(rows: Iterable[Sequence[str]]) -> str:
    """Return a table whose first row is its header."""
    lines = (
        " ".join(element("td" if number else "th", cell) for cell in row)
        for number, row in enumerate(rows)
    )
    return "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"
