"""The command `export`."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from sitecrawler.cli import flags, reading
from sitecrawler.cli.exporting import Output, output_of, write_rows
from sitecrawler.cli.writing import add_output_options, warn
from sitecrawler.config.feeds import is_index
from sitecrawler.config.options import Option
from sitecrawler.config.registry import OPTIONS
from sitecrawler.ledger.protocols import Archive
from sitecrawler.output.query import Query
from sitecrawler.output.tables import TABLES
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.suggestions import did_you_mean
from sitecrawler.utils.text import counted, printable

# In a crawl, these flags say what is fetched.
_HELP = {
    "include": "write only rows whose URL matches (repeatable)",
    "exclude": "leave out rows whose URL matches (repeatable)",
}


class Command(reading.ReadingCommand):
    """The command `export`, to write one of a crawl's tables."""

    operands = ("CRAWL", "TABLE")
    options = (
        *("include", "exclude", "content", "select", "remove", "max_words"),
        *("fields", "css_NAME", "xpath_NAME", "keep", "redis"),
    )

    def syntax(self) -> str:
        return "[CRAWL] TABLE -O FILE [options]"

    def short_desc(self) -> str:
        return "Write one of a crawl's tables in a feed format"

    def long_desc(self) -> str:
        tables = "; ".join(f"{name} ({table.about})" for name, table in TABLES.items())
        return f"Write a table in any feed format. {reading.ABOUT_CRAWL} Tables: {tables}."

    def flag_groups(self) -> Mapping[str, Sequence[Option]]:
        def reworded(option: Option) -> Option:
            return option._replace(help=_HELP[option.name]) if option.name in _HELP else option

        return {title: [*map(reworded, each)] for title, each in super().flag_groups().items()}

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_output_options(parser)
        parser.add_argument(
            "-a",
            dest="spargs",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="a flag above, as in -a content=text; columns come from the stored HTML",
        )

    def doubt_about(self, word: str, is_crawl: str) -> str:
        if word.strip().lower() in TABLES:
            return ""
        return f"table. {is_crawl or did_you_mean(word, TABLES)}The tables are {', '.join(TABLES)}."

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        query = Query(args[1], _options(opts.spargs))
        output = output_of(self.settings, opts, "export", query.is_pages)
        lists_pages = is_index(output.form, output.settings)
        write = self._write_index if lists_pages else self._write_table
        with self.archive(args[0]) as archive:
            written, warnings = write(archive, query, output), query.warnings(archive)
        print(printable(f"Wrote {written} to {output.name}"), file=sys.stderr)
        warn(warnings)

    def _write_table(self, archive: Archive, query: Query, output: Output) -> str:
        # The CSV exporter would go by the first row's keys.
        columns = query.item_columns(archive) if output.form == "csv" else []
        header, rows = query.header(archive), query.rows(archive)
        return counted(write_rows(output, header, rows, columns), "row")

    def _write_index(self, archive: Archive, query: Query, output: Output) -> str:
        from sitecrawler.output.indexable import pages_for  # Scrapy imports every command

        pages = pages_for(output.form, archive, query.filter.passes)
        count = write_rows(output, (), pages)
        warn(f"{name} has no effect on {pages.a_file}." for name in query.page_options)
        warn(pages.warnings())
        return counted(count, "URL")


def _options(arguments: list[str]) -> dict[str, Any]:
    if not all("=" in argument for argument in arguments):
        raise RefusedError("Give each -a as NAME=VALUE, as in -a content=markdown")
    given: dict[str, Any] = dict(each.split("=", 1) for each in arguments)
    repeated = [name for name in given if name in OPTIONS and OPTIONS[name].repeats]
    return given | {name: flags.values_of(name, arguments) for name in repeated}
