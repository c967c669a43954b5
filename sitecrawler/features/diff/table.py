"""The table that the command `diff` writes."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sitecrawler.features.diff.changes import Change, PageChange
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.diff import Diff
from sitecrawler.ledger.protocols import Archive


class ChangeTable:
    """The pages that differ between two crawls, as rows."""

    columns = PageChange._fields

    def __init__(self, old: Archive, new: Archive) -> None:
        self._diff = Diff(StoredCrawl(old), StoredCrawl(new))
        self._counts = Counter[str]()

    def rows(self) -> Iterator[dict[str, Any]]:
        for row in self._diff.rows():
            self._counts[row.change] += 1
            yield row._asdict() | {"change": row.change.value}
        self._counts[Change.UNCHANGED] = self._diff.unchanged

    def summary(self) -> str:
        """Return the number of pages with each kind of change, once all rows have been read."""
        counts = (f"{self._counts[name]:,} {name}" for name in Change if self._counts[name])
        return ", ".join(counts) or "no page"
