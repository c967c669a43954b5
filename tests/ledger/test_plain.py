import datetime
import json
import random
import sys
from decimal import Decimal

import pytest

from sitecrawler.ledger import plain

LEAVES = [None, True, 0, -1.5, "", "$", "é\udc80", b"\0\xff", Decimal("1.10"), frozenset({1})]
LEAVES += [datetime.date(2026, 1, 2), datetime.time(3, 4), datetime.datetime.now(datetime.UTC)]


def any_value(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(LEAVES)
    parts = [any_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    keys = rng.sample(rng.choice([LEAVES, ["a", "b", "c", "$"]]), len(parts))
    return rng.choice([parts, tuple(parts), set(keys), dict(zip(keys, parts, strict=True))])


def test_values_come_back_from_json_as_they_were():
    rng = random.Random(1)
    for _ in range(2000):
        value = any_value(rng, 3)
        assert plain.decode(json.loads(json.dumps(plain.encode(value)))) == value


def test_other_types_are_refused_or_given_to_the_fallback():
    with pytest.raises(TypeError, match="type range is not plain data"):
        plain.encode({"a": [range(2)]})
    assert plain.encode({"a": [range(2)]}, str) == {"a": ["range(0, 2)"]}


@pytest.mark.parametrize("path", ["subprocess:Popen", "os:system", "this:s"])
def test_reading_imports_nothing_and_builds_only_items(path):
    assert plain.decode({"$": ["item", [path, {"args": "true"}]]}) == {"args": "true"}
    assert "this" not in sys.modules
