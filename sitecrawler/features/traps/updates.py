"""Encodes the learner's updates and snapshots for the ledger."""

import json
import struct
from typing import Any

from sitecrawler.ledger.formats import upgrade_trap_update
from sitecrawler.ledger.packing import to_json

# Raise this when fingerprints or budgets change their meaning. Older updates are then ignored.
VERSION = 3
_MARK = b"traps %d\n" % VERSION


def pack(header: Any, tables: list[list[int]]) -> bytes:
    """Return the version mark, a line of JSON, and then the tables of 64-bit numbers."""
    head = to_json([header, list(map(len, tables))]).encode()
    numbers = (struct.pack(f"<{len(table)}Q", *table) for table in tables)
    return b"".join([_MARK, head, b"\n", *numbers])


def unpack(packed: bytes) -> tuple[Any, list[list[int]]] | None:
    """Return the header and the tables, or None for another version's data."""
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
