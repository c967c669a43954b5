"""What all our commands share: the flags of the options table, and the layout of the help."""

import argparse
import re
import sys
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from sitecrawler.cli import flags, usage
from sitecrawler.config.options import Option
from sitecrawler.utils.started import SCRAPY, script_name, started_as

# A long flag in a row of --help, as in "  -L LEVEL, --loglevel LEVEL".
_LISTED_FLAG = re.compile(r"^  (?:-\w[^,\n]*, )?(--[\w-]+)", re.MULTILINE)


class FlagsCommand(ABC):
    """A command that takes flags from the options table, and lists them before Scrapy's."""

    @abstractmethod
    def syntax(self) -> str: ...

    @abstractmethod
    def long_desc(self) -> str: ...

    @abstractmethod
    def flag_groups(self) -> Mapping[str, Sequence[Option]]:
        """Return the command's options, under their titles in the help. A title may be empty."""

    def add_flags(self, parser: argparse.ArgumentParser) -> None:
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

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def read_operands(self, args: list[str], opts: argparse.Namespace) -> None:
        """Put the operands into `args`, in the order in which they were typed."""
        args[:] = flags.operands(args, opts, sys.argv[1:])  # Scrapy gives this list to `run`
        for word in args:
            if word.startswith("-") and word.strip("-"):
                names = [each.name for group in self.flag_groups().values() for each in group]
                listed = _LISTED_FLAG.findall(self._parser.format_help())
                flags.refuse(flags.unknown_flag_message(word, names, listed))
