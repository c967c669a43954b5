"""`scrapy crawl`, with a quiet start, a summary and exit codes that mean something."""

import argparse
import asyncio
import gc
import logging
import re
import sys
from pathlib import Path

from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import UsageError

from sitecrawler.extensions.summary import Summary
from sitecrawler.frontier.frontier import Run
from sitecrawler.model.errors import CrawlError, ExitCode
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import printable


class Command(crawl.Command):
    def long_desc(self) -> str:
        return (
            "Crawl a whole site: crawl site -a start_url=URL -O pages.csv. Other -a arguments: "
            "max_pages, max_depth, include, exclude, subdomains, sitemaps, next_selector, content, "
            "css_NAME, xpath_NAME, retry_dead, crawl_id. -s JOBDIR=DIR makes the same command "
            "resume, and -s REDIS_URL=URL shares the crawl between workers."
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            super().process_options(args, opts)
        except (ValueError, OSError) as error:
            raise UsageError(f"Invalid option or setting: {error}", print_help=False) from None
        assert self.settings is not None
        if log_file := self.settings["LOG_FILE"]:
            try:
                Path(log_file).open("a").close()
            except OSError as error:
                raise UsageError(f"Cannot write LOG_FILE {log_file}: {error.strerror}") from None
        level = str(self.settings["LOG_LEVEL"]).strip().upper()
        self._level = (
            int(level) if level.isdigit() else logging.getLevelNamesMapping().get(level, -1)
        )
        if self._level < 0:
            raise UsageError(f"Unknown log level {level}: use DEBUG, INFO, WARNING or ERROR.")
        self.settings.set("LOG_LEVEL", self._level, "cmdline")
        # A filter, because Scrapy resets its loggers' levels just before it prints its banner.
        logging.getLogger("scrapy.utils.log").addFilter(lambda _: self._level <= logging.DEBUG)
        logging.getLogger("scrapy.crawler").addFilter(_hide_password)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        process = self.crawler_process
        if len(args) != 1 or not isinstance(process, AsyncCrawlerProcess):
            raise UsageError("Name one spider, on the asyncio reactor: crawl site -a start_url=URL")
        if args[0] not in process.spider_loader.list():
            raise UsageError(f"No spider is named {args[0]}. Use: crawl site -a start_url=URL")
        self._set_log_levels()
        crawler = self._create_crawler(args[0])
        task = process.crawl(crawler, **opts.spargs)
        # Pages make many objects and few cycles, and what is imported never becomes garbage.
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        process.start()
        self._conclude(crawler, task)
        gc.freeze()  # spares the interpreter's last collection

    def _set_log_levels(self) -> None:
        assert self.settings is not None
        logger.setLevel(self._level)
        if self._level > logging.DEBUG:
            logging.getLogger("scrapy").setLevel(max(self._level, logging.WARNING))
            if self.settings.getpriority("STATS_DUMP"):
                logging.getLogger("scrapy.statscollectors").setLevel(logging.INFO)

    def _conclude(self, crawler: Crawler, task: asyncio.Task[None]) -> None:
        error = task.exception() if task.done() and not task.cancelled() else None
        run: Run | None = getattr(crawler.spider, "run", None)
        if isinstance(error, CrawlError):
            self._exit(error.exit_code, str(error))
        elif isinstance(error, ValueError) and run:
            self._exit(ExitCode.USAGE, f"A setting has a wrong value: {error}")
        elif error:
            raise error
        elif run and run.ending:
            summary = crawler.get_extension(Summary)
            self._exit(run.ending.code, run.ending.message, summary.lines() if summary else [])
        elif not task.done():
            where = (
                f" Its state is in {run.ledger.name}; run the command again to resume."
                if run
                else ""
            )
            self._exit(ExitCode.UNFINISHED, f"The crawl was stopped by force.{where}")

    def _exit(self, code: ExitCode, message: str, summary: list[str] | None = None) -> None:
        assert self.settings is not None
        self.exitcode = int(code)
        text = "\n".join(map(printable, [message, *(f"  {line}" for line in summary or ())]))
        if self.settings["LOG_FILE"]:
            logger.log(logging.ERROR if code else logging.INFO, text)
        if self.settings.getbool("LOG_ENABLED") and self._level <= logging.INFO:
            print(text, file=sys.stderr)
        elif code:
            print(printable(message), file=sys.stderr)


def _hide_password(record: logging.LogRecord) -> bool:
    """Scrapy lists the overridden settings with their values."""
    if isinstance(record.args, dict) and "settings" in record.args:
        listed = re.sub(r"('HTTPAUTH_PASS': ).*", r"\1'***',", str(record.args["settings"]))
        record.args = {"settings": listed}
    return True
