"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class RenderFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    as_served: bool  # the served HTML was kept, as scripts added nothing specific to the page
    to_render: str  # the `Why` for which its next fetch is to be rendered
    passed_over: bool  # as a sample, it gained only what seemed to be boilerplate
    was_stuck: bool  # it hung the browser, perhaps by another page's fault, so it is retried alone
    kind: str  # the template of a page with scripts that is kept as it was served


def facts_of(entry: Entry) -> RenderFacts:
    return cast(RenderFacts, entry.facts)
