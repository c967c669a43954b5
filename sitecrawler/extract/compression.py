"""Unpacks bodies within a size limit, and tells a stream that ends from one that is cut off."""

import zlib
from typing import NamedTuple

import brotli

from sitecrawler.utils.zstandard import zstd


class TooLargeError(Exception):
    pass


class Unpacked(NamedTuple):
    body: bytes
    is_whole: bool


def gunzip(body: bytes, max_size: int) -> Unpacked:
    """A body that is not gzip comes back as it is."""
    parts, room, is_whole = list[bytes](), max_size + 1, True
    while body.startswith(b"\x1f\x8b"):
        member = zlib.decompressobj(wbits=31)
        parts.append(member.decompress(body, room))
        room -= len(parts[-1])
        if room <= 0:
            raise _too_large(max_size)
        body, is_whole = member.unused_data, member.eof
    return Unpacked(b"".join(parts) if parts else body, is_whole)


def unpack(body: bytes, encoding: str, max_size: int) -> Unpacked | None:
    """None for a Content-Encoding that is unusual, or that the body does not keep to."""
    try:
        if encoding in ("gzip", "x-gzip"):
            return gunzip(body, max_size) if body.startswith(b"\x1f\x8b") else None
        if encoding == "br":
            reader = brotli.Decompressor()
            plain = reader.process(body, output_buffer_limit=max_size + 1)
            unpacked = Unpacked(plain, reader.is_finished())
        elif encoding == "zstd":
            frame = zstd.ZstdDecompressor()
            unpacked = Unpacked(frame.decompress(body, max_size + 1), frame.eof)
            if frame.unused_data:
                return None
        elif encoding == "deflate":
            # Some servers leave out the zlib header.
            has_header = int.from_bytes(body[:2]) % 31 == 0
            stream = zlib.decompressobj(15 if has_header else -15)
            unpacked = Unpacked(stream.decompress(body, max_size + 1), stream.eof)
        else:
            return None
    except (zlib.error, brotli.error, zstd.ZstdError):
        return None
    if len(unpacked.body) > max_size:
        raise _too_large(max_size)
    return unpacked


def _too_large(max_size: int) -> TooLargeError:
    return TooLargeError(f"more than {max_size:,} bytes unpacked")
