"""Notices a soft outage: a time in which a host answers every URL with the same wrong response.

A maintenance page with status 200, a redirect to a status page or a run of 404s would otherwise be
stored as each URL's own. So doubtful responses are held, with their leases, until a known-good page
shows whether the host is up. `detector.py` holds and probes, `held.py` has the rules, and
`cookie_trials.py` tries the cookies that were put aside on a URL that is refused without them.
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(plugin=f"{__name__}.plugin.OutagesPlugin")
