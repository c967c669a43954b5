"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class ChecksFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    external: bool
    realm: int  # the `Realm` that another site answered it from
    limit: int  # the `Realm` of the other site that led to it
    passed: int  # the hops that led to it
    by_get: bool  # it is asked for with GET, as HEAD did not tell
    is_page: bool  # it answered with an HTML page
    has_all_anchors: bool  # the page was read whole, and has no script that could add one


def facts_of(entry: Entry) -> ChecksFacts:
    return cast(ChecksFacts, entry.facts)
