"""A whole-site crawler on Scrapy. docs/reference.md lists the public names."""

from sitecrawler.api import Crawl, crawl, open_crawl
from sitecrawler.utils.errors import CrawlError

__all__ = ["Crawl", "CrawlError", "crawl", "open_crawl"]
__version__ = "0.1.0"
