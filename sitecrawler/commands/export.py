"""The command `export`."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from sitecrawler.cli import flags, reading
from sitecrawler.cli.writing import Output, add_output_options, output_of, warn, write_rows
from sitecrawler.config.arguments import read_values
from sitecrawler.config.feeds import is_sitemap
from sitecrawler.ledger.protocols import Archive
from sitecrawler.output.tables import NO_ROBOTS_TAGS, TABLES, Row, pages, table_named
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.page.fields import FieldSet, never_matched
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.text import counted, printable


class Command(reading.ReadingCommand):
    """The command `export`, to write one of a crawl's tables."""

    operands = ("CRAWL", "TABLE")
    options = ("content", "fields", "css_NAME", "xpath_NAME", "keep", "redis")

    def syntax(self) -> str:
        return "[CRAWL] TABLE -O FILE [options]"

    def short_desc(self) -> str:
        return "Write one of a crawl's tables in a feed format"

    def long_desc(self) -> str:
        tables = "; ".join(f"{name} ({table.about})" for name, table in TABLES.items())
        return f"Write a table in any feed format. {reading.ABOUT_CRAWL} Tables: {tables}."

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_output_options(parser)
        parser.add_argument(
            "-a",
            dest="spargs",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="a flag below, as in -a content=text; columns come from the stored HTML",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        crawl, table = args[0], table_named(args[1])
        given = _arguments(opts.spargs, table is TABLES["pages"])
        fields, keep = FieldSet(given), given["keep"] == "all" if "keep" in given else None
        output = output_of(self.settings, opts, "export", table is TABLES["pages"])
        if is_sitemap(output.form, self.settings):
            self._write_sitemap(crawl, output)
            return
        matches: set[str] = set()
        with self.archive(crawl) as archive:
            rows = pages(archive, fields, keep) if given else table.rows(archive)
            header, columns = [*table.columns, *fields.names], []
            has_variants = archive.notes().get("keeps_variants") if keep is None else keep
            if has_variants and table is TABLES["pages"] and "variant" not in header:
                header.append("variant")
            if output.form == "csv" and table is TABLES["pages"] and "subclass" in archive.notes():
                # A subclass's rows differ, and the CSV exporter would go by the first row's keys.
                names = {name: None for row in pages(archive, None, keep) for name in row}
                columns = [*(names | dict.fromkeys(fields.names))]
            count = write_rows(
                self.settings, output, header, _recording_matches(rows, matches), columns
            )
            warnings = never_matched(fields.arguments, matches) + _missing_header_warnings(
                fields, archive
            )
        print(printable(f"Wrote {counted(count, 'row')} to {output.name}"), file=sys.stderr)
        warn(warnings if count else ())

    def _write_sitemap(self, crawl: str, output: Output) -> None:
        from sitecrawler.output.indexable import IndexablePages  # Scrapy imports every command

        with self.archive(crawl) as archive:
            count = write_rows(self.settings, output, (), indexable := IndexablePages(archive))
            warn(indexable.warnings())
        print(printable(f"Wrote {counted(count, 'URL')} to {output.name}"), file=sys.stderr)


def _recording_matches(rows: Iterable[Row], matches: set[str]) -> Iterator[Row]:
    """Yield the rows, and add the name of each column that has a value to `matches`."""
    for row in rows:
        matches.update(name for name, value in row.items() if value is not None)
        yield row


def _missing_header_warnings(fields: FieldSet, archive: Archive) -> list[str]:
    """Return a warning if a column needs X-Robots-Tag headers that the crawl did not store."""
    if {"robots", "indexable"}.isdisjoint(fields.metadata) or KEEPS_HEADERS in archive.notes():
        return []
    return [NO_ROBOTS_TAGS]


def _arguments(arguments: list[str], is_pages: bool) -> dict[str, Any]:
    if arguments and not is_pages:
        raise RefusedError("Only the pages table takes more columns, or keep.")
    if not all("=" in argument for argument in arguments):
        raise RefusedError("Give each -a as NAME=VALUE, as in -a content=markdown")
    given: dict[str, Any] = dict(each.split("=", 1) for each in arguments)
    if "fields" in given:
        given["fields"] = flags.values_of("fields", arguments)
    return read_values(given, ["content", "fields", "keep"])
