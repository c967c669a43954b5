"""The floor inside Scrapy: python floor.py FILE_OF_URLS CONCURRENCY

It is given the URLs, has no middleware, parses nothing and keeps nothing.
"""

import sys
from pathlib import Path

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess

listed, concurrency = sys.argv[1:]


class Floor(Spider):
    name = "floor"
    start_urls = Path(listed).read_text().split()

    def parse(self, response):
        pass


process = AsyncCrawlerProcess(
    {
        "CONCURRENT_REQUESTS": concurrency,
        "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
        # The quickest of Scrapy's handlers, so that the floor is as low as it goes.
        "DOWNLOAD_HANDLERS_BASE": {
            "http": "scrapy.core.downloader.handlers._aiohttp.AiohttpDownloadHandler"
        },
        "DOWNLOADER_MIDDLEWARES_BASE": {},
        "EXTENSIONS_BASE": {},
        "SPIDER_MIDDLEWARES_BASE": {},
        "LOG_LEVEL": "INFO",
    }
)
process.crawl(Floor)
process.start()
