"""A whole-site crawler on Scrapy.

`crawl`, `stream` and `open_crawl` are the Python API, and `cli` is the command line. Both run the
spider in `spiders.site`, which keeps a record of each URL in a ledger on SQLite or Redis. The feed,
the tables and the report are written from that ledger. docs/architecture.md explains the design,
and docs/reference.md lists the public names.
"""

from sitecrawler.api import Crawl, crawl, open_crawl
from sitecrawler.streaming import Stream, stream
from sitecrawler.utils.errors import CrawlError, CrawlWarning

__all__ = ["Crawl", "CrawlError", "CrawlWarning", "Stream", "crawl", "open_crawl", "stream"]
__version__ = "0.1.0"
