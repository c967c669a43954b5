"""Checks assets, fragments and external links, with `check`.

When no page is left to fetch, `sweep.py` goes over the stored pages. For each URL of which the
ledger knows too little it adds a record with the purpose `check`, which waits beside the queue and
so outside the cap. The sweep may be repeated, by any worker. `checker.py` then takes each lease
through one request. A stored crawl keeps its checks, and another worker may add some, so the small
plug-in is always on. It imports the rest only if there are checks.
"""

from sitecrawler.config.feature import Feature
from sitecrawler.config.options import OUTPUT, Option, some_of
from sitecrawler.ledger.references import Check

_HELP = "also check assets, fragments, external or all"

FEATURE = Feature(
    plugin=f"{__name__}.plugin.ChecksPlugin",
    options={OUTPUT: [Option("check", "WHAT", _HELP, some_of(*Check), repeats=True)]},
)
