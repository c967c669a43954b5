"""Detects that a site blocks the crawler, reports it, and retries the blocked URLs.

A challenge, a rate limit or an interstitial (such as a sign-in or consent page) may be served in a
page's place. One such response proves little, so the plug-in only notes what each looked like. When
the queue is empty, `review.py` compares the refused URLs with the served ones. `symptoms.py` counts
the signs that the whole site is blocked, and `withheld.py` finds a page that is served for many
listed URLs. `resume.py` gives a blocked crawl a fresh start.
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(
    plugin=f"{__name__}.plugin.BlocksPlugin", reporter=f"{__name__}.report.BlocksReporter"
)
