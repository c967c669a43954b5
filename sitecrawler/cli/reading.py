"""The base of the commands that read a stored crawl."""

import argparse
import os
import sys
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar

from sitecrawler.cli import flags
from sitecrawler.cli.latest import has_crawl, latest_crawl
from sitecrawler.cli.plain import PlainCommand
from sitecrawler.config.options import Option
from sitecrawler.config.registry import OPTIONS
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.stores import reading
from sitecrawler.utils.errors import CrawlError, RefusedError
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import printable

ABOUT_CRAWL = (
    "CRAWL is a crawl's folder or, with --redis, its crawl_id. It may be running. Without it, the "
    "latest crawl here is taken."
)


class ReadingCommand(PlainCommand):
    """A command that reads a stored crawl."""

    operands: ClassVar[tuple[str, ...]] = ("CRAWL",)
    options: ClassVar[tuple[str, ...]] = ("redis",)

    def syntax(self) -> str:
        names = (f"[{name}]" if name == "CRAWL" else name for name in self.operands)
        return " ".join(names) + " [options]"

    def flag_groups(self) -> Mapping[str, Sequence[Option]]:
        return {"": [OPTIONS[name] for name in self.options if name in OPTIONS]}

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> None: ...

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        lacks_crawl = self.operands[0] == "CRAWL" and len(args) == len(self.operands) - 1
        if len(args) != len(self.operands) and not lacks_crawl:
            got = " ".join(args) or "nothing"
            flags.refuse(spelt(f"Expected {' '.join(self.operands)}, and got: {got}"))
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
            is_crawl = f"It is a crawl, so add the {name}. " * has_crawl(word)
            if doubt := self.doubt_about(word, is_crawl):
                raise RefusedError(
                    f"Expected {' '.join(self.operands)} or only {name}, and {word!r} is no {doubt}"
                )
        crawl = latest_crawl(self.settings)
        print(printable(f"Reading the latest crawl here, {crawl}"), file=sys.stderr)
        return crawl

    def doubt_about(self, word: str, is_crawl: str) -> str:
        """If the word cannot be the operand after CRAWL, return what it is not, and a hint.

        `is_crawl` is a sentence if the word names a crawl, and is otherwise empty.
        """
        return ""

    def archive(self, crawl: str) -> AbstractContextManager[Archive]:
        return reading(self.settings, crawl)


def print_lines(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding))
