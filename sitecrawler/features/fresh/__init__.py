"""Starts a crawl again under the name of a stored one, with `fresh`.

The store writes the new crawl as a draft beside the old one (`draft.py` in `ledger/sqlite/` and
`ledger/redis/`). The plug-in has it take the old one's place as soon as it has a page of the site.
"""

from sitecrawler.config.feature import Feature, when_given
from sitecrawler.config.options import RUNNING, Option

FEATURE = Feature(
    plugin=f"{__name__}.plugin.FreshPlugin",
    is_on=when_given("fresh"),
    options={RUNNING: [Option("fresh", "", "start again, in place of the crawl in --job")]},
)
