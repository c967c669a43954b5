"""Tells whether a "next" control leads forward."""

import re
from typing import TypedDict

# A whole number, perhaps after a word as in "page3". Digits inside a cursor are not one.
_NUMBER = re.compile(r"(?<![A-Za-z0-9%])([A-Za-z]{0,7})([0-9]{1,9})(?![A-Za-z0-9])")
_PAGE_WORD = re.compile(
    r"(?:page|paged|pagina|seite|offset|start|(?<![a-z])pg?)[=/_-]?$", re.IGNORECASE
)


class Position(TypedDict):
    """A page's place in the chain of next pages."""

    index: int
    stride: int  # how the number changed on the way here
    direction: int  # 1 or -1 once the number has proved to be a page number


FIRST: Position = {"index": 1, "stride": 0, "direction": 0}


def advance(position: Position, url: str, next_url: str) -> Position | None:
    """Return the next page's position, or None if the page number goes backwards.

    A number is a page number once it moves by one, moves twice by the same amount, or has a name
    that says so. Ids and cursors jump about, so only a repeated page ends their chain.
    """
    stride, named = _stride(url, next_url)
    direction = position["direction"]
    if stride * direction < 0:
        return None
    if stride and (named or abs(stride) == 1 or stride == position["stride"]):
        direction = 1 if stride > 0 else -1
    return {"index": position["index"] + 1, "stride": stride, "direction": direction}


def _stride(url: str, next_url: str) -> tuple[int, bool]:
    """Return the change in the one number that differs, and whether its name means a page."""
    if _NUMBER.sub(r"\1#", url) != _NUMBER.sub(r"\1#", next_url):
        return 0, False
    pairs = zip(_NUMBER.finditer(url), _NUMBER.finditer(next_url), strict=True)
    changed = [(old, new) for old, new in pairs if int(old[2]) != int(new[2])]
    if len(changed) != 1:
        return 0, False
    old, new = changed[0]
    stride = int(new[2]) - int(old[2])
    name = _PAGE_WORD.search(url[: old.start(2)])
    # A short name such as "p" is just as often a post's id.
    return stride, bool(name and len(name[0]) > 3)
