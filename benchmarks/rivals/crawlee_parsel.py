"""Crawlee's ParselCrawler on in-memory storage: python crawlee_parsel.py URL CONCURRENCY"""

import asyncio
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main(url, concurrency):
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=concurrency,
            desired_concurrency=concurrency,
            max_concurrency=concurrency,
        ),
    )

    @crawler.router.default_handler
    async def handle(context):
        title = context.selector.css("title::text").get()
        await context.push_data({"url": context.request.url, "title": title})
        await context.enqueue_links(strategy="same-origin")

    await crawler.run([url])
    await crawler.export_data("pages.json")


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
