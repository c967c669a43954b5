"""A crawl that starts from an earlier one. No other crawl imports it."""
