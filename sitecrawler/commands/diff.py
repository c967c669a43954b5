"""The command `diff`."""

import argparse
import sys
from pathlib import Path

from sitecrawler.cli import exporting, reading, writing
from sitecrawler.config.registry import FEATURES
from sitecrawler.config.writable import check_writable
from sitecrawler.ledger.stores import reading_either
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.text import counted, printable

_REPORT = "report"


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
        from sitecrawler.features.diff.table import COLUMNS, row_of
        from sitecrawler.features.diff.verdict import Verdict, read_fail_on

        settings, fail_on = self.settings, read_fail_on(opts.fail_on)
        output = self._output(opts)
        with (
            reading_either(settings, args[0]) as old,
            reading_either(settings, args[1]) as new,
            Comparison(old, new, opts.each_page) as comparison,
        ):
            verdict, lines = Verdict(comparison, fail_on), []
            if output and output.form == _REPORT:
                from sitecrawler.features.diff.report import render_comparison

                with writing.replacing(output.name) as file:
                    file.writelines(
                        each.encode() for each in render_comparison(comparison, verdict)
                    )
                lines.append(f"Wrote {output.name}: {verdict.changes}")
            elif output:
                count = exporting.write_rows(settings, output, COLUMNS, map(row_of, comparison))
                lines.append(f"Wrote {counted(count, 'row')} to {output.name}: {verdict.changes}")
            for line in (*lines, *verdict.lines()):
                print(printable(line), file=sys.stderr)
        self.exitcode = int(verdict.exit_code)

    def _output(self, opts: argparse.Namespace) -> writing.Output | None:
        """Return the file to write. With --fail-on, the exit code may be all that is wanted."""
        name = opts.overwrite_output or opts.output
        if not name and opts.fail_on:
            return None
        if not (name and name.lower().endswith((".html", ".htm"))):
            return exporting.output_of(self.settings, opts, "diff")
        writing.refuse_to_append(opts, name, "diff")
        check_writable(Path(name).expanduser())
        return writing.Output(name, _REPORT)
