"""Scrapy's downloader, with politeness between it and whichever handler is in use."""

from functools import partial

from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler

from sitecrawler.frontier.frontier import run_of


class PoliteDownloader(Downloader):
    """A middleware would be too early: requests queue in the downloader after passing it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        send = partial(run_of(crawler).pacer.send, download=self.handlers.download_request_async)
        self.handlers.download_request_async = send  # type: ignore[method-assign]
