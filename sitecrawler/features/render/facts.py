"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class RenderFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    as_served: bool  # its served HTML was kept, as rendering added nothing of its own
    to_render: str  # the `Why` for which its next fetch is to be rendered
    passed_over: bool  # as a sample it showed more than its HTML, but nothing of its own
    was_stuck: bool  # in the browser, where another page may have been to blame
    kind: str  # of a page with scripts that is kept as it was served


def facts_of(entry: Entry) -> RenderFacts:
    return cast(RenderFacts, entry.facts)
