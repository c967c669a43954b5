"""Lets a resume change `include` and `exclude`, and add start URLs or lines of its URL list.

Before the feed is written, the records are brought into line with the new arguments. `starts.py`
marks the added URLs that the crawl has met before. `patterns.py` sets aside what is no longer
wanted and restores what is wanted again, as `records.py` rewrites them. `dependents.py` then finds
the records whose verdict rested on one of those, such as a duplicate of a page that has left.

Once the run is under way, `links.py` reads the stored pages that link to a URL which is now wanted,
so that the link gets the verdict that a new crawl would give it. `depths.py` finds shorter ways.

Each step looks only at the records and the arguments, and may be repeated. A note says which steps
are still due, so a correction survives a kill, and may be followed by another at any point.
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(
    plugin=f"{__name__}.plugin.CorrectionsPlugin",
    is_on=lambda arguments, config: False,  # only the stored crawl can tell
    corrects=("start_url", "further start_url", "url_list", "include", "exclude"),
)
