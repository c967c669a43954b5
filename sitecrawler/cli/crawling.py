"""Runs a spider with a quiet start, a summary and exit codes that mean something.

A crawl outlives its terminal for long enough to close its feeds, so nothing here fails if standard
error is closed.
"""

import argparse
import asyncio
import gc
import logging
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.addons import AddonManager
from scrapy.commands import BaseRunSpiderCommand
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings, Settings
from scrapy.spiderloader import get_spider_loader
from scrapy.utils.conf import feed_process_params_from_cli
from scrapy.utils.log import log_scrapy_info
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from sitecrawler import settings as ours
from sitecrawler.cli import flags, looks_like_url
from sitecrawler.cli.advice import Advice
from sitecrawler.cli.command import FlagsCommand
from sitecrawler.cli.conclusion import OF_OUR_COMMANDS, Concluder, Exit
from sitecrawler.config.feeds import with_implied_format
from sitecrawler.config.options import Option
from sitecrawler.config.project import DEFAULTS, add_defaults, importing, remove_defaults
from sitecrawler.config.registry import ARGUMENTS, GROUPS, OPTIONS
from sitecrawler.config.secrets import without_tokens
from sitecrawler.utils.errors import ExitCode, RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.process import GC_THRESHOLDS
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import printable, without_passwords

_LOG_SETTINGS = ("LOG_LEVEL", "LOG_FILE")
# Each setting that asks for lines at INFO from one of Scrapy's loggers, which are otherwise quiet.
_LOGGERS = {
    "STATS_DUMP": "scrapy.statscollectors",
    "AUTOTHROTTLE_DEBUG": "scrapy.extensions.throttle",
    **dict.fromkeys(
        ("PERIODIC_LOG_STATS", "PERIODIC_LOG_DELTA", "PERIODIC_LOG_TIMING_ENABLED"),
        "scrapy.extensions.periodic_log",
    ),
}
# The flags for settings that mean nothing to a plain spider.
_OF_OUR_SPIDER = ("--redis", "--exempt")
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
    if check_logging(settings) > logging.DEBUG:
        logging.getLogger("scrapy.utils.log").addFilter(_hide_all)
    logging.getLogger("scrapy.crawler").addFilter(hide_password)


def run_spider(
    process: Any,
    spider: type[Spider],
    arguments: Mapping[str, Any],
    advice: Advice,
    is_printed: Callable[[ExitCode], bool] = bool,
) -> Exit:
    """Crawl to the end, print the summary, and return the exit code with its message.

    Where the log level hides the summary, `is_printed` says which codes still get their message.
    """
    own = spider.custom_settings or {}
    process.settings.setdict({name: own[name] for name in _LOG_SETTINGS if name in own}, "spider")
    process.settings.set("LOG_LEVEL", level := check_logging(process.settings), "cmdline")
    crawler = process.create_crawler(spider)
    OF_OUR_COMMANDS.add(crawler)
    logger.setLevel(level)
    if level > logging.DEBUG:
        logging.getLogger("scrapy").setLevel(max(level, logging.WARNING))
        asked = [
            name for setting, name in _LOGGERS.items() if crawler.settings.getpriority(setting)
        ]
        # The log is the only place where scrapyd keeps a job's stats.
        for name in asked + [_LOGGERS["STATS_DUMP"]] * ("_job" in arguments):
            logging.getLogger(name).setLevel(logging.INFO)
    errors = _errors_of(process.crawl(crawler, **arguments))
    gc.freeze()  # imported objects never become garbage
    gc.set_threshold(*GC_THRESHOLDS)
    stop_at_hangup()
    process.start()
    gc.freeze()  # spares the interpreter's last collection

    concluder = getattr(crawler.spider, "concluder", None) or Concluder(crawler)
    conclusion = concluder.conclude(next(errors, None), advice)
    if conclusion.findings:
        print_stderr("\n".join(map(printable, conclusion.findings)))
    ending = conclusion.exit._replace(message=spelt(conclusion.exit.message))
    text = conclusion._replace(exit=ending).text
    if crawler.settings["LOG_FILE"]:
        logger.log(conclusion.level, text)
    if crawler.settings.getbool("LOG_ENABLED") and level <= logging.INFO:
        print_stderr(text)
    elif is_printed(ending.code):
        print_stderr(printable(ending.message))
    flush_stderr()
    return ending


def _errors_of(crawl: asyncio.Task[None] | Deferred[None]) -> Iterator[BaseException]:
    """Return an iterator that has the crawl's exception, if any, once the process has stopped."""
    errors: list[Any] = []

    def note(result: Failure | asyncio.Task[None]) -> None:
        if isinstance(result, Failure):
            errors.append(result.value)
        elif not result.cancelled():
            errors.append(result.exception())

    if isinstance(crawl, Deferred):  # the project's settings chose Scrapy's `CrawlerProcess`
        crawl.addErrback(note)
    else:
        crawl.add_done_callback(note)
    return filter(None, errors)


