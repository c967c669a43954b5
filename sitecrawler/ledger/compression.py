"""Stored bytes. The pool's processes import this, so it must stay quick to import."""

from functools import lru_cache

from sitecrawler.ledger.dictionaries import damaged, joined, split
from sitecrawler.utils.zstandard import zstd

_DICTIONARIES_KEPT = 16


def compress(data: bytes, like: bytes = b"") -> bytes:
    """`like` is an earlier result of this, with no dictionary, that has much of the same data."""
    frame = _compressor(like).compress(data, zstd.ZstdCompressor.FLUSH_FRAME)
    return joined(like, frame) if like else frame


def decompress(data: bytes) -> bytes:
    dictionary, frame = split(data)
    try:
        return zstd.decompress(frame, _opened(dictionary) if dictionary else None)
    except (zstd.ZstdError, ValueError) as error:
        raise damaged(error) from None


def html_record(base: str, html: str) -> bytes:
    return f"{base}\n{html}".encode()


def pack_html(base: str, html: str) -> bytes:
    return compress(html_record(base, html))


def unpack_html(packed: bytes) -> tuple[str, str]:
    """The page's base URL and its decoded HTML."""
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
