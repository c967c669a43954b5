"""Reads a stored crawl and says what it has: feeds, tables, the verdict, `explain` and the report.

Nearly everything here works from an `Archive`, so it gives the same result during a crawl and after
it. `counts.py` adds up the outcomes, and `verdict.py` says whether the crawl is complete.
`tables.py` streams the tables of `export`, and `feeds.py` writes a run's feeds. No module here
imports a feature: each feature adds its own lines through a `Reporter` (`reporter.py`).
"""
