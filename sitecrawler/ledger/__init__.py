"""The ledger: one record for each URL, in SQLite or Redis."""
