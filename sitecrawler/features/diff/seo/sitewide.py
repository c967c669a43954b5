"""Finds the changes that every page has, so that each can be told once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from sitecrawler.features.diff.changes import PageChange
from sitecrawler.features.diff.seo.deltas import Changed, Delta
from sitecrawler.features.diff.seo.kinds import Kind

_FEWEST_PAGES = 3
# On a site of this size or more, a tenth of the pages or a single one may lack the change. A
# canonical to the front page, for one, is no change on the front page itself.
_FEWEST_WITH_EXCEPTIONS = 5
_MOST_KEYS = 50_000
_MOST_EXAMPLES = 200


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


class Examples:
    """Collects one row for each kind of change that every page has. `keys` are those changes'."""

    def __init__(self, keys: set[str]) -> None:
        self._keys = keys
        self._pages = Counter[Kind]()
        self._first_page: dict[Kind, PageChange] = {}
        self._deltas = defaultdict[Kind, dict[object, Delta]](dict)

    def take_from(self, page: PageChange, deltas: Iterable[Delta]) -> list[Delta]:
        """Take the deltas that every page has, and return the page's own."""
        own, kinds = [], set()
        for each in deltas:
            if shared := frozenset(self._keys.intersection(each.keys)):
                kinds.add(each.kind)
                self._first_page.setdefault(each.kind, page)
                # Where all structured data is lost, each kind of page has lost other types.
                name = shared, each.before * (each.kind is Kind.DATA_LOST)
                if len(self._deltas[each.kind]) < _MOST_EXAMPLES:
                    self._deltas[each.kind].setdefault(name, each)
            else:
                own.append(each)
        self._pages.update(kinds)
        return own

    def __iter__(self) -> Iterator[Changed]:
        for kind in filter(self._pages.__contains__, Kind):
            yield Changed(self._first_page[kind], [*self._deltas[kind].values()], self._pages[kind])
