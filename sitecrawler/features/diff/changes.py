"""The kinds of change to a page, and the notes in which a refresh stores them."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

# The notes of a refresh: which crawl it refreshes and, once a run has ended, what has changed.
REFRESHES = "refreshes"
CHANGES = "changes"
# A site's own note, among several: how many of how many earlier pages are gone, if most are.
MOSTLY_GONE = "mostly gone"
# The user has confirmed that most of the earlier pages may be gone.
ACCEPTS_REMOVAL = "accepts removal"
# This key among a page's validators records that the server responded with a 304.
CONFIRMED = "confirmed"


class Change(StrEnum):
    """What has happened to a page since the earlier crawl."""

    ADDED = "added"
    CHANGED = "changed"
    MOVED = "moved"
    REMOVED = "removed"
    UNCHECKED = "unchecked"
    UNCHANGED = "unchanged"


class PageChange(NamedTuple):
    """One page's change, as a row of `diff`."""

    url: str
    change: Change
    what: list[str]
    title: str
    new_url: str = ""
    before: str = ""
    after: str = ""
    detail: str = ""

    def without_difference(self) -> Self:
        return self._replace(what=[], before="", after="")

    @classmethod
    def load(cls, values: Sequence[Any]) -> Self:
        return cls(values[0], Change(values[1]), *values[2:])


def noted_changes(notes: Mapping[str, Any]) -> list[PageChange]:
    """Return the rows that a refresh has noted, which are the first of each kind of change."""
    return list(map(PageChange.load, (notes.get(CHANGES) or {}).get("rows", ())))


def unchecked_in(notes: Mapping[str, Any]) -> list[PageChange]:
    return [row for row in noted_changes(notes) if row.change is Change.UNCHECKED]
