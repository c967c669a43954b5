"""The closing summary, and the same counts as Scrapy stats."""

import time
from collections.abc import Sequence
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.core.frontier import Frontier
from sitecrawler.core.lookup import crawl_of
from sitecrawler.core.plugin import Plugin
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.records import Outcome, total
from sitecrawler.output.counts import Counts
from sitecrawler.output.feeds import WholeCrawlFeeds
from sitecrawler.output.progress import unlogged
from sitecrawler.output.reporter import feature_summaries
from sitecrawler.output.verdict import Verdict, verdict_of
from sitecrawler.utils.errors import ExitCode
from sitecrawler.utils.text import counted, without_passwords


class Summary:
    """A Scrapy extension that records the stats, and makes the lines of the closing summary.

    `cli.conclusion` asks for both, since it knows when the feeds have closed, which may fail.
    """

    def __init__(self, crawler: Crawler, frontier: Frontier, ledger: Ledger) -> None:
        self._crawler = crawler
        self._frontier = frontier
        self._name, self._is_shared = ledger.name, ledger.fleet is not None
        self._began = time.time()
        self._pages_before = 0
        crawler.signals.connect(self._opened, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, crawl_of(crawler).frontier, crawl_of(crawler).ledger)

    def _opened(self) -> None:
        self._pages_before = total(self._frontier.tallies, Outcome.PAGE)

    def record_stats(self, ending: Ending, notes: Notes) -> Verdict:
        """Put the counts and the verdict in the stats, and return the verdict."""
        counts, stats = self._counts(ending), self._crawler.stats
        counts.record_in(stats)
        for name, count in counts.reasons.items():
            stats.set_value(f"sitecrawler/reason/{name}", count)
        verdict = verdict_of(counts, notes, ending.reason == "finished")
        stats.set_value("sitecrawler/complete", verdict.is_complete)
        stats.set_value("sitecrawler/verdict", verdict.text)
        return verdict

    def _counts(self, ending: Ending) -> Counts:
        return Counts(self._frontier.tallies, ending.reason == "page_cap")

    def lines(self, ending: Ending, notes: Notes, audited: Sequence[str] = ()) -> list[str]:
        counts = self._counts(ending)
        if ending.code is ExitCode.USAGE or (not counts.pages and ending.code is ExitCode.FAILED):
            return []
        new = counts.pages - self._pages_before
        took = f"in {time.time() - self._began:,.1f} s"
        pages = counted(counts.pages, "page")
        lines = [f"{pages}, {new:,} of them {took}" if self._pages_before else f"{pages} {took}"]
        if self._pages_before and not new:
            lines = [f"{pages}, from before this run"]
        verdict = verdict_of(counts, notes, ending.reason == "finished")
        return [
            *lines,
            *feature_summaries(notes),
            *counts.findings(audited),
            *unlogged(self._crawler.stats),
            *verdict.lines(),
            *self._places(),
        ]

    def _places(self) -> list[str]:
        feeds = self._crawler.get_extension(WholeCrawlFeeds)
        lines = (
            [f"Feed:     {without_passwords(each)}" for each in feeds.summary_lines]
            if feeds
            else []
        )
        for more in crawl_of(self._crawler).plugins.collect(Plugin.summary):
            lines += more
        return [*lines, f"Crawl:    {self._name}{' in Redis' if self._is_shared else ''}"]
