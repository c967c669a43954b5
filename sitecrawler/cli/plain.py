"""A command that has the interface and the options of Scrapy's, and runs without importing it."""

import argparse
import gc
import os
import sys
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from sitecrawler.cli import flags
from sitecrawler.cli.command import FlagsCommand
from sitecrawler.config.project import PlainSettings
from sitecrawler.settings import LOG_LEVEL
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.spelling import spelt


class _Parser(argparse.ArgumentParser):
    """A parser that, like Scrapy's, takes -:jsonl for a value."""

    def _parse_optional(self, word: str) -> Any:
        return None if word.startswith("-:") else super()._parse_optional(word)


class PlainCommand(FlagsCommand):
    """A command that starts no crawler. `sitecrawler` calls `main`, and `scrapy` does the same."""

    requires_project = True
    requires_crawler_process = False
    default_settings: ClassVar[dict[str, Any]] = {}
    exitcode = 0
    settings: PlainSettings

    def main(self, settings: PlainSettings) -> NoReturn:
        self.settings, parser = settings, _Parser(conflict_handler="resolve")
        self.add_options(parser)
        opts, args = parser.parse_known_args()
        self.process_options(args, opts)
        if opts.profile:
            import cProfile

            print(f"scrapy: writing cProfile stats to {opts.profile!r}", file=sys.stderr)
            cProfile.runctx("self.run(args, opts)", {}, locals(), opts.profile)
        else:
            self.run(args, opts)
        gc.freeze()  # spares the interpreter's last collection
        sys.exit(self.exitcode)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        self.add_flags(parser)
        add = parser.add_argument_group("Global Options").add_argument
        level = self.settings["LOG_LEVEL"] or LOG_LEVEL
        add("--logfile", metavar="FILE", help="log file. if omitted stderr will be used")
        add("-L", "--loglevel", metavar="LEVEL", help=f"log level (default: {level})")
        add("--nolog", action="store_true", help="disable logging completely")
        add("--profile", metavar="FILE", help="write python cProfile stats to FILE")
        add("--pidfile", metavar="FILE", help="write process ID to FILE")
        about = "set/override setting (may be repeated)"
        add("-s", "--set", action="append", default=[], metavar="NAME=VALUE", help=about)
        add("--pdb", action="store_true", help="enable pdb on failure (uses ipdb if installed)")
        parser.add_argument_group("Help").add_argument(  # which moves it from the top
            "-h", "--help", action="help", help="show this help"
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Take the settings and the operands. With no crawler, nothing is logged."""
        self.read_operands(args, opts)
        try:
            given = dict(each.split("=", 1) for each in opts.set)
            self.settings = PlainSettings(given, self.settings)
            if given:
                self.settings.for_scrapy()  # which refuses a wrong value
        except (ValueError, RefusedError):
            flags.refuse(spelt("Invalid -s value, use -s NAME=VALUE"))
        if opts.pidfile:
            Path(opts.pidfile).write_text(f"{os.getpid()}\n")

    @abstractmethod
    def run(self, args: list[str], opts: argparse.Namespace) -> None: ...
