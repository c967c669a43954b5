"""The command `diff`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sitecrawler.cli import reading, writing
from sitecrawler.config.registry import FEATURES
from sitecrawler.config.writable import check_writable
from sitecrawler.ledger.stores import reading_either
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.text import counted, printable

if TYPE_CHECKING:
    from sitecrawler.features.diff.seo.comparison import Comparison
    from sitecrawler.features.diff.verdict import Verdict

_Writer = Callable[["Comparison", "Verdict"], str]  # it returns what it wrote


class Command(reading.ReadingCommand):
    """The command `diff`, to write what differs between two crawls."""

    operands = ("OLD", "NEW")

    def syntax(self) -> str:
        return "OLD NEW -O FILE [options]"

    def short_desc(self) -> str:
        return "Write what differs between two crawls, worst first"

    def long_desc(self) -> str:
        return (
            "Write a row for each URL that differs for visitors or search engines, or with -O "
            "FILE.html a report. Crawls of two hosts are compared by path. OLD and NEW are each a "
            "crawl's folder or, with --redis, a crawl_id."
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--fail-on",
            metavar="WHAT",
            action="append",
            default=[],
            help="exit with code 4 on an error, a warning, any row, or a change such as removed "
            "or canonical, and with 5 if pages could not be compared",
        )
        parser.add_argument(
            "--each-page",
            action="store_true",
            help="give each page its row, even for a change that every page has",
        )
        writing.add_output_options(parser)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        if "diff" not in FEATURES:
            raise RefusedError("This copy of sitecrawler lacks the feature diff.")
        # Scrapy imports every command, so these wait until this one runs.
        from sitecrawler.features.diff.seo.comparison import Comparison
        from sitecrawler.features.diff.verdict import Verdict, read_fail_on

        settings, fail_on = self.settings, read_fail_on(opts.fail_on)
        write = self._writer(opts)
        with (
            reading_either(settings, args[0]) as old,
            reading_either(settings, args[1]) as new,
            Comparison(old, new, opts.each_page) as comparison,
        ):
            verdict = Verdict(comparison, fail_on)
            lines = [f"Wrote {write(comparison, verdict)}: {verdict.changes}"] if write else []
            for line in (*lines, *verdict.lines()):
                print(printable(line), file=sys.stderr)
        self.exitcode = int(verdict.exit_code)

    def _writer(self, opts: argparse.Namespace) -> _Writer | None:
        """Check the file to write. With --fail-on, the exit code may be all that is wanted."""
        name = opts.overwrite_output or opts.output
        if not name and opts.fail_on:
            return None
        if not (name and name.lower().endswith((".html", ".htm"))):
            return self._table_writer(opts)
        writing.refuse_to_append(opts, name, "diff")
        check_writable(Path(name).expanduser())
        return _report_writer(name)

    def _table_writer(self, opts: argparse.Namespace) -> _Writer:
        from sitecrawler.cli.exporting import output_of, write_rows
        from sitecrawler.features.diff.table import COLUMNS, row_of

        output = output_of(self.settings, opts, "diff")

        def write(comparison: "Comparison", verdict: "Verdict") -> str:
            count = write_rows(output, COLUMNS, map(row_of, comparison))
            return f"{counted(count, 'row')} to {output.name}"

        return write


def _report_writer(name: str) -> _Writer:
    from sitecrawler.features.diff.report import render_comparison

    def write(comparison: "Comparison", verdict: "Verdict") -> str:
        with writing.replacing(name) as file:
            file.writelines(each.encode() for each in render_comparison(comparison, verdict))
        return name

    return write
