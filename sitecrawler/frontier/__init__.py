"""Leasing and committing: what is fetched next, and what becomes of each URL."""