def _hide_all(_: logging.LogRecord) -> bool:
    return False


def hide_password(record: logging.LogRecord) -> bool:
    """Mask the passwords in Scrapy's log line that lists the overridden settings."""
    if isinstance(record.args, dict) and "settings" in record.args:
        listed = re.sub(r"('HTTPAUTH_PASS': ).*", r"\1'***',", str(record.args["settings"]))
        record.args = {"settings": without_passwords(listed)}
    return True


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Refuse at a `UsageError`. Scrapy would print it as it is, with any password in it."""
    try:
        yield
    except UsageError as error:
        if not str(error):  # it asks Scrapy to print the help
            raise
        flags.refuse(spelt(str(error)))


class _Argument(argparse.Action):
    """The action of -a, which keeps its values apart from those that our flags add."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: Any,
        flag: str | None = None,
    ) -> None:
        namespace.spargs.append(value)
        namespace.without_flags.append(value)


class CrawlingCommand(BaseRunSpiderCommand, FlagsCommand):
    """The base of `crawl` and `runspider`: all the flags, a summary and our exit codes."""

    settings: Settings

    def flag_groups(self) -> Mapping[str, Sequence[Option]]:
        return GROUPS

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        self.add_flags(parser)
        super().add_options(parser)
        # Scrapy puts these in argparse's first section. Adding them again moves them below ours.
        group = parser.add_argument_group("Spider arguments and feeds")
        add = partial(group.add_argument, action="append")
        about = "set a spider argument"
        add("-a", action=_Argument, dest="spargs", default=[], metavar="NAME=VALUE", help=about)
        parser.set_defaults(without_flags=[])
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
        _overwrite(self.settings, opts.overwrite_output)
        advice = Advice(self.name, opts.words)
        self.exitcode = int(run_spider(self.crawler_process, spider, arguments, advice).code)

    def leave_to_scrapy(
        self, spider: type[Spider], urls: list[str], opts: argparse.Namespace
    ) -> None:
        """Prepare for a spider that is no `SiteSpider`, and refuse what it would not heed."""
        names = [each.partition("=")[0] for each in opts.typed if each not in opts.without_flags]
        unheeded = [OPTIONS[name].flag if name in OPTIONS else f"--{name}" for name in names]
        unheeded += [word for word in opts.words if word.partition("=")[0] in _OF_OUR_SPIDER]
        if unheeded or urls:
            what = unheeded[0].partition("=")[0] if unheeded else "A URL"
            raise UsageError(
                f"{what} needs a subclass of SiteSpider, which {spider.__name__} is not. "
                "Give the spider's own arguments with -a."
            )
        remove_defaults(self.settings)
        if opts.output or opts.overwrite_output:  # refuses the formats that only we have
            feed_process_params_from_cli(self.settings, opts.output or opts.overwrite_output)
        banner = logging.getLogger("scrapy.utils.log")
        if _hide_all in banner.filters:
            banner.removeFilter(_hide_all)
            log_scrapy_info(self.settings)

    @one_line_errors()
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        opts.typed = opts.spargs  # Scrapy makes a dict of them, which keeps one value for a name
        # A script that calls Scrapy's `execute(argv)` has a command line of its own.
        opts.words = sys.argv[1:] if set(args) <= set(sys.argv) else []
        self.settings.set("LOG_LEVEL", ours.LOG_LEVEL, DEFAULTS)
        for outputs in filter(None, (opts.output, opts.overwrite_output)):
            outputs[:] = map(with_implied_format, outputs)
        add_defaults(self.settings)  # a user's project has none of them
        self.read_operands(args, opts)
        try:
            super().process_options(args, opts)
        except (ValueError, OSError) as error:
            raise UsageError(f"Invalid option or setting: {error}", print_help=False) from None
        hide_banner(self.settings)
        _check_spiders(self.settings.copy())


def _check_spiders(settings: BaseSettings) -> None:
    """Refuse a project whose spiders do not import, where Scrapy would end in a traceback."""
    try:
        with importing("the project's add-ons"):
            AddonManager.load_pre_crawler_settings(settings)
        with importing("the project's spiders"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="scrapy.spiderloader")  # they come again
            get_spider_loader(settings)
    except RefusedError as error:
        raise UsageError(str(error)) from None


def _overwrite(settings: BaseSettings, outputs: list[str] | None) -> None:
    """Let -O replace a file that the project's FEEDS names too. Scrapy would append to it."""
    feeds = settings.getdict("FEEDS")
    for uri in feeds:
        if any(str(uri) in (each, each.rpartition(":")[0]) for each in outputs or ()):
            settings["FEEDS"].set(uri, {**feeds[uri], "overwrite": True}, "cmdline")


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
