"""Compresses what the ledger stores, so that a site's long menu is stored only once.

A record is one zstd frame. A page with a long menu is compressed against a dictionary, which is
the record of an earlier page with the same menu. `Menus` chooses that page.

In memory such a record carries its dictionary, and can be read or copied like any other. A store
keeps the two apart: it calls `detach` on what it writes, and `attach` on what it reads.

The pool's processes import this module, so it must stay quick to import.
"""

import struct
from collections import deque
from collections.abc import Collection
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import xxhash

from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.zstandard import zstd

_DICTIONARIES_KEPT = 16

_FEWEST_LINKS = 100
_MOST_BYTES = 4_000_000
_REMEMBERED = 8
_SAMPLE = 32

_MARK = b"D"  # no zstd frame begins with it
_HEAD = struct.Struct("<c8sI")  # the mark, the dictionary's key, and its length if it follows


def compress(data: bytes, like: bytes = b"") -> bytes:
    """Return a record. `like` is an earlier one, with no dictionary, to compress against."""
    frame = _compressor(like).compress(data, zstd.ZstdCompressor.FLUSH_FRAME)
    return joined(like, frame) if like else frame


def decompress(data: bytes) -> bytes:
    dictionary, frame = split(data)
    try:
        return zstd.decompress(frame, _opened(dictionary) if dictionary else None)
    except (zstd.ZstdError, ValueError) as error:
        raise damaged(error) from None


def html_record(base: str, html: str) -> bytes:
    return base.encode() + b"\n" + html.encode()


def pack_html(base: str, html: str) -> bytes:
    return compress(html_record(base, html))


def unpack_html(packed: bytes) -> tuple[str, str]:
    """Return the page's base URL and its decoded HTML."""
    base, _, html = decompress(packed).decode().partition("\n")
    return base, html


@lru_cache(maxsize=_DICTIONARIES_KEPT)
def _compressor(dictionary: bytes) -> zstd.ZstdCompressor:
    options: dict[int, int] = {
        # Level 1 misses most of what a long dictionary has.
        zstd.CompressionParameter.compression_level: 3 if dictionary else 1,
        zstd.CompressionParameter.checksum_flag: 1,
    }
    opened = _opened(dictionary) if dictionary else None
    return zstd.ZstdCompressor(options=options, zstd_dict=opened)


@lru_cache(maxsize=_DICTIONARIES_KEPT)
def _opened(dictionary: bytes) -> zstd.ZstdDict:
    return zstd.ZstdDict(zstd.decompress(dictionary), is_raw=True)


class Menus:
    """The long menus of recent pages, each with the record that serves as its dictionary."""

    def __init__(self) -> None:
        self._recent: deque[tuple[frozenset[str], bytes]] = deque(maxlen=_REMEMBERED)

    def compress(self, data: bytes, links: Collection[str]) -> bytes:
        """Compress a page's data, against a recent page that has half of its links if any."""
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


class Detached(NamedTuple):
    """A record and its dictionary, kept apart as a store writes them."""

    key: str  # empty if the record has no dictionary
    dictionary: bytes
    record: bytes


def joined(dictionary: bytes, frame: bytes) -> bytes:
    head = _HEAD.pack(_MARK, xxhash.xxh3_64_digest(dictionary), len(dictionary))
    return b"".join([head, dictionary, frame])


def split(packed: bytes) -> tuple[bytes, bytes]:
    """Return a record's dictionary, which may be empty, and its zstd frame."""
    if not key_in(packed):
        return b"", packed
    end = _HEAD.size + _HEAD.unpack_from(packed)[2]
    return packed[_HEAD.size : end], packed[end:]


def key_in(record: bytes) -> str:
    """Return the key of the record's dictionary, or "" if it has none."""
    return record[1:9].hex() if record[:1] == _MARK and len(record) > _HEAD.size else ""


def detach(packed: bytes) -> Detached:
    if not (key := key_in(packed)):
        return Detached("", b"", packed)
    dictionary, frame = split(packed)
    return Detached(key, dictionary, _HEAD.pack(_MARK, bytes.fromhex(key), 0) + frame)


def attach(record: bytes, dictionary: bytes | None) -> bytes:
    """Rejoin a stored record with the dictionary that the store has under its key."""
    if not dictionary:
        raise damaged("a dictionary is missing")
    return joined(dictionary, record[_HEAD.size :])


def damaged(cause: object) -> RefusedError:
    return RefusedError(
        f"The crawl's ledger is damaged: a stored record cannot be read ({cause}). "
        "Restore it from a copy, or start another crawl."
    )
