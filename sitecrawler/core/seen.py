"""Remembers what this worker has lately queued, so that a menu is not sent with each page."""

from collections.abc import Iterable
from itertools import islice

from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.records import Entry, Link

_REMEMBERED = 20_000


class Seen:
    """A bounded cache of the URLs that were queued, each with its best depth and penalty."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._epoch = ledger.epoch
        self._ways: dict[str, tuple[int, int]] = {}  # depth and penalty

    def covers(self, entry_id: str, depth: int, penalty: int) -> bool:
        """Whether the URL was queued with a depth and a penalty that are at least as good."""
        known = self._current().get(entry_id)
        return known is not None and known[0] <= depth and known[1] <= penalty

    def fresh(self, links: Iterable[Link], depth: int) -> list[Link]:
        """Return the links that were not yet queued at this depth with no penalty."""
        way_to = self._current().get
        return [
            each for each in links if not (way := way_to(each.id)) or way[0] > depth or way[1] > 0
        ]

    def is_repeat(self, entry: Entry) -> bool:
        """Whether the entry was already queued as well or better. If not, remember it."""
        # An unlinked URL has its own key, as its first link is news: the report lists orphan pages.
        key = entry.id if entry.linked else "unlinked " + entry.id
        if self.covers(key, entry.depth, entry.penalty):
            return True
        if entry.is_linked_or_guessed or entry.callback:
            self._ways[key] = (entry.depth, entry.penalty)
        if len(self._ways) > _REMEMBERED:
            self._ways = dict(islice(self._ways.items(), len(self._ways) // 2, None))
        return False

    def clear(self) -> None:
        self._ways.clear()

    def _current(self) -> dict[str, tuple[int, int]]:
        if self._epoch != self._ledger.epoch:
            self._epoch = self._ledger.epoch
            self.clear()
        return self._ways
