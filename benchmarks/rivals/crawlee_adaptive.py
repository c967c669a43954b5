"""Crawlee's adaptive crawler: python crawlee_adaptive.py URL CONCURRENCY BROWSER"""

import asyncio
import sys
from contextlib import suppress
from datetime import timedelta

from crawlee import ConcurrencySettings
from crawlee.crawlers import AdaptivePlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient

ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


async def main(url, concurrency, browser):
    launch = {"executable_path": browser, "args": [ONLY_LOOPBACK], "chromium_sandbox": False}
    crawler = AdaptivePlaywrightCrawler.with_parsel_static_parser(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=concurrency,
            desired_concurrency=concurrency,
            max_concurrency=concurrency,
        ),
        playwright_crawler_specific_kwargs={"browser_launch_options": launch},
    )

    @crawler.router.default_handler
    async def handle(context):
        # It waits for nothing by itself. A selector to wait for would be knowledge of the site.
        with suppress(RuntimeError):  # there is no browser for this page
            await context.page.wait_for_load_state("networkidle")
        page = await context.parse_with_static_parser(timeout=timedelta(seconds=10))
        text = " ".join(page.xpath("//body//text()[not(parent::script)]").getall())
        await context.push_data({"url": context.request.url, "content": " ".join(text.split())})
        await context.enqueue_links(strategy="same-origin")

    await crawler.run([url])
    await crawler.export_data("pages.json")


asyncio.run(main(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
