"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class BlocksFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    notice: str  # its title, if it reads like a notice or a challenge. Empty if it is blank
    gate: str  # the kind of wall that it may be, such as "sign-in"
    likeness: str  # if so, a hash that the same wall has at any URL
    is_paged: bool  # it may be a wall, and its link led to a later page of a list
    is_walled: bool  # a sign-in or consent page has proved to keep the crawler from it
    is_limited: bool  # its 403 proved to be a limiter's or a quota's


def facts_of(entry: Entry) -> BlocksFacts:
    return cast(BlocksFacts, entry.facts)
