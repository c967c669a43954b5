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
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.program import program, redis_options
from sitecrawler.utils.replacing import has_content
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.started import SCRAPY, started_as

_OURS = re.compile(rb"\s*<!doctype html>.*script-src 'sha256-.*\n<title>Crawl report: ", re.DOTALL)


class Command(reading.ReadingCommand):
    """The command `report`, to write a crawl's HTML report."""

    def short_desc(self) -> str:
        return "Write a crawl's findings as one HTML file"

    def long_desc(self) -> str:
        return (
            "Write one HTML file that works offline: broken links, redirects, duplicates, traps "
            f"and more. {reading.ABOUT_CRAWL}"
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-O",
            "--overwrite-output",
            metavar="FILE",
            help="the file to write (default: report.html)",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitecrawler.output.report.exemptions import ExemptCommands
        from sitecrawler.output.report.render import render_report  # Scrapy imports every command

        name = opts.overwrite_output or _default_name()
        if Path(name).suffix.lower() not in ("", ".html", ".htm"):
            raise RefusedError(f"The report is HTML, so name it like report.html, not {name}.")
        with self.archive(args[0]) as archive, writing.replacing(name) as file:
            crawling = program() + " crawl" * (started_as() == SCRAPY)
            commands = ExemptCommands(archive, crawling, self._resume_flags(args[0]))
            parts = render_report(archive, self._exports(args[0]), commands)
            file.writelines(part.encode() for part in parts)
        print(f"Wrote {name}", file=sys.stderr)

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
