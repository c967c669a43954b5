"""The base of the Scrapy components that take part in a run."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from sitecrawler.frontier.frontier import Run, run_of


class SettledError(IgnoreRequest):
    """The request's entry is back in the ledger, and nothing more is to be done."""


class Component:
    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler))
