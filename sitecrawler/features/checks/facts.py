"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class ChecksFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    external: bool
    realm: int  # the `Realm` of the external address that served it
    limit: int  # the `Realm` of the external site that led to it
    passed: int  # the number of redirects that led to it
    loaded_by: str  # of a script: the id of the page whose import map applies to it
    by_get: bool  # it is requested with GET, as HEAD was inconclusive
    is_page: bool  # its response was an HTML page
    has_all_anchors: bool  # the page was read whole, and has no script that could add one


def facts_of(entry: Entry) -> ChecksFacts:
    return cast(ChecksFacts, entry.facts)
