"""A CrawlSpider as Scrapy's manual would write it: python stock_scrapy.py URL CONCURRENCY [CAP]"""

import sys

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

url, concurrency, cap = [*sys.argv[1:], 0][:3]


class Stock(CrawlSpider):
    name = "stock"
    allowed_domains = ("127.0.0.1",)
    start_urls = (url,)
    rules = (Rule(LinkExtractor(allow=f"^{url}"), callback="parse_page", follow=True),)

    def parse_page(self, response):
        yield {"url": response.url, "title": response.css("title::text").get()}


process = AsyncCrawlerProcess(
    {
        "CONCURRENT_REQUESTS": concurrency,
        "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
        "CLOSESPIDER_PAGECOUNT": cap,
        "FEEDS": {"pages.jsonl": {}},
        "LOG_LEVEL": "INFO",
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(Stock)
process.start()
