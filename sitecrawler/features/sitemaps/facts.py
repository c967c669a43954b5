"""What this feature adds to a URL's record, and to the crawl's notes."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts

# This note has how many of the sitemaps' URLs are rows, and how many they list. It is written when
# a run ends for one of these reasons.
COVERAGE = "sitemap coverage"
COUNTED_AT = ("finished", "page_cap")


class SitemapsFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    early: bool  # the sitemap is read at the start, before the queue needs it
    is_read: bool  # the sitemap's URLs are stored, and not yet queued
    is_feed: bool  # it is RSS or Atom


def facts_of(entry: Entry) -> SitemapsFacts:
    return cast(SitemapsFacts, entry.facts)
