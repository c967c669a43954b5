"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class BlocksFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    asks: str  # what its 401 wants of the user
    notice: str  # the title of a page that reads like a notice or a challenge. Empty if blank
    gate: str  # the kind of interstitial that the page may be, such as "sign-in"
    likeness: str  # the interstitial's fingerprint, which is the same at any URL
    is_paged: bool  # the page may be an interstitial, in place of a later page of a list
    is_walled: bool  # a sign-in or consent page has proved to block the URL
    is_limited: bool  # the URL's 403 has proved to come from a rate limit or a quota


def facts_of(entry: Entry) -> BlocksFacts:
    return cast(BlocksFacts, entry.facts)
