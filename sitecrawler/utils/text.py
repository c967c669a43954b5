"""Makes a site's text safe for terminals and spreadsheets, and formats counts and times."""

import re
from datetime import UTC, datetime

from sitecrawler.utils.urls import parse_url

# C0 and C1 controls, line separators, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CREDENTIALS = re.compile(r"://[^\s/:\[]*:(?!\d*/)\S*@|(?<=ftp)://[^\s/:\[]*:(?!\d*/)[^\n@]*@")
SECRET_PARAMETER = re.compile(
    r"([?&](?:[^=&#]*passw(?:or)?d[^=&#]*|pwd|(?:access|auth|api|private)[_-]?(?:token|key)"
    r"|client_secret)=)[^&#]+",
    re.IGNORECASE,
)
_SIGN = r"[=+\-@＝＋－＠]"
# An item of a Markdown list is harmless if it calls no function or program, and names no file.
_LIST_ITEM = r"(?<=\n) *- (?:\]\(|[^\r\n(|!']|!(?!\S)|'(?!#))*(?:\r?\n|(?<=[\w.)])$)"
# The places where a formula would begin. A spreadsheet that splits at semicolons or tabs sees no
# quotes around a cell, so for it a cell also begins after those, and after a line break. The
# report's script uses this pattern too.
FORMULA = re.compile(
    rf'^(?=[\t\r]|\s*{_SIGN})|(?<=[;\t\r\n])(?!{_LIST_ITEM})(?=(?:"|[^\S\t\r\n])*{_SIGN})'
)
PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?")


def printable(text: str) -> str:
    """Escape the control characters that a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def inert_in_a_spreadsheet(cell: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would run as a formula."""
    is_one_cell = cell.isprintable() and ";" not in cell
    if (is_one_cell and cell[:1].isalnum()) or PLAIN_NUMBER.fullmatch(cell):
        return cell  # which spares most cells a search at every character
    return FORMULA.sub("'", cell)


def without_passwords(text: str) -> str:
    """Remove the user and password from each URL in the text."""
    return _CREDENTIALS.sub("://", text) if "@" in text else text


def shortened(text: str, longest: int) -> str:
    return text[:longest] + "…" * (len(text) > longest)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def iso_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def host_slug(url: str) -> str:
    """Return the URL's host and port in a form that can name a folder or a key."""
    return re.sub(r"[^\w.]+", "-", parse_url(url).host).strip("-")[:100]
