"""Crawls several sites at once, each with its own queue, share of the cap and verdict.

A site is the host of a start URL or a listed URL, with and without www., at its port. `queues.py`
leases each site's URLs as it has room for them, `shares.py` divides the cap on pages, and
`outages.py` gives up a site that is down once nothing else is left to do.

The verdicts are made in `output/sites.py`. Other parts keep their state apart by `Scope.site_of`:
claims on content, the trap learner, the symptoms of a block and the order of responses.
"""

from sitecrawler.config.feature import Feature
from sitecrawler.config.options import SCOPE, Option, count
from sitecrawler.ledger.notes import SITES

_CAP = Option("max_pages_per_site", "N", "take at most N URLs from each site", count)

FEATURE = Feature(
    plugin=f"{__name__}.plugin.SitesPlugin",
    is_on=lambda arguments, config: arguments.scope.has_several_sites or arguments.get(_CAP.name),
    options={SCOPE: [_CAP]},
    reporter=f"{__name__}.report.SitesReporter",
    was_on=lambda notes: notes.get(SITES),
)
