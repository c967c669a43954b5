"""Runs a spider with a quiet start, a summary and exit codes that mean something."""

import argparse
import gc
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings

from sitecrawler.cli import flags, looks_like_url
from sitecrawler.cli.advice import Advice
from sitecrawler.cli.conclusion import Exit, conclude
from sitecrawler.cli.terminal import flush_stderr, mend_closed_stderr, stop_at_hangup, tell
from sitecrawler.config.options import ARGUMENTS, OPTIONS
from sitecrawler.config.secrets import without_tokens
from sitecrawler.utils.errors import ExitCode
from sitecrawler.utils.log import logger
from sitecrawler.utils.process import GC_THRESHOLDS
from sitecrawler.utils.text import printable, without_passwords

_LOG_SETTINGS = ("LOG_LEVEL", "LOG_FILE")
_FILE_NAME = re.compile(
    r"(?:\.{0,2}/\S*/)?[^/:]*\.(?:txt|[ct]sv|xlsx?|jsonl?|xml|pdf|html?|log)|\d*\.\d+"
)


def check_logging(settings: BaseSettings) -> int:
    """Returns the log level. It comes before Scrapy sets its logging up, which would crash."""
    if log_file := settings["LOG_FILE"]:
        try:
            Path(log_file).open("a").close()
        except OSError as error:
            raise UsageError(f"Cannot write LOG_FILE {log_file}: {error.strerror}") from None
    name = str(settings["LOG_LEVEL"]).strip().upper()
    level = int(name) if name.isdigit() else logging.getLevelNamesMapping().get(name, -1)
    if level < 0:
        raise UsageError(f"Unknown log level {name}: use DEBUG, INFO, WARNING or ERROR.")
    settings.set("LOG_LEVEL", level, settings.getpriority("LOG_LEVEL") or 0)
    return level


def hide_banner(settings: BaseSettings) -> None:
    mend_closed_stderr()
    # A filter, because Scrapy resets its loggers' levels just before it prints its banner.
    is_debugging = check_logging(settings) <= logging.DEBUG
    logging.getLogger("scrapy.utils.log").addFilter(lambda _: is_debugging)
    logging.getLogger("scrapy.crawler").addFilter(_hide_password)


def run_spider(
    process: Any,
    spider: type[Spider],
    arguments: Mapping[str, Any],
    advice: Advice,
    prints_errors: bool = True,
) -> Exit:
    """Crawl to the end, and say how it went."""
    if not isinstance(process, AsyncCrawlerProcess):
        raise UsageError("This spider needs the asyncio reactor: leave TWISTED_REACTOR unset.")
    own = spider.custom_settings or {}
    process.settings.setdict({name: own[name] for name in _LOG_SETTINGS if name in own}, "spider")
    process.settings.set("LOG_LEVEL", level := check_logging(process.settings), "cmdline")
    crawler = process.create_crawler(spider)
    logger.setLevel(level)
    if level > logging.DEBUG:
        logging.getLogger("scrapy").setLevel(max(level, logging.WARNING))
        if crawler.settings.getpriority("STATS_DUMP"):
            logging.getLogger("scrapy.statscollectors").setLevel(logging.INFO)
    task = process.crawl(crawler, **arguments)
    gc.freeze()  # what is imported never becomes garbage
    gc.set_threshold(*GC_THRESHOLDS)
    stop_at_hangup()
    process.start()
    gc.freeze()  # spares the interpreter's last collection

    ending, summary, findings = conclude(crawler, task, advice)
    if findings:
        tell("\n".join(map(printable, findings)))
    ending = ending._replace(message=advice.spelt(ending.message))
    text = "\n".join(map(printable, [ending.message, *(f"  {line}" for line in summary)]))
    if crawler.settings["LOG_FILE"]:
        logger.log(logging.ERROR if ending.code else logging.INFO, text)
    if crawler.settings.getbool("LOG_ENABLED") and level <= logging.INFO:
        tell(text)
    elif ending.code and (prints_errors or ending.code >= ExitCode.UNFINISHED):
        tell(printable(ending.message))
    flush_stderr()
    return ending


def _hide_password(record: logging.LogRecord) -> bool:
    """Scrapy lists the overridden settings with their values."""
    if isinstance(record.args, dict) and "settings" in record.args:
        listed = re.sub(r"('HTTPAUTH_PASS': ).*", r"\1'***',", str(record.args["settings"]))
        record.args = {"settings": without_passwords(listed)}
    return True


class Crawling:
    """What `crawl` and `runspider` add to Scrapy's commands."""

    settings: Any
    crawler_process: Any
    exitcode: int

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)  # type: ignore[misc]
        flags.accept(parser, OPTIONS)

    def crawl_with(
        self,
        spider: type[Spider],
        urls: list[str],
        opts: argparse.Namespace,
        uses_flags: bool = False,
    ) -> None:
        """An argument that repeats adds up, where Scrapy would keep the last."""
        for url in urls:
            if not looks_like_url(url):
                raise UsageError(f"{url} is no URL. Put a value that has spaces in quotes.")
            if _FILE_NAME.fullmatch(url):
                raise UsageError(
                    f"{url} is no URL. A file of URLs goes after --url-list, the feed after -O, "
                    "and a pattern in quotes."
                )
        for name in ("url_list", "cookies"):
            if len(flags.values_of(name, opts.typed)) > 1:
                raise UsageError(f"{OPTIONS[name].flag} takes one file, so give it once.")
        arguments = dict(opts.spargs)
        for name in (name for name in ARGUMENTS if OPTIONS[name].repeats):
            given = flags.values_of(name, opts.typed)
            if name == "start_url":  # as in any Scrapy project, and where a script overrides it
                for dropped in given[:-1]:
                    logger.warning(
                        "Leaving out %s: -a start_url takes the last.", without_tokens(dropped)
                    )
                given = urls + given[-1:]
            if given:
                arguments[name] = given if len(given) > 1 else given[0]
        advice = Advice(type(self).__module__.rpartition(".")[2], opts.words, uses_flags)
        self.exitcode = int(run_spider(self.crawler_process, spider, arguments, advice).code)

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        opts.typed = opts.spargs
        try:
            super().process_options(args, opts)  # type: ignore[misc]
        except (ValueError, OSError) as error:
            raise UsageError(f"Invalid option or setting: {error}", print_help=False) from None
        hide_banner(self.settings)
