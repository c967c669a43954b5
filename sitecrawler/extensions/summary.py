"""The closing summary, and the same counts as Scrapy stats."""

import shlex
import sys
import time
from pathlib import Path

from scrapy import signals

from sitecrawler.engine.parts import Component
from sitecrawler.extensions.feeds import WholeCrawlFeeds
from sitecrawler.frontier.frontier import Run
from sitecrawler.model.errors import ExitCode
from sitecrawler.model.reasons import Outcome
from sitecrawler.model.records import total
from sitecrawler.reports.counts import Counts
from sitecrawler.utils.text import counted


class Summary(Component):
    """The crawl command prints `lines()` once the feeds are closed, which may yet fail."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._pages_before = 0
        run.crawler.signals.connect(self._opened, signals.spider_opened)
        run.crawler.signals.connect(self._record_stats, signals.spider_closed)

    def _opened(self) -> None:
        self._pages_before = total(self.run.tallies, Outcome.PAGE)

    def _counts(self) -> Counts:
        ending = self.run.ending
        return Counts(self.run.tallies, capped=bool(ending and ending.reason == "page_cap"))

    def _record_stats(self) -> None:
        counts, stats = self._counts(), self.run.crawler.stats
        counts.record_in(stats)
        for reason, count in counts.reasons.items():
            stats.set_value(f"sitecrawler/reason/{reason}", count)

    def lines(self) -> list[str]:
        run, counts = self.run, self._counts()
        if not counts.pages and run.ending and run.ending.code is ExitCode.FAILED:
            return []
        new = counts.pages - self._pages_before
        took = f"in {time.time() - run.began:,.1f} s"
        pages = counted(counts.pages, "page")
        lines = [f"{pages}, {new:,} of them {took}" if self._pages_before else f"{pages} {took}"]
        lines += counts.lines()
        lines += [f"Warning:  {warning}" for warning in run.symptoms.warnings()]
        if new:
            unmatched = run.arguments.fields.never_matched(run.fields_matched)
            lines += [f"Warning:  {warning}" for warning in unmatched]
        if run.arguments.next_selector and counts.pages == 1:
            lines.append(
                f"Warning:  next_selector={run.arguments.next_selector} led to no second page."
            )
        lines += self._places()
        # A resume cannot mend lost keys. The message has named the way out.
        if not (run.ledger.fleet and run.ending and run.ending.reason == "state_error"):
            lines.append(f"Next:     {self._next_command(counts)}")
        return lines

    def _places(self) -> list[str]:
        ledger = self.run.ledger
        feeds = self.run.crawler.get_extension(WholeCrawlFeeds)
        share = " (this worker's share)" if ledger.fleet else ""
        lines = []
        if feeds:
            for slot in feeds.slots:
                is_old = slot.uri in feeds.left_alone
                remark = " (left as it was: no page to write)" if is_old else share
                lines.append(f"Feed:     {_without_password(slot.uri)}{remark}")
        return [*lines, f"Crawl:    {ledger.name}{' in Redis' if ledger.fleet else ''}"]

    def _next_command(self, counts: Counts) -> str:
        run, name = self.run, shlex.quote(self.run.ledger.name)
        ending = run.ending
        if ending and ending.code:
            jobdir = "" if run.ledger.fleet else f" with -s JOBDIR={name}"
            cap = " and a higher max_pages" if ending.reason == "page_cap" else ""
            return f"to resume, run the same command{jobdir}{cap}"
        program = "sitecrawler" if "sitecrawler" in Path(sys.argv[0]).parts[-2:] else "scrapy"
        redis = " -s REDIS_URL=..." if run.ledger.fleet else ""
        if run.ledger.fleet or not run.crawler.settings.getdict("FEEDS"):
            return f"{program} export {name} pages -O pages.csv{redis}"
        return f"{program} report {name} -O report.html"


def _without_password(uri: str) -> str:
    scheme, separator, rest = uri.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2]}" if separator and scheme != "file" else uri
