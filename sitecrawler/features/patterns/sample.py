"""A uniform sample of the URLs that a crawl has requested, over all its runs and workers."""

import os
from collections.abc import Iterable

from sitecrawler.ledger.protocols import Notes
from sitecrawler.utils.url_keys import digest

SIZE = 1000
LONGEST_URL = 300  # the rest of a longer one tells nothing about its pattern

_NOTE = "requested "  # followed by a run's id. It holds that run's URLs, one on each line


def sample_in(notes: Notes) -> list[str]:
    texts = (text for name, text in notes.items() if name.startswith(_NOTE))
    return _lowest(url for text in texts for url in text.splitlines())


def _lowest(urls: Iterable[str]) -> list[str]:
    return sorted(set(urls), key=digest)[:SIZE]


class Sample:
    """One run's part of a bottom-k sample, which is the `SIZE` URLs with the lowest hashes.

    Parts are merged by taking the lowest of their union, so a URL that is requested again after a
    kill, or by another worker, counts once.
    """

    def __init__(self) -> None:
        self.note_name = _NOTE + os.urandom(4).hex()
        self.unsaved = 0
        self.urls: set[str] = set()
        self._highest = "g"  # above any hash, until the sample is full

    def add(self, url: str) -> None:
        if digest(url) < self._highest and url not in self.urls:
            self.urls.add(url)
            self.unsaved += 1

    def trim(self, others: Iterable[str]) -> None:
        """Drop the URLs that are not in the whole sample, given those of the other runs."""
        whole = _lowest([*self.urls, *others])
        self.urls.intersection_update(whole)
        if len(whole) == SIZE:
            self._highest = digest(whole[-1])
