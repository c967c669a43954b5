"""Runs a spider with a quiet start, a summary and exit codes that mean something.

A crawl outlives its terminal for long enough to close its feeds, so nothing here fails if standard
error is closed.
"""

import argparse
import gc
import logging
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.commands import BaseRunSpiderCommand
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings

from sitecrawler.cli import flags, looks_like_url
from sitecrawler.cli.advice import Advice
from sitecrawler.cli.command import FlagsCommand, one_line_errors
from sitecrawler.cli.conclusion import Exit, conclude
from sitecrawler.config.options import Option
from sitecrawler.config.registry import ARGUMENTS, GROUPS, OPTIONS
from sitecrawler.config.secrets import without_tokens
from sitecrawler.utils.errors import ExitCode
from sitecrawler.utils.log import logger
from sitecrawler.utils.process import GC_THRESHOLDS
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import printable, without_passwords

_LOG_SETTINGS = ("LOG_LEVEL", "LOG_FILE")
_FILE_NAME = re.compile(
    r"(?:\.{0,2}/\S*/)?[^/:]*\.(?:txt|[ct]sv|xlsx?|jsonl?|xml|pdf|html?|log)|\d*\.\d+"
)


def check_logging(settings: BaseSettings) -> int:
    """Return the log level, and refuse the log settings on which Scrapy's setup would crash."""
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
    replace_closed_stderr()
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
    """Crawl to the end, print the summary, and return the exit code with its message."""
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
    gc.freeze()  # imported objects never become garbage
    gc.set_threshold(*GC_THRESHOLDS)
    stop_at_hangup()
    process.start()
    gc.freeze()  # spares the interpreter's last collection

    ending, summary, findings = conclude(crawler, task, advice)
    if findings:
        print_stderr("\n".join(map(printable, findings)))
    ending = ending._replace(message=spelt(ending.message))
    text = "\n".join(map(printable, [ending.message, *(f"  {line}" for line in summary)]))
    if crawler.settings["LOG_FILE"]:
        logger.log(logging.ERROR if ending.code else logging.INFO, text)
    if crawler.settings.getbool("LOG_ENABLED") and level <= logging.INFO:
        print_stderr(text)
    elif ending.code and (prints_errors or ending.code >= ExitCode.UNFINISHED):
        print_stderr(printable(ending.message))
    flush_stderr()
    return ending


def _hide_password(record: logging.LogRecord) -> bool:
    """Mask the passwords in Scrapy's log line that lists the overridden settings."""
    if isinstance(record.args, dict) and "settings" in record.args:
        listed = re.sub(r"('HTTPAUTH_PASS': ).*", r"\1'***',", str(record.args["settings"]))
        record.args = {"settings": without_passwords(listed)}
    return True


class CrawlingCommand(FlagsCommand, BaseRunSpiderCommand):
    """The base of `crawl` and `runspider`: all the flags, a summary and our exit codes."""

    def flag_groups(self) -> Mapping[str, Sequence[Option]]:
        return GROUPS

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        # Scrapy puts these in argparse's first section. Adding them again moves them below ours.
        group = parser.add_argument_group("Spider arguments and feeds")
        add = partial(group.add_argument, action="append")
        add("-a", dest="spargs", default=[], metavar="NAME=VALUE", help="set a spider argument")
        add("-O", "--overwrite-output", metavar="FILE", help="write items to FILE or FILE:FORMAT")
        add("-o", "--output", metavar="FILE", help="the same, but append; - is standard output")
        group.add_argument("-h", "--help", action="help", help="show this help")

    def crawl_with(
        self,
        spider: type[Spider],
        urls: list[str],
        opts: argparse.Namespace,
    ) -> None:
        """Crawl the URLs. Repeated arguments add up, where Scrapy would keep the last."""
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
            if name == "start_url":  # the last -a counts, so that a script can override it
                for dropped in given[:-1]:
                    logger.warning(
                        "Leaving out %s: -a start_url takes the last.", without_tokens(dropped)
                    )
                given = urls + given[-1:]
            if given:
                arguments[name] = given if len(given) > 1 else given[0]
        advice = Advice(self.name, opts.words)
        self.exitcode = int(run_spider(self.crawler_process, spider, arguments, advice).code)

    @one_line_errors()
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        opts.typed = opts.spargs  # Scrapy makes a dict of them, which keeps one value for a name
        # A script that calls Scrapy's `execute(argv)` has a command line of its own.
        opts.words = sys.argv[1:] if set(args) <= set(sys.argv) else []
        try:
            super().process_options(args, opts)
        except (ValueError, OSError) as error:
            raise UsageError(f"Invalid option or setting: {error}", print_help=False) from None
        hide_banner(self.settings)


def stop_at_hangup() -> None:
    """Treat SIGHUP as SIGTERM, unless it is ignored, as under nohup."""
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _on_hangup)


def replace_closed_stderr() -> None:
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def print_stderr(text: str) -> None:
    """Print to standard error, even if the terminal has gone."""
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        _silence()


def flush_stderr() -> None:
    """Flush standard error, since a failed flush at exit would change the exit code."""
    try:
        sys.stderr.flush()
    except OSError:
        _silence()


def _on_hangup(*_: object) -> None:
    # A closing terminal and its shell may each send one, and a second SIGTERM stops by force.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        os.write(sys.stderr.fileno(), b"")
    except OSError:
        _silence()
    signal.raise_signal(signal.SIGTERM)


def _silence() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
