import random
import string

import pytest

from sitecrawler import settings
from sitecrawler.config.registry import OPTIONS
from sitecrawler.output.tables import TABLES
from sitecrawler.page.fields import METADATA
from sitecrawler.utils.suggestions import closest, edit_distance

FLAGS = [*(option.flag for option in OPTIONS.values()), "--profile"]
SETTINGS = [name for name in vars(settings) if name.startswith("SITECRAWLER_")]


def slip(word, rng):
    """Return the word with one letter added, dropped, changed or swapped with the next."""
    at, letter = rng.randrange(len(word) - 1), rng.choice(string.ascii_lowercase)
    middles = [letter + word[at : at + 2], word[at + 1], letter + word[at + 1]]
    return word[:at] + rng.choice([*middles, word[at + 1] + word[at]]) + word[at + 2 :]


@pytest.mark.parametrize(
    ("typed", "names", "meant"),
    [
        ("--proxy", ["--profile"], None),
        ("--frash", ["--redis"], None),
        ("--frash", ["--redis", "--fresh"], "--fresh"),
        ("--include", ["--exclude"], None),
        ("-x", FLAGS, None),
        ("--MAX_PAGE", FLAGS, "--max-pages"),
        ("--concurrent", FLAGS, "--concurrency"),
        ("orphans", TABLES, None),
        ("", TABLES, None),
        ("borken", TABLES, "broken"),
        ("redirect", TABLES, "redirects"),
    ],
)
def test_only_a_close_name_is_suggested(typed, names, meant):
    assert closest(typed, names) == meant


@pytest.mark.parametrize("names", [FLAGS, TABLES, METADATA, SETTINGS])
def test_any_slip_finds_its_name_and_a_random_word_finds_none(names):
    rng, names = random.Random(0), [name.lstrip("-").lower().replace("-", "_") for name in names]
    for name in (name for name in names if len(name) > 3):
        for typed in (slip(name, rng) for _ in range(4)):
            found = closest(typed, names)
            assert found == name or edit_distance(typed, found) <= edit_distance(typed, name) <= 1
        assert closest("".join(rng.choices(string.ascii_lowercase, k=len(name))), names) is None
