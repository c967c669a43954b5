"""How a page differs from an earlier crawl's, and what a refresh notes of that."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

# The notes of a refresh: which crawl it refreshes and, once a run has ended, what has changed.
REFRESHES = "refreshes"
CHANGES = "changes"
# The user has confirmed that most of the earlier pages may be gone.
ACCEPTS_REMOVAL = "accepts removal"
# The note of a crawl whose stored rows are the standard ones: the release that made them.
STANDARD_ROWS = "standard rows"
# Kept with a page's validators: the digest of who asked for it, and that it has answered 304.
REQUESTER, CONFIRMED = "requester", "confirmed"


class Change(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    MOVED = "moved"
    REMOVED = "removed"
    UNCHECKED = "unchecked"
    UNCHANGED = "unchanged"


class PageChange(NamedTuple):
    """A row of `diff`."""

    url: str
    change: Change
    what: list[str]
    title: str
    new_url: str = ""
    before: str = ""
    after: str = ""
    detail: str = ""

    @classmethod
    def load(cls, values: Sequence[Any]) -> Self:
        return cls(values[0], Change(values[1]), *values[2:])


def noted_changes(notes: Mapping[str, Any]) -> list[PageChange]:
    """The rows that a refresh has noted, which are the first of each kind of change."""
    return list(map(PageChange.load, (notes.get(CHANGES) or {}).get("rows", ())))


def unchecked_in(notes: Mapping[str, Any]) -> list[PageChange]:
    return [row for row in noted_changes(notes) if row.change is Change.UNCHECKED]


def changes_lines(notes: Mapping[str, Any]) -> list[str]:
    if not (noted := notes.get(CHANGES)):
        return []
    counts = (f"{count:,} {name}" for name in Change if (count := noted["counts"].get(name)))
    lines = [f"Changes:  {', '.join(counts) or 'none'}, since {notes[REFRESHES]['name']}"]
    if unfetched := noted.get("unfetched"):
        lines.append(f"          {unfetched:,} unchanged by the server's word alone (304)")
    if sitewide := noted.get("sitewide"):
        lines.append(
            f"          {sitewide:,} unchanged but for text that changed on most pages at once, "
            f"such as {noted['example']!r}"
        )
    return lines
