"""Detects a soft outage: a time in which a host gives every URL the same wrong response.

A maintenance page with status 200, a redirect to a status page or a run of 404s would otherwise be
stored as each URL's own. So suspect responses are held, with their leases, until a known-good page
shows whether the host is up. `detector.py` holds and probes, `held.py` has the rules, and
`recheck_window.py` catches the errors just before and after an outage. `start_page.py` waits out a
notice on the start page, and `cookie_trials.py` retries a refused URL with the cookies that the jar
has put aside.
"""

from sitecrawler.config.feature import Feature

FEATURE = Feature(plugin=f"{__name__}.plugin.OutagesPlugin")
