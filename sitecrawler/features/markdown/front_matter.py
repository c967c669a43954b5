"""Writes and reads the YAML front matter, which shows that a file is ours and unedited."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sitecrawler.utils.url_keys import digest

_OURS = re.compile(r'---\ngenerator: "sitecrawler"\nurl: (".*")\nfetched_at: (".*")\n')
_CHECKSUM = re.compile(r'\nchecksum: "(.*)"')
_MODIFIED = re.compile(r'^modified: "([^"\\]*)"$', re.MULTILINE)
# YAML refuses these characters, or ends a line at them.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LONGEST_HEAD = 32_768


class Head(NamedTuple):
    """The fields of a file's front matter that identify its page and version."""

    url: str
    fetched_at: str
    modified: str = ""
    checksum: str = ""  # as the file states it. A file may state none
    actual_checksum: str = ""  # computed from the file's present text

    @property
    def is_unedited(self) -> bool:
        return self.checksum == self.actual_checksum


class PageText(NamedTuple):
    """The contents of a page's file, apart from the fetch time."""

    url: str
    title: str
    published: str
    modified: str  # as the page states it
    last_modified: str  # from the header, which changes with every build of a site
    markdown: str

    def as_file(self, fetched_at: str) -> str:
        return front_matter(Head(self.url, fetched_at), *self._rest(self.last_modified))

    def checksum_as(self, head: Head) -> str:
        """Return the checksum that this text would have with the timestamps of `head`."""
        return _checksum("".join(_parts(head._replace(url=self.url), *self._rest(head.modified))))

    def _rest(self, last_modified: str) -> tuple[dict[str, str], str]:
        dates = {"published": self.published, "modified": self.modified or last_modified}
        stated = {"title": self.title} | {name: each for name, each in dates.items() if each}
        return stated, self.markdown + "\n"


def front_matter(head: Head, more: Mapping[str, str], body: str = "") -> str:
    """Return the front matter and then the body, with a checksum of both."""
    before, after = _parts(head, more, body)
    return f'{before}checksum: "{_checksum(before + after)}"\n{after}'


def head_of(path: Path) -> Head | None:
    """Read a file's front matter. Return None unless we wrote the file."""
    if path.is_symlink() or not path.is_file():
        return None
    with suppress(PermissionError, FileNotFoundError, ValueError), path.open("rb") as file:
        start = file.read(_LONGEST_HEAD)
        if found := _OURS.match(_with_plain_line_ends(start.decode(errors="replace"))):
            text = _with_plain_line_ends((start + file.read()).decode(errors="replace"))
            head, end, body = text.partition("\n---\n")
            stated, modified = _CHECKSUM.search(head), _MODIFIED.search(head)
            rest = _CHECKSUM.sub("", head, count=1) + end + body
            url, fetched_at = map(json.loads, found.groups())
            return Head(
                url,
                fetched_at,
                modified[1] if modified else "",
                stated[1] if stated else "",
                _checksum(rest),
            )
    return None


def _parts(head: Head, more: Mapping[str, str], body: str) -> tuple[str, str]:
    """Return the text before and after the checksum. Values are quoted, so they stay strings."""
    values = {"generator": "sitecrawler", "url": head.url, "fetched_at": head.fetched_at, **more}
    lines = (f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
    quoted = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", "".join(lines))
    return f"---\n{quoted}", f"---\n\n{body}"


def _checksum(text: str) -> str:
    return digest(_with_plain_line_ends(text))


def _with_plain_line_ends(text: str) -> str:
    """Convert CRLF to LF. A checkout on Windows changes line ends, which is not an edit."""
    return re.sub("\r+\n", "\n", text) if "\r" in text else text
