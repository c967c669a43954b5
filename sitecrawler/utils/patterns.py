"""Matches URLs against the patterns of `include` and `exclude`."""

import re
from collections.abc import Sequence
from urllib.parse import unquote


def found(pattern: str, url: str) -> bool:
    """Search the URL, also decoded, since people write /café/ as the address bar shows it."""
    return bool(re.search(pattern, url) or ("%" in url and re.search(pattern, unquote(url))))


class UrlFilter:
    """Passes what matches an `include`, if there is any, and no `exclude`."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._include = include
        self._exclude = exclude
        self.unmatched = {*include, *exclude}  # so far

    def passes(self, *urls: str) -> bool:
        """Judge one thing by its URLs. A pattern matches it if it is found in any of them."""
        patterns = (*self._include, *self._exclude)
        matched = {each for each in patterns if any(found(each, url) for url in urls)}
        self.unmatched -= matched
        is_included = not self._include or not matched.isdisjoint(self._include)
        return is_included and matched.isdisjoint(self._exclude)
