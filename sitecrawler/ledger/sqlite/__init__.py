"""The store of a crawl that one process runs: a SQLite database in the crawl's folder.

`ledger` writes it, while holding the folder's lock. `archive` reads a snapshot of it, even during
a crawl. schema.sql has the tables, and `migrations` brings older ones up to date at a resume.
A lease ends with its process: a resume makes every leased URL due again.
"""
