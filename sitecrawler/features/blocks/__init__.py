"""Tells when a site keeps the crawler out, says so, and tries the blocked URLs again.

A challenge, a rate limit, or a sign-in or consent page may answer in a page's place. One such
response proves little, so the plug-in only notes what each looked like. When the queue is empty,
`review.py` compares the refused URLs with the served ones. `symptoms.py` counts the signs that the
whole site is blocked, and `withheld.py` finds a page that answers for many listed URLs.
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(plugin=f"{__name__}.plugin.BlocksPlugin")
