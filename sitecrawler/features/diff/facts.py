"""What this feature adds to a URL's record."""

from typing import Any, cast

from sitecrawler.features.blocks.facts import BlocksFacts
from sitecrawler.ledger.records import Entry


class DiffFacts(BlocksFacts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    difference: list[Any]  # the `Difference`, if it has changed
    lost_text: str  # in a refresh: the words that it has gained, if most of its own have gone


def facts_of(entry: Entry) -> DiffFacts:
    return cast(DiffFacts, entry.facts)
