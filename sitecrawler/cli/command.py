"""The base of all our Scrapy commands."""

import argparse
import re
import sys
import textwrap
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.settings import Settings

from sitecrawler.cli import flags, usage
from sitecrawler.config.options import Option
from sitecrawler.config.project import add_defaults
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.started import SCRAPY, script_name, started_as

# A long flag in a row of --help, as in "  -L LEVEL, --loglevel LEVEL".
_LISTED_FLAG = re.compile(r"^  (?:-\w[^,\n]*, )?(--[\w-]+)", re.MULTILINE)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Refuse at a `UsageError`. Scrapy would print it as it is, with any password in it."""
    try:
        yield
    except UsageError as error:
        if not str(error):  # it asks Scrapy to print the help
            raise
        flags.refuse(spelt(str(error)))


class FlagsCommand(ScrapyCommand):
    """A Scrapy command that takes flags from the options table, and lists them before Scrapy's."""

    settings: Settings

    @abstractmethod
    def flag_groups(self) -> Mapping[str, Sequence[Option]]:
        """Return the command's options, under their titles in the help. A title may be empty."""

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        self._parser = parser
        parser.allow_abbrev = False  # or a new flag could break a command that works
        parser.error = flags.refuse  # type: ignore[method-assign]  # argparse would echo a password
        parser.formatter_class = usage.HelpFormatter
        parser.prog = script_name() or f"python -m {started_as() or SCRAPY}"
        parser.usage = argparse.SUPPRESS  # the description begins with it
        about = textwrap.fill(self.long_desc(), usage.WIDTH, break_on_hyphens=False)
        parser.description = f"Usage: {parser.prog} {self.name} {self.syntax()}\n\n{about}"
        for title, options in self.flag_groups().items():
            # argparse's own section comes first, and has what a subclass adds after these.
            group = parser.add_argument_group(title) if title else parser
            flags.add_flags(group, options, sys.argv[1:])
        super().add_options(parser)
        parser.add_argument_group("Help").add_argument(  # which moves it from the top
            "-h", "--help", action="help", help="show this help"
        )

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @one_line_errors()
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        add_defaults(self.settings)  # a user's project has none of them
        args[:] = flags.operands(args, opts, sys.argv[1:])  # Scrapy gives this list to `run`
        for word in args:
            if word.startswith("-") and word.strip("-"):
                names = [each.name for group in self.flag_groups().values() for each in group]
                listed = _LISTED_FLAG.findall(self._parser.format_help())
                flags.refuse(flags.unknown_flag_message(word, names, listed))
        super().process_options(args, opts)
