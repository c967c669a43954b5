"""What the crawl has met, in bounded memory.

A sign is a 64-bit digest of something met: a block of text, a link, a template. Its value is
the serial number of the page that brought it, negative once it has proved to be boilerplate.
Whatever is forgotten looks new again, so forgetting costs requests and never pages.
"""

import json
import struct
import sys
from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

_SIGNS_A_GENERATION = 150_000
_SOURCES_KEPT = 30_000


def sign(text: str) -> int:
    return xxh3_64_intdigest(text.encode("utf-8", "replace"))


class Source(NamedTuple):
    """A page that brought text."""

    id: str
    family: str
    title: str
    size: int  # of the text that it brought
    is_start: bool


class Memory:
    def __init__(self) -> None:
        self._young: dict[int, int] = {}
        self._old: dict[int, int] = {}
        self._sources: dict[int, Source] = {}
        self._serial = 0

    def owner(self, item: int) -> int | None:
        serial = self._young.get(item)
        if serial is None and (serial := self._old.pop(item, None)) is not None:
            self._young[item] = serial
        return serial

    def source(self, serial: int) -> Source | None:
        return self._sources.get(abs(serial))

    def is_new(self, item: int, page_id: str) -> bool:
        """What a page brought is still new to that page when a crash makes it run again."""
        serial = self.owner(item)
        if serial is None:
            return True
        source = self._sources.get(abs(serial))
        return source is not None and source.id == page_id

    def learn(self, source: Source, signs: Iterable[int], boilerplate: Iterable[int]) -> None:
        self._serial += 1
        self._sources[self._serial] = source
        self._sources.pop(self._serial - _SOURCES_KEPT, None)
        for item in boilerplate:
            self._young[item] = -abs(self.owner(item) or self._serial)
        self._young.update(dict.fromkeys(signs, self._serial))
        if len(self._young) >= _SIGNS_A_GENERATION:
            self._old, self._young = self._young, {}

    def dump(self) -> tuple[list[Any], list[list[int]]]:
        offset = self._serial  # packed numbers have no sign
        tables = []
        for generation in (self._young, self._old):
            tables += [list(generation), [serial + offset for serial in generation.values()]]
        return [self._serial, list(self._sources.values())], tables

    def load(self, header: list[Any], tables: list[list[int]]) -> None:
        self._serial, sources = header
        first = self._serial - len(sources) + 1
        self._sources = {first + place: Source(*row) for place, row in enumerate(sources)}
        self._young, self._old = (
            dict(zip(signs, (value - self._serial for value in values), strict=True))
            for signs, values in (tables[:2], tables[2:])
        )


def pack(header: Any, tables: list[list[int]]) -> bytes:
    """JSON, then tables of little-endian unsigned 64-bit numbers."""
    head = json.dumps([header, list(map(len, tables))], separators=(",", ":")).encode()
    numbers = array("Q")
    for table in tables:
        numbers.fromlist(table)
    if sys.byteorder == "big":
        numbers.byteswap()
    return struct.pack("<I", len(head)) + head + numbers.tobytes()


def unpack(packed: bytes) -> tuple[Any, list[list[int]]]:
    start = 4 + struct.unpack_from("<I", packed)[0]
    header, lengths = json.loads(packed[4:start])
    tables = []
    for length in lengths:
        tables.append(list(struct.unpack_from(f"<{length}Q", packed, start)))
        start += 8 * length
    return header, tables
