"""What this feature adds to a URL's record."""

from typing import TypedDict, cast

from sitecrawler.ledger.reasons import Reason, Trait
from sitecrawler.ledger.records import Entry, Facts

_LONGEST_LABEL = 40


class Position(TypedDict):
    """Where a page stands in a list that is paged by postbacks."""

    start: str  # the URL of the list's own page
    pager: str  # the name of its control
    number: int
    last: int  # the highest number that the pager has shown


class ControlFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    position_in_list: Position


def facts_of(entry: Entry) -> ControlFacts:
    return cast(ControlFacts, entry.facts)


def leave_unused(entry: Entry, label: str, hides_more: bool, why: str) -> None:
    """Remark on a page that one of its controls was not used. `why` ends with the remedy."""
    earlier = Reason(entry.facts.get("remark", ""))
    if not earlier or (hides_more and Trait.GAP not in earlier.traits):
        entry.facts["remark"] = Reason.HIDDEN_LIST if hides_more else Reason.UNUSED_CONTROL
        entry.facts["detail"] = f"{repr(label[:_LONGEST_LABEL]) if label else 'a control'}: {why}"
