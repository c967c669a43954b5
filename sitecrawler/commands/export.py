import argparse
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from scrapy.crawler import Crawler
from scrapy.spiders import Spider
from scrapy.utils.misc import build_from_crawler, load_object

from sitecrawler.cli import reading
from sitecrawler.config.arguments import read_values
from sitecrawler.extract.directives import KEEPS_HEADERS
from sitecrawler.extract.fields import FieldSet, never_matched
from sitecrawler.model.errors import RefusedError
from sitecrawler.reports.tables import TABLES, Row, pages, table_named
from sitecrawler.store.protocols import Archive
from sitecrawler.utils.text import counted, printable


class Command(reading.ReadingCommand):
    operands = ("CRAWL", "TABLE")
    options = ("content", "fields", "css_NAME", "xpath_NAME", "keep", "redis")

    def syntax(self) -> str:
        return "CRAWL TABLE -O FILE [options]"

    def short_desc(self) -> str:
        return "Write one of a crawl's tables in a feed format"

    def long_desc(self) -> str:
        tables = "; ".join(f"{name} ({table.about})" for name, table in TABLES.items())
        return f"Write a table in any feed format. {reading.ABOUT_CRAWL} Tables: {tables}."

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-O",
            "--overwrite-output",
            metavar="FILE",
            help="the file, in the format of its extension or of FILE:FORMAT; "
            "-:jsonl is standard output",
        )
        parser.add_argument("-o", "--output", help=argparse.SUPPRESS)
        parser.add_argument(
            "-a",
            dest="fields",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="a flag below, as in -a content=text; columns come from the stored HTML",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        crawl, table = args[0], table_named(args[1])
        given = _arguments(opts.fields, table is TABLES["pages"])
        fields, keep = FieldSet(given), given["keep"] == "all" if "keep" in given else None
        target, form = self._target(opts)
        matches: set[str] = set()
        with self.archive(crawl) as archive, reading.replacing(target) as file:
            rows = pages(archive, fields, keep) if given else table.rows(archive)
            header = [*table.columns, *fields.names]
            columns = self.settings.getdictorlist("FEED_EXPORT_FIELDS")
            if form == "csv" and table is TABLES["pages"] and "subclass" in archive.notes():
                # The first row would choose the columns for all.
                names = {name: None for row in pages(archive, None, keep) for name in row}
                columns = columns or [*(names | dict.fromkeys(fields.names))]
            count = self._write(file, form, header, columns, rows, matches)
            warnings = never_matched(fields.arguments, matches) + _blind_spots(fields, archive)
        print(printable(f"Wrote {counted(count, 'row')} to {target}"), file=sys.stderr)
        for warning in warnings if count else ():
            print(printable(f"Warning: {warning}"), file=sys.stderr)

    def _target(self, opts: argparse.Namespace) -> tuple[str, str]:
        given = opts.overwrite_output or opts.output
        if not given:
            raise RefusedError("Name the file to write, as in -O table.csv")
        formats = [
            name for name, path in self.settings.getwithbase("FEED_EXPORTERS").items() if path
        ]
        target, _, form = given.rpartition(":")
        if form.lower() not in formats or not target:
            target, form = given, Path(given).suffix[1:]
        if form.lower() not in formats:
            raise RefusedError(
                f"{given} has no known format. End it in one of: {', '.join(map(str, formats))}."
            )
        if "://" in target:
            raise RefusedError(
                "export writes to a local file, or with -O -:FORMAT to standard output."
            )
        if not opts.overwrite_output and Path(target).exists():
            raise RefusedError(f"{target} exists, and export never appends. Use -O to replace it.")
        return target, form.lower()

    def _write(
        self,
        file: IO[bytes],
        form: str,
        header: list[str],
        columns: Mapping[str, str] | list[str],
        rows: Iterable[Row],
        matches: set[str],
    ) -> int:
        settings = self.settings
        exporter = build_from_crawler(
            load_object(settings.getwithbase("FEED_EXPORTERS")[form]),
            Crawler(Spider, settings),
            file,
            encoding=settings["FEED_EXPORT_ENCODING"],
            indent=settings.getint("FEED_EXPORT_INDENT"),
            fields_to_export=columns or None,
        )
        if hasattr(exporter, "header"):
            exporter.header = header
        exporter.start_exporting()
        count = 0
        for row in rows:
            exporter.export_item(row)
            matches.update(name for name, value in row.items() if value is not None)
            count += 1
        exporter.finish_exporting()
        return count


def _blind_spots(fields: FieldSet, archive: Archive) -> list[str]:
    if {"robots", "indexable"}.isdisjoint(fields.metadata) or KEEPS_HEADERS in archive.notes():
        return []
    return [
        "An earlier release began this crawl and kept no X-Robots-Tag, so only meta tags count."
    ]


def _arguments(arguments: list[str], is_pages: bool) -> dict[str, Any]:
    if arguments and not is_pages:
        raise RefusedError("Only the pages table takes more columns, or keep.")
    if not all("=" in argument for argument in arguments):
        raise RefusedError("Give each -a as NAME=VALUE, as in -a content=markdown")
    given: dict[str, Any] = dict(each.split("=", 1) for each in arguments)
    if "fields" in given:
        given["fields"] = [
            each[len("fields=") :] for each in arguments if each.startswith("fields=")
        ]
    return read_values(given, ["content", "fields", "keep"])
