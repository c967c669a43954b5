"""What the learner has learned, as the ledger keeps it: a cache, with a version of its own."""

import json
import struct
from typing import Any

from sitecrawler.ledger.formats import upgrade_trap_update

# Raise it when fingerprints or budgets change their meaning. Older updates are then ignored.
VERSION = 3
_MARK = b"traps %d\n" % VERSION


def pack(header: Any, tables: list[list[int]]) -> bytes:
    """A line of JSON, then tables of 64-bit numbers."""
    head = json.dumps([header, list(map(len, tables))], separators=(",", ":")).encode()
    numbers = (struct.pack(f"<{len(table)}Q", *table) for table in tables)
    return b"".join([_MARK, head, b"\n", *numbers])


def unpack(packed: bytes) -> tuple[Any, list[list[int]]] | None:
    """None if a version wrote it of which nothing holds."""
    packed = upgrade_trap_update(packed)
    if not packed.startswith(_MARK):
        return None
    start = packed.index(b"\n", len(_MARK)) + 1
    header, lengths = json.loads(packed[len(_MARK) : start])
    tables = []
    for length in lengths:
        tables.append(list(struct.unpack_from(f"<{length}Q", packed, start)))
        start += 8 * length
    return header, tables
