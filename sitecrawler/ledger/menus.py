"""Finds the earlier page that has the same long menu, to compress a page's record against."""

from collections import deque
from collections.abc import Collection
from itertools import islice

from sitecrawler.ledger.compression import compress

_FEWEST_LINKS = 100
_MOST_BYTES = 4_000_000
_REMEMBERED = 8
_SAMPLE = 32


class Menus:
    def __init__(self) -> None:
        self._recent: deque[tuple[frozenset[str], bytes]] = deque(maxlen=_REMEMBERED)

    def compress(self, data: bytes, links: Collection[str]) -> bytes:
        if len(links) < _FEWEST_LINKS or len(data) > _MOST_BYTES:
            return compress(data)
        sample = set(islice(links, 0, None, len(links) // _SAMPLE))
        nearest = max(self._recent, key=lambda each: len(each[0] & sample), default=None)
        if nearest and 2 * len(nearest[0] & sample) >= len(sample):
            self._recent.remove(nearest)
            self._recent.appendleft(nearest)
            return compress(data, like=nearest[1])
        self._recent.appendleft((frozenset(links), packed := compress(data)))
        return packed
