"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class ActionsFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    in_doubt: bool  # a sitemap or a bar of tabs may yet show it to be a page
    label: str  # the kinds of a signed-in page's link, which is suspect if two items have one


def facts_of(entry: Entry) -> ActionsFacts:
    return cast(ActionsFacts, entry.facts)
