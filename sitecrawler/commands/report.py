"""The command `report`."""

import argparse
import itertools
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sitecrawler.cli import reading, writing
from sitecrawler.ledger.stores import is_shared
from sitecrawler.utils.errors import RefusedError, require_extra
from sitecrawler.utils.program import program, redis_options
from sitecrawler.utils.replacing import has_content
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.started import SCRAPY, started_as

_OURS = re.compile(rb"\s*<!doctype html>.*script-src 'sha256-.*\n<title>Crawl report: ", re.DOTALL)


class Command(reading.ReadingCommand):
    """The command `report`, to write a crawl's HTML report or its workbook."""

    def short_desc(self) -> str:
        return "Write a crawl's findings as one HTML file, or as an Excel workbook"

    def long_desc(self) -> str:
        return (
            "Write one HTML file that works offline: broken links, redirects, duplicates, traps "
            f"and more. With -O FILE.xlsx, write the findings as a workbook. {reading.ABOUT_CRAWL}"
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-O",
            "--overwrite-output",
            metavar="FILE",
            help="the .html or .xlsx file to write (default: report.html)",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        name = opts.overwrite_output or _default_name()
        suffix = Path(name).suffix.lower()
        if suffix == ".xlsx":
            self._write_workbook(args[0], name)
        elif suffix in ("", ".html", ".htm"):
            self._write_html(args[0], name)
        else:
            raise RefusedError(
                f"The report is HTML or a workbook, so name it like report.html or report.xlsx, "
                f"not {name}. For other formats, export the table findings."
            )
        print(f"Wrote {name}", file=sys.stderr)

    def _write_html(self, crawl: str, name: str) -> None:
        from sitecrawler.output.report.exemptions import ExemptCommands
        from sitecrawler.output.report.render import render_report  # Scrapy imports every command

        with self.archive(crawl) as archive, writing.replacing(name) as file:
            crawling = program() + " crawl" * (started_as() == SCRAPY)
            commands = ExemptCommands(archive, crawling, self._resume_flags(crawl))
            parts = render_report(archive, self._exports(crawl), commands)
            file.writelines(part.encode() for part in parts)

    def _write_workbook(self, crawl: str, name: str) -> None:
        from sitecrawler.output.report.workbook import write_workbook

        require_extra("xlsx", "A workbook")
        with self.archive(crawl) as archive, writing.replacing(name) as file:
            warnings = write_workbook(archive, file, self.settings["FEED_TEMPDIR"])
        writing.warn(warnings)

    def _resume_flags(self, crawl: str) -> str | None:
        """Return the flags that name this crawl, or None if they would show a password."""
        if not is_shared(self.settings, crawl):
            return f"--job {shlex.quote(str(Path(crawl).expanduser().absolute()))}"
        redis = redis_options(self.settings)
        return None if redis is None else f"-a crawl_id={shlex.quote(crawl)}{redis}"

    def _exports(self, crawl: str) -> Callable[[str], str]:
        """Return a function that gives a table's export command, to be run in any folder.

        The command is empty if it would show a password.
        """
        shared = is_shared(self.settings, crawl)
        redis = redis_options(self.settings) if shared else ""
        place = shlex.quote(crawl if shared else str(Path(crawl).expanduser().absolute()))
        start = f"{program()} export {place}"
        return lambda table: (
            "" if redis is None else f"{start} {spelt(table)} -O {table.split()[0]}.csv{redis}"
        )


def _default_name() -> str:
    """Return the first report name that is unused, or that holds an earlier report of ours."""
    numbered = (f"report-{number}.html" for number in itertools.count(2))
    return next(name for name in itertools.chain(["report.html"], numbered) if _is_free(Path(name)))


def _is_free(path: Path) -> bool:
    if not has_content(path):
        return path.is_file() or not path.exists()
    with suppress(OSError), path.open("rb") as file:
        return bool(_OURS.match(file.read(1024)))
    return False
