"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class SitemapsFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    early: bool  # of a sitemap: it is read at the start, before the queue needs it
    is_read: bool  # of a sitemap: its URLs are stored, and not yet queued


def facts_of(entry: Entry) -> SitemapsFacts:
    return cast(SitemapsFacts, entry.facts)
