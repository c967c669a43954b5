"""The core of the crawler, which knows no feature.

It admits URLs to the ledger, leases them as the downloader has room, and takes each response to
its commit. `visit.py` shows that way in one function, `plugin.py` names the hooks at which the
features take part, and `crawl.py` builds the components and joins them to Scrapy's engine.
"""
