"""One live display on a terminal, and otherwise a periodic log line."""

import asyncio
import logging
import sys
import time
from typing import TYPE_CHECKING, TextIO

from scrapy import signals
from scrapy.utils.log import get_scrapy_root_handler

from sitecrawler.engine.parts import Component
from sitecrawler.frontier.frontier import Run
from sitecrawler.reports.counts import Counts
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import printable

if TYPE_CHECKING:
    from rich.live import Live

_REFRESH = 0.25


class Progress(Component):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._task: asyncio.Task[None] | None = None
        self._live: Live | None = None
        self._handler: logging.StreamHandler[TextIO] | None = None
        self._samples: list[tuple[float, int]] = [(time.time(), 0)]
        run.crawler.signals.connect(self._opened, signals.spider_opened)
        run.crawler.signals.connect(self._closed, signals.spider_closed)

    def _opened(self) -> None:
        settings = self.run.crawler.settings
        is_quiet = not settings.getbool("LOG_ENABLED") or not logger.isEnabledFor(logging.INFO)
        feeds_the_screen = "stdout:" in settings.getdict("FEEDS") and sys.stdout.isatty()
        if sys.stderr.isatty() and not (
            is_quiet or feeds_the_screen or logger.level == logging.DEBUG
        ):
            self._start_display()
        if self._live or self.run.config.log_interval:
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
            # Log lines now scroll above the display. A line for each hop would bury the rest.
            handler.setStream(sys.stderr)
            handler.addFilter(lambda record: not getattr(record, "routine", False))
            self._handler = handler

    def _closed(self) -> None:
        if self._task:
            self._task.cancel()
        if self._live:
            self._live.stop()
            if self._handler:
                self._handler.setStream(sys.stderr)

    async def _report(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH if self._live else self.run.config.log_interval)
            counts = Counts(self.run.tallies)
            counts.record_in(self.run.crawler.stats)
            figures = self._figures(counts)
            if self._live:
                self._show(self._live, figures)
            else:
                line = ", ".join(f"{name} {value}" for name, value in figures.items())
                logger.info("Progress: %s", "; ".join(filter(None, [line, self._hindrance()])))

    def _figures(self, counts: Counts) -> dict[str, str]:
        now, settled = time.time(), self.run.settled
        since, before = self._samples[0]
        self._samples = [*(each for each in self._samples if each[0] > now - 5), (now, settled)]
        return {
            "pages": f"{counts.pages:,}",
            "queue": f"{counts.queued:,}",
            "rate": f"{(settled - before) / (now - since):,.1f}/s",
            "duplicates": f"{counts.duplicates:,}",
            "errors": f"{counts.broken + counts.dead:,}",
            "traps": f"{counts.traps:,}",
        }

    def _hindrance(self) -> str:
        pacer, now = self.run.pacer, time.time()
        for host in pacer.hosts.values():
            if obstacle := host.obstacle(now):
                return f"paused: {obstacle}"
        if (fleet := self.run.ledger.fleet) and fleet.trouble:
            return f"paused: {fleet.trouble}"
        pace = pacer.home.pace
        if pace.throttle.slowed:
            return f"slowed to {pace.throttle.limit} at once, as the site is struggling"
        return f"one request in {pace.crawl_delay:g} s, by Crawl-delay" if pace.crawl_delay else ""

    def _show(self, live: "Live", figures: dict[str, str]) -> None:
        from rich.text import Text

        minutes, seconds = divmod(int(time.time() - self.run.began), 60)
        line = Text.assemble((f"{minutes}:{seconds:02}", "cyan"))
        for name, value in figures.items():
            line.append(f"  {name}\u00a0", style="dim")
            is_alarming = name in ("errors", "traps") and value != "0"
            line.append(value, style="bold yellow" if is_alarming else "bold")
        if hindrance := self._hindrance():
            line.append("\n" + printable(hindrance), style="yellow")
        live.update(line, refresh=True)
