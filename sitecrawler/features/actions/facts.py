"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class ActionsFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    in_doubt: bool  # a sitemap or a bar of tabs may yet show the URL to be a page
    label: str  # the link's kinds, one a line. It is suspect once two items share one of them.


def facts_of(entry: Entry) -> ActionsFacts:
    return cast(ActionsFacts, entry.facts)
