"""Checks assets, fragments and external links, with `check`.

When no page is left to fetch, `sweep.py` goes over the stored pages. A page's references and
anchors are stored with its links, or else are read from its stored HTML. For each URL of which the
ledger knows too little, `queue.py` adds a record with the purpose `check`, which waits beside the
queue and so outside the cap. The sweep may be repeated, by any worker. `checker.py` then takes each
lease through one request: a redirect's hop, and the GET after a failed HEAD, each get a lease of
their own.

Nothing stores that a link is broken. `ledger/link_resolution.py` follows a link through the records
of pages and checks, and `output/broken_links.py` judges it by where that ends. The tables,
`explain`, `--fail-on` and the report all ask there, so they agree.

A stored crawl keeps its checks, and another worker may add some, so the small plug-in is always on.
It imports the rest only if there are checks.
"""

from sitecrawler.config.feature import Feature
from sitecrawler.config.options import OUTPUT, Option, some_of
from sitecrawler.ledger.references import Check, checks_in

_HELP = "also check assets, fragments, external or all"

FEATURE = Feature(
    plugin=f"{__name__}.plugin.ChecksPlugin",
    options={OUTPUT: [Option("check", "WHAT", _HELP, some_of(*Check), repeats=True)]},
    reporter=f"{__name__}.report.ChecksReporter",
    was_on=checks_in,
)
