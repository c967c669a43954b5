"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.ledger.records import Entry, Facts


class CorrectionsFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    # While it is set aside: the outcome, reason, group, penalty and facts that it had.
    before: tuple[str, str, str, int, Facts]
    variant_clue: LinkContext  # the `clue` that it had as a variant, which a row does not keep


def facts_of(entry: Entry) -> CorrectionsFacts:
    return cast(CorrectionsFacts, entry.facts)
