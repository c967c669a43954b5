"""Records that are compressed against an earlier one, so that a long menu is stored once.

In memory such a record carries its dictionary, and can be read or copied like any other. A store
keeps the two apart: it calls `detach` on what it writes, and `attach` on what it reads.
"""

import struct
from typing import NamedTuple

import xxhash

from sitecrawler.utils.errors import RefusedError

_MARK = b"D"  # no zstd frame begins with it
_HEAD = struct.Struct("<c8sI")  # the mark, the dictionary's key, and its length if it follows


class Detached(NamedTuple):
    key: str  # empty if the record has no dictionary
    dictionary: bytes
    record: bytes


def joined(dictionary: bytes, frame: bytes) -> bytes:
    head = _HEAD.pack(_MARK, xxhash.xxh3_64_digest(dictionary), len(dictionary))
    return b"".join([head, dictionary, frame])


def split(packed: bytes) -> tuple[bytes, bytes]:
    """The dictionary, which may be empty, and the frame."""
    if not key_in(packed):
        return b"", packed
    end = _HEAD.size + _HEAD.unpack_from(packed)[2]
    return packed[_HEAD.size : end], packed[end:]


def key_in(record: bytes) -> str:
    """That of its dictionary, or empty."""
    return record[1:9].hex() if record[:1] == _MARK and len(record) > _HEAD.size else ""


def detach(packed: bytes) -> Detached:
    if not (key := key_in(packed)):
        return Detached("", b"", packed)
    dictionary, frame = split(packed)
    return Detached(key, dictionary, _HEAD.pack(_MARK, bytes.fromhex(key), 0) + frame)


def attach(record: bytes, dictionary: bytes | None) -> bytes:
    """`dictionary` is what the store has under the record's key."""
    if not dictionary:
        raise damaged("a dictionary is missing")
    return joined(dictionary, record[_HEAD.size :])


def damaged(cause: object) -> RefusedError:
    return RefusedError(
        f"The crawl's ledger is damaged: a stored record cannot be read ({cause}). "
        "Restore it from a copy, or start another crawl."
    )
