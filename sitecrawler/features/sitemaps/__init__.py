"""Finds a site's sitemaps and feeds, and queues the URLs that they list.

A sitemap has a record of its own, which stays unread until the queue runs low. Only the first few
are read at the start, because a sitemap says which of two copies of a page is the one to keep. A
start URL may itself be a sitemap, so the plug-in is on even with `sitemaps=false`.
"""

from typing import Any

from sitecrawler.config.feature import Feature, is_of_the_whole_site
from sitecrawler.config.options import START, Option


def _configure(values: dict[str, Any]) -> None:
    values.setdefault("sitemaps", is_of_the_whole_site(values))


FEATURE = Feature(
    plugin=f"{__name__}.plugin.SitemapsPlugin",
    options={START: [Option("sitemaps", "", "do not look for the site's sitemaps", is_on=True)]},
    configure=_configure,
    identity=lambda arguments: {"sitemaps": arguments.get("sitemaps")},
    reporter=f"{__name__}.report.SitemapsReporter",
    was_on=lambda notes: "sitemaps" in notes.get("identity", ()),
)
