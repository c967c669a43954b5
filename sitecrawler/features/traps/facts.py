"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.features.traps.names import Claim
from sitecrawler.ledger.records import Entry, Facts


class TrapsFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    claim: Claim  # while undecided: what ranks the page among its copies
    copy_of: str  # while undecided: the id of the best-named copy
    waited: int  # while undecided: how often its verdict has waited for its original's
    is_sample: bool  # the page is a variant only while its family counts as a trap
    hash: str  # of a variant: its content hash, as `held` had it


def facts_of(entry: Entry) -> TrapsFacts:
    return cast(TrapsFacts, entry.facts)
