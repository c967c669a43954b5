"""Lets a component that Scrapy builds find the crawl that it belongs to."""

from typing import TYPE_CHECKING

from scrapy.crawler import Crawler

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


class CrawlHolder:
    """The base of the add-on that holds the crawl. Importing it does not import the core."""

    crawl: "SiteCrawl | None" = None


def find_crawl(crawler: Crawler) -> "SiteCrawl | None":
    """Return the crawl, or None under a spider that is not a `SiteSpider`."""
    holder = crawler.get_addon(CrawlHolder)
    return holder.crawl if holder else None


def crawl_of(crawler: Crawler) -> "SiteCrawl":
    if crawl := find_crawl(crawler):
        return crawl
    raise RuntimeError("This component needs a SiteSpider.")
