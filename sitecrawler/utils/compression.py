"""Decompresses response bodies within a size limit, and detects those that are cut off."""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import brotli

from sitecrawler.utils.zstandard import zstd

ENCODINGS = ("gzip", "deflate", "br", "zstd")
GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"


class TooLargeError(Exception):
    """A body that decompresses to more than the limit."""


class CorruptError(Exception):
    """A body that is not valid in its Content-Encoding."""


class Unpacked(NamedTuple):
    """A decompressed body, and whether its stream reached its end."""

    body: bytes
    is_whole: bool


def unpack(body: bytes, encodings: str, max_size: int) -> Unpacked:
    """Decode a body by its Content-Encoding. Unknown encodings are ignored, as in a browser."""
    is_whole = True
    for name in reversed(encodings.lower().split(",")):
        if decoder := _DECODERS.get(name.strip()):
            try:
                body, has_ended = decoder(body, max_size + 1)
            except (zlib.error, brotli.error, zstd.ZstdError) as error:
                raise CorruptError(f"the body is no valid {name.strip()}: {error}") from None
            is_whole &= has_ended
            if len(body) > max_size:
                raise TooLargeError(f"more than {max_size:,} bytes unpacked")
    return Unpacked(body, is_whole)


def _frames(new_reader: Callable[[], Any], magic: bytes, body: bytes, room: int) -> Unpacked:
    """Decode consecutive streams, and ignore any other bytes after the first."""
    parts: list[bytes] = []
    while not parts or (room > 0 and body.startswith(magic)):
        reader = new_reader()
        parts.append(reader.decompress(body, room))
        body, room = reader.unused_data, room - len(parts[-1])
    return Unpacked(b"".join(parts), reader.eof)


def _gzip(body: bytes, room: int) -> Unpacked:
    return _frames(lambda: zlib.decompressobj(wbits=31), GZIP, body, room)


def _deflate(body: bytes, room: int) -> Unpacked:
    # Some servers leave out the zlib header.
    has_header = int.from_bytes(body[:2]) % 31 == 0
    reader = zlib.decompressobj(15 if has_header else -15)
    return Unpacked(reader.decompress(body, room), reader.eof)


def _brotli(body: bytes, room: int) -> Unpacked:
    reader = brotli.Decompressor()
    return Unpacked(reader.process(body, output_buffer_limit=room), reader.is_finished())


def _zstd(body: bytes, room: int) -> Unpacked:
    return _frames(zstd.ZstdDecompressor, _ZSTD, body, room)


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
