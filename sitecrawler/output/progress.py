"""Shows a run's progress: live on a terminal, and otherwise as a periodic log line."""

import asyncio
import logging
import sys
import time
from typing import TYPE_CHECKING, Self, TextIO

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.statscollectors import StatsCollector
from scrapy.utils.log import get_scrapy_root_handler

from sitecrawler.core.frontier import Frontier
from sitecrawler.core.lookup import crawl_of
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.prober import SECOND_FETCHES
from sitecrawler.net.hops import REDIRECTS
from sitecrawler.net.pacing import Pacer
from sitecrawler.output.counts import Counts
from sitecrawler.utils.log import WarningLimit, logger
from sitecrawler.utils.text import printable

if TYPE_CHECKING:
    from rich.live import Live

_REFRESH = 0.25
_LOWERED = "sitecrawler/warnings_at_debug"


def unlogged(stats: StatsCollector) -> list[str]:
    """Return the summary's line that counts what this run has logged only at DEBUG, if anything."""
    nouns = {
        REDIRECTS: ("redirect", "redirects"),
        "retry/count": ("retry", "retries"),
        SECOND_FETCHES: ("page fetched twice", "pages fetched twice"),
        _LOWERED: ("more warning", "more warnings"),
    }
    counts = ((stats.get_value(name, 0), forms) for name, forms in nouns.items())
    told = ", ".join(f"{count:,} {forms[count > 1]}" for count, forms in counts if count)
    return [f"Also:     {told} (logged at DEBUG)"] if told else []


class Progress:
    """A Scrapy extension that shows the counts and the request rate while the crawl runs.

    It also keeps any one kind of warning from filling the log meanwhile.
    """

    def __init__(self, crawler: Crawler, frontier: Frontier, pacer: Pacer) -> None:
        self._crawler = crawler
        self._frontier = frontier
        self._pacer = pacer
        self._interval = crawler.settings.getfloat("LOGSTATS_INTERVAL")
        self._began = time.time()
        self._task: asyncio.Task[None] | None = None
        self._live: Live | None = None
        self._handler: logging.StreamHandler[TextIO] | None = None
        self._samples: list[tuple[float, int]] = [(time.time(), 0)]
        self._limit = WarningLimit()
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, crawl_of(crawler).frontier, crawl_of(crawler).pacer)

    def _opened(self) -> None:
        self._limit.install()
        settings = self._crawler.settings
        is_quiet = not settings.getbool("LOG_ENABLED") or not logger.isEnabledFor(logging.INFO)
        feeds_the_screen = "stdout:" in settings.getdict("FEEDS") and sys.stdout.isatty()
        if sys.stderr.isatty() and not (
            is_quiet or feeds_the_screen or logger.level == logging.DEBUG
        ):
            self._start_display()
        if self._live or self._interval:
            self._task = asyncio.create_task(self._report())

    def _start_display(self) -> None:
        from rich.console import Console
        from rich.live import Live

        console = Console(file=sys.stderr, markup=False, highlight=False, emoji=False)
        if not console.is_interactive:
            return
        self._live = Live(
            console=console, transient=True, auto_refresh=False, redirect_stdout=False
        )
        self._live.start()
        handler = get_scrapy_root_handler()
        if type(handler) is logging.StreamHandler:
            handler.setStream(sys.stderr)  # so that log lines scroll above the display
            self._handler = handler

    def _closed(self) -> None:
        logger.removeFilter(self._limit)
        if self._limit.lowered:
            self._crawler.stats.set_value(_LOWERED, self._limit.lowered)
        if self._task:
            self._task.cancel()
        if self._live:
            self._live.stop()
            if self._handler:
                self._handler.setStream(sys.stderr)

    async def _report(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH if self._live else self._interval)
            counts = Counts(self._frontier.tallies)
            counts.record_in(self._crawler.stats)
            figures = self._figures(counts)
            if self._live:
                self._show(self._live, figures)
            else:
                line = ", ".join(f"{name} {value}" for name, value in figures.items())
                parts = [line, ", ".join(self._lines()), self._pacer.hindrance()]
                logger.info("Progress: %s", "; ".join(filter(None, parts)))

    def _lines(self) -> list[str]:
        added = crawl_of(self._crawler).plugins.collect(Plugin.progress_lines)
        return [line for lines in added for line in lines]

    def _figures(self, counts: Counts) -> dict[str, str]:
        now, committed = time.time(), self._frontier.committed
        since, before = self._samples[0]
        self._samples = [*(each for each in self._samples if each[0] > now - 5), (now, committed)]
        figures = {
            "pages": f"{counts.pages:,}",
            "queue": f"{counts.queued:,}",
            "rate": f"{(committed - before) / (now - since):,.1f}/s",
            "duplicates": f"{counts.duplicates:,}",
            "errors": f"{counts.broken + counts.dead:,}",
            "traps": f"{counts.traps:,}",
        }
        for more in crawl_of(self._crawler).plugins.collect(Plugin.progress, counts):
            figures |= {name: f"{count:,}" for name, count in more.items()}
        return figures

    def _show(self, live: "Live", figures: dict[str, str]) -> None:
        from rich.text import Text

        minutes, seconds = divmod(int(time.time() - self._began), 60)
        line = Text.assemble((f"{minutes}:{seconds:02}", "cyan"))
        for name, value in figures.items():
            line.append(f"  {name}\u00a0", style="dim")
            is_alarming = name in ("errors", "traps") and value != "0"
            line.append(value, style="bold yellow" if is_alarming else "bold")
        for added in self._lines():
            line.append("\n  " + printable(added), style="dim")
        if hindrance := self._pacer.hindrance():
            line.append("\n" + printable(hindrance), style="yellow")
        live.update(line, refresh=True)
