"""Reads a stored crawl and says what it has: feeds, tables, the verdict, `explain` and the report.

Nearly everything here works from an `Archive`, so it gives the same result during a crawl and after
it. `counts.py` adds up the outcomes, and `verdict.py` says whether the crawl is complete.
`tables.py` streams the tables of `export`, and `feeds.py` writes a run's feeds. No module here
imports a feature: each feature adds its own lines through a `Reporter` (`reporter.py`).

A feed format belongs in `exporters/`, a finding in `findings/indexing.py` or `on_page.py`, and an
option of `export` and `Crawl.table` in `query.py`. `redirects.py` judges a redirect map, and
`destinations.py` replaces a feed whole or not at all, once `core/closing.py` has applied the
verdict.

Private parts of libraries, and what each is for:

- `feeds.py`: `FeedExporter`'s undocumented slots, feeds and filters, `_get_storage`,
  `_pending_close_tasks`, `_start_new_batch`, `_close_slot`, `_get_file` and `_get_uri_params`, and
  `FTPFeedStorage`'s attributes. They hold a feed until the run succeeds, replay stored rows with
  few open files, name a missing library, and turn a late error into an exit code.
- `exporters/`: the CSV exporter's `csv_writer`, for the header of an empty table.
"""
