"""Shows which URL patterns take the requests, each as a regular expression for `exclude`.

Nothing is counted by pattern while the crawl runs. The patterns are worked out from a bounded list
of URLs when they are shown (`busiest.py`): the live line's from the latest requests, and those of
`status` from a sample of the whole crawl, which the ledger's notes keep (`sample.py`).
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(
    plugin=f"{__name__}.plugin.PatternsPlugin", reporter=f"{__name__}.report.PatternsReporter"
)
