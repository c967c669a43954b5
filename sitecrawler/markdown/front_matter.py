"""The YAML at the head of a page's file, by which the file is also known to be ours."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

_OURS = re.compile(r'---\r?\ngenerator: "sitecrawler"\r?\nurl: (".*")\r?\nfetched_at: (".*")\r?\n')
# YAML refuses these, or ends a line at them.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LONGEST_HEAD = 32_768


class Head(NamedTuple):
    url: str
    fetched_at: str


def front_matter(head: Head, more: Mapping[str, str]) -> str:
    """Every value is quoted, so a site's text stays text."""
    values = {"generator": "sitecrawler", **head._asdict(), **more}
    lines = (f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
    quoted = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", "".join(lines))
    return f"---\n{quoted}---\n\n"


def head_of(path: Path) -> Head | None:
    """None unless it is a file that we wrote."""
    if path.is_symlink() or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            found = _OURS.match(file.read(_LONGEST_HEAD).decode(errors="replace"))
        return Head(*map(json.loads, found.groups())) if found else None
    except (PermissionError, ValueError):
        return None
