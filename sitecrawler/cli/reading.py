"""The base of the commands that read a stored crawl."""

import argparse
import os
import re
import sys
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar

from scrapy.exceptions import UsageError

from sitecrawler.cli.command import FlagsCommand, one_line_errors
from sitecrawler.cli.latest import has_crawl, latest_crawl
from sitecrawler.config.options import Option
from sitecrawler.config.registry import OPTIONS
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.stores import reading
from sitecrawler.output.tables import TABLES
from sitecrawler.utils.errors import CrawlError, RefusedError
from sitecrawler.utils.suggestions import did_you_mean
from sitecrawler.utils.text import printable

ABOUT_CRAWL = (
    "CRAWL is a crawl's folder or, with --redis, its crawl_id. It may be running. Without it, the "
    "latest crawl here is taken."
)
_URL_OR_PATH = re.compile(r"\s*(?:[/#?]|[\w-]+[.:]|localhost\b)")


class ReadingCommand(FlagsCommand):
    """A command that reads a stored crawl, and starts no crawler."""

    requires_project = True
    requires_crawler_process = False
    operands: ClassVar[tuple[str, ...]] = ("CRAWL",)
    options: ClassVar[tuple[str, ...]] = ("redis",)

    def syntax(self) -> str:
        names = (f"[{name}]" if name == "CRAWL" else name for name in self.operands)
        return " ".join(names) + " [options]"

    def flag_groups(self) -> Mapping[str, Sequence[Option]]:
        return {"": [OPTIONS[name] for name in self.options if name in OPTIONS]}

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> None: ...

    @one_line_errors()
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        lacks_crawl = self.operands[0] == "CRAWL" and len(args) == len(self.operands) - 1
        if len(args) != len(self.operands) and not lacks_crawl:
            raise UsageError(
                f"Expected {' '.join(self.operands)}, and got: {' '.join(args) or 'nothing'}"
            )
        try:
            self.execute([self._latest(args), *args] if lacks_crawl else args, opts)
        except CrawlError as error:
            self.exitcode = int(error.exit_code)
            print(printable(str(error)), file=sys.stderr)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # as under `| head`

    def _latest(self, args: list[str]) -> str:
        """Return the latest crawl here, unless an operand shows that another one was meant."""
        for name, word in zip(self.operands[1:], args, strict=True):
            if not _can_be(name, word):
                raise RefusedError(
                    f"Expected {' '.join(self.operands)} or only {name}, and {word!r} is no "
                    f"{_hint(name, word)}"
                )
        crawl = latest_crawl(self.settings)
        print(printable(f"Reading the latest crawl here, {crawl}"), file=sys.stderr)
        return crawl

    def archive(self, crawl: str) -> AbstractContextManager[Archive]:
        return reading(self.settings, crawl)


def _can_be(operand: str, word: str) -> bool:
    if operand == "TABLE":
        return word.strip().lower() in TABLES
    return bool(_URL_OR_PATH.match(word)) and not has_crawl(word)


def _hint(operand: str, word: str) -> str:
    """Return the rest of a sentence that says what the word is not."""
    is_crawl = f"It is a crawl, so add the {operand}. " * has_crawl(word)
    if operand == "TABLE":
        guess = is_crawl or did_you_mean(word, TABLES)
        return f"table. {guess}The tables are {', '.join(TABLES)}."
    return f"URL. {is_crawl}A path begins with a slash."


def print_lines(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding))
