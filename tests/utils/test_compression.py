import gzip
import random
import zlib

import brotli
import pytest

from sitecrawler.utils.compression import TooLargeError, unpack
from sitecrawler.utils.zstandard import zstd

PACKERS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    ("br", lambda body: brotli.compress(body, quality=4)),
    ("zstd", zstd.compress),
]


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_only_a_whole_stream_is_whole(encoding, pack):
    rng = random.Random(encoding)
    for size in (10, 5000, 300_000):
        body = rng.randbytes(size).hex().encode()
        packed = pack(body)
        assert unpack(packed, encoding, len(body)) == (body, True)
        for _ in range(20):
            cut = unpack(packed[: rng.randrange(2, len(packed))], encoding, len(body))
            assert not cut.is_whole and body.startswith(cut.body)


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_the_limit_holds(encoding, pack):
    with pytest.raises(TooLargeError):
        unpack(pack(b" " * 10**6), encoding, 1000)


def test_encodings_are_undone_in_order_and_unknown_names_passed_over():
    packed = brotli.compress(gzip.compress(b"a") + gzip.compress(b"b") + b"junk")
    assert unpack(packed, "GZIP, identity,br", 100) == (b"ab", True)
