"""Writes and reads the compression dictionaries of a partition, sending each only if needed."""

from collections.abc import Awaitable, Callable, Iterable
from itertools import chain

from sitecrawler.ledger.compression import attach, detach, key_in

_NEEDS_DICTIONARIES = -1  # partition.lua's reply when it lacks one, and has changed nothing
_KEPT = 64


async def write_records(write: Callable[..., Awaitable[int]], packed: Iterable[bytes]) -> int:
    """Write records, and repeat the call with their dictionaries if Redis lacks one.

    Redis is asked each time, since it may have lost a dictionary that it had.
    """
    parts = list(map(detach, packed))
    records = [part.record for part in parts]
    used = {part.key: part.dictionary for part in parts if part.key}
    result = await write(*records, *chain.from_iterable((key, b"") for key in used))
    if result == _NEEDS_DICTIONARIES:
        result = await write(*records, *chain.from_iterable(used.items()))
    return result


class Dictionaries:
    """A cache of dictionaries. None goes stale, since each key is its dictionary's hash."""

    def __init__(self) -> None:
        self._kept: dict[str, bytes] = {}

    def attached(self, record: bytes, fetch: Callable[[str], bytes | None]) -> bytes:
        if not (key := key_in(record)):
            return record
        return attach(record, self._keep(key, self._kept.get(key) or fetch(key)))

    async def attached_async(
        self, record: bytes, fetch: Callable[[str], Awaitable[bytes]]
    ) -> bytes:
        if not (key := key_in(record)):
            return record
        return attach(record, self._keep(key, self._kept.get(key) or await fetch(key)))

    def _keep(self, key: str, dictionary: bytes | None) -> bytes | None:
        if dictionary:
            self._kept.pop(key, None)
            self._kept[key] = dictionary
            if len(self._kept) > _KEPT:
                del self._kept[next(iter(self._kept))]
        return dictionary
