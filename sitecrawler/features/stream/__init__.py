"""Hands each stored row to `sitecrawler.stream`, which runs in the parent process.

The crawl waits for a consumer that falls behind. It then takes no new lease, but finishes those
that it has, so no request times out and no other worker waits for it.
"""

from sitecrawler.config.feature import Feature
from sitecrawler.utils.spool import SPOOL

FEATURE = Feature(
    plugin=f"{__name__}.plugin.StreamPlugin",
    is_on=lambda arguments, config: config.settings[SPOOL],
)
