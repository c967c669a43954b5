"""Crawl4AI's deep crawl with no browser, to Markdown: python crawl4ai_http.py URL CONCURRENCY"""

import asyncio
import json
import os
import re
import sys

# It reads these while it is imported. Without the first, LiteLLM downloads a list of prices.
os.environ |= {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "CRAWL4AI_NO_CLOUD_NOTICE": "1",
    "CRAWL4_AI_BASE_DIRECTORY": os.getcwd(),
    "HOME": os.getcwd(),
}

import chardet
from crawl4ai import (
    AsyncWebCrawler,
    BFSDeepCrawlStrategy,
    BrowserConfig,
    CacheMode,
    CrawlerRunConfig,
)
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy
from crawl4ai.deep_crawling.filters import FilterChain, URLFilter


class SameOrigin(URLFilter):
    """Its own test of a domain takes only the last two labels, and leaves out the port."""

    def __init__(self, origin):
        super().__init__()
        self.origin = origin

    def apply(self, url):
        return url.startswith(self.origin)


def drop_xml_declaration(response):
    """It fails on a page that has one, as all of PostgreSQL's documentation does."""
    response.html = re.sub(r"\A\s*<\?xml.*?\?>", "", response.html)


async def main(url, concurrency):
    config = CrawlerRunConfig(
        deep_crawl_strategy=BFSDeepCrawlStrategy(1000, FilterChain([SameOrigin(url)])),
        semaphore_count=concurrency,
        mean_delay=0,  # by default it waits 0.1 to 0.4 s between requests to a host
        max_range=0,
        cache_mode=CacheMode.DISABLED,
        stream=True,
        verbose=False,
    )
    http = AsyncHTTPCrawlerStrategy(max_connections=concurrency)
    http.set_hook("after_request", drop_xml_declaration)
    # Our nginx names no charset, as most servers would. This spares it the guessing.
    chardet.detect = lambda body: {"encoding": "utf-8"}
    async with AsyncWebCrawler(http, BrowserConfig(verbose=False)) as crawler:
        with open("pages.jsonl", "w") as feed:
            async for page in await crawler.arun(url, config):
                if page.success:
                    row = {"url": page.url, "title": page.metadata.get("title")}
                    print(json.dumps(row | {"content": str(page.markdown)}), file=feed)


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
