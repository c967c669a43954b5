"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.features.traps.names import Claim
from sitecrawler.ledger.records import Entry, Facts


class TrapsFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    claim: Claim  # while undecided: what speaks for it among copies
    copy_of: str  # while undecided: the id of the copy that goes first
    waited: int  # while undecided: how often its verdict was put off for its original's
    is_sample: bool  # it is a variant only for as long as that trap holds
    hash: str  # of a variant: what `held` was


def facts_of(entry: Entry) -> TrapsFacts:
    return cast(TrapsFacts, entry.facts)
