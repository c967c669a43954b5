"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.features.next_page.pagination import Position
from sitecrawler.ledger.records import Entry, Facts


class NextPageFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    position: Position


def facts_of(entry: Entry) -> NextPageFacts:
    return cast(NextPageFacts, entry.facts)
