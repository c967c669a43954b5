"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class OutagesFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    tried: list[str]  # the names of the cookies that it has been tried with


def facts_of(entry: Entry) -> OutagesFacts:
    return cast(OutagesFacts, entry.facts)
