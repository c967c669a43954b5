"""Stored bytes. The parsing process imports this, so it must stay quick to import."""

from sitecrawler.model.errors import RefusedError
from sitecrawler.utils.zstandard import zstd

_compressor = zstd.ZstdCompressor(
    options={
        zstd.CompressionParameter.compression_level: 1,
        zstd.CompressionParameter.checksum_flag: 1,
    }
)


def compress(data: bytes) -> bytes:
    return _compressor.compress(data, _compressor.FLUSH_FRAME)


def decompress(data: bytes) -> bytes:
    try:
        return zstd.decompress(data)
    except zstd.ZstdError as error:
        raise RefusedError(
            f"The crawl's ledger is damaged: a stored record cannot be read ({error}). "
            "Restore it from a copy, or start another crawl."
        ) from None


def pack_html(base: str, html: str) -> bytes:
    return compress(f"{base}\n{html}".encode())


def unpack_html(packed: bytes) -> tuple[str, str]:
    """The page's base URL and its decoded HTML."""
    base, _, html = decompress(packed).decode().partition("\n")
    return base, html
