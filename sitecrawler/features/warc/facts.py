"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class WarcFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    archived: list[str]  # the date and id of the WARC record that has its body


def facts_of(entry: Entry) -> WarcFacts:
    return cast(WarcFacts, entry.facts)
