"""Stores the rows of a redirect map beside the records, and reads them back in their order.

A record cannot hold them, since several rows may name one URL.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import islice

from sitecrawler.ledger.compression import compress, decompress
from sitecrawler.ledger.notes import map_in
from sitecrawler.ledger.packing import to_json
from sitecrawler.ledger.protocols import Archive, Journal

MapRow = tuple[str, str, str]  # the id of the old URL's record, that URL, and the new one

_ROWS_A_PART = 1000


async def store_map(journal: Journal, mark: str, rows: Iterable[MapRow]) -> int:
    """Store the rows under the map's mark, and return the number of parts that they take."""
    remaining, parts = iter(rows), 0
    while part := list(islice(remaining, _ROWS_A_PART)):
        await journal.attach(f"map {mark} {parts}", compress(to_json(part).encode()))
        parts += 1
    return parts


def stored_map(archive: Archive) -> Iterator[MapRow]:
    notes = archive.notes()
    mark = map_in(notes)
    for number in range(notes["url list"]["parts"] if mark else 0):
        yield from json.loads(decompress(archive.attachment(f"map {mark} {number}")))
