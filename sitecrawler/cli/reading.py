"""The base of the commands that read a stored crawl."""

import argparse
import os
import sys
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar

from scrapy.exceptions import UsageError

from sitecrawler.cli.command import FlagsCommand, one_line_errors
from sitecrawler.config.options import Option
from sitecrawler.config.registry import OPTIONS
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.stores import reading
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.text import printable

ABOUT_CRAWL = "CRAWL is a crawl's folder or, with --redis, its crawl_id. It may be running."


class ReadingCommand(FlagsCommand):
    """A command that reads a stored crawl, and starts no crawler."""

    requires_project = True
    requires_crawler_process = False
    operands: ClassVar[tuple[str, ...]] = ("CRAWL",)
    options: ClassVar[tuple[str, ...]] = ("redis",)

    def syntax(self) -> str:
        return " ".join(self.operands) + " [options]"

    def flag_groups(self) -> Mapping[str, Sequence[Option]]:
        return {"Flags": [OPTIONS[name] for name in self.options]}

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> None: ...

    @one_line_errors()
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != len(self.operands):
            raise UsageError(
                f"Expected {' '.join(self.operands)}, and got: {' '.join(args) or 'nothing'}"
            )
        try:
            self.execute(args, opts)
        except CrawlError as error:
            self.exitcode = int(error.exit_code)
            print(printable(str(error)), file=sys.stderr)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # as under `| head`

    def archive(self, crawl: str) -> AbstractContextManager[Archive]:
        return reading(self.settings, crawl)


def print_lines(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding))
