"""Compares what search engines see of two crawls, and says how much each difference matters.

Each difference is a `Delta` of one `Kind`. `responses.py` finds those of statuses and redirects,
`head.py` and `structured.py` those of a page's markup, `content.py` those of its text, and
`robots.py` those of robots.txt. `comparison.py` gathers them for each URL, and `sitewide.py` finds
the ones that every page has.
"""
