"""Finds the changes that every page has, so that each can be told once."""

from collections import Counter
from collections.abc import Iterable

from sitecrawler.features.diff.seo.deltas import Delta

_FEWEST_PAGES = 3
# On a site of this size or more, a tenth of the pages or a single one may lack the change. A
# canonical to the front page, for one, is no change on the front page itself.
_FEWEST_WITH_EXCEPTIONS = 5
_MOST_KEYS = 50_000


class Sitewide:
    """Counts the pages that have each change."""

    def __init__(self) -> None:
        self._counts = Counter[str]()

    def add(self, deltas: Iterable[Delta]) -> None:
        """Count the deltas of one page."""
        self._counts.update({key for each in deltas for key in each.keys})
        if len(self._counts) > _MOST_KEYS:
            self._counts = Counter(dict(self._counts.most_common(_MOST_KEYS // 5)))

    def keys(self, pages: int) -> set[str]:
        """Return the keys of the changes that all, or nearly all, of so many pages have."""
        nearly_all = max(_FEWEST_WITH_EXCEPTIONS, pages - max(1, pages // 10))
        least = max(_FEWEST_PAGES, min(pages, nearly_all))
        return {key for key, count in self._counts.items() if count >= least}
