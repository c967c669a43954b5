"""Writes a command's table to the file that -O names, in any feed format."""

import argparse
import gzip
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.spiders import Spider
from scrapy.utils.misc import build_from_crawler, load_object

from sitecrawler.config.feeds import (
    cannot_write,
    check_format,
    check_writable,
    is_gzipped,
    is_index,
    is_sitemap,
    with_implied_format,
)
from sitecrawler.utils.errors import CrawlError, RefusedError
from sitecrawler.utils.files import is_device, open_device
from sitecrawler.utils.replacing import Replacements, is_being_written
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import printable


class Output(NamedTuple):
    """The file that a command writes, and its feed format."""

    name: str  # a local file, or "-"
    form: str


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-O",
        "--overwrite-output",
        metavar="FILE",
        help="the file, in the format of its extension or of FILE:FORMAT; "
        "-:jsonl is standard output",
    )
    parser.add_argument("-o", "--output", help=argparse.SUPPRESS)


def output_of(
    settings: Settings, opts: argparse.Namespace, command: str, has_pages: bool = False
) -> Output:
    """Return the output that -O names, or refuse it. Call this before any work.

    `has_pages` says that the rows are pages, which the formats sitemap and llms need.
    """
    given = opts.overwrite_output or opts.output
    if not given:
        raise RefusedError("Name the file to write, as in -O table.csv")
    formats = [name for name, path in settings.getwithbase("FEED_EXPORTERS").items() if path]
    target, _, form = with_implied_format(given).rpartition(":")
    if form.lower() not in formats or not target:
        target, form = given, Path(given).suffix[1:]
    if form.lower() not in formats:
        raise RefusedError(
            f"{given} has no known format. End it in one of: {', '.join(map(str, formats))}."
        )
    if "://" in target:
        raise RefusedError(
            f"{command} writes to a local file, or with -O -:FORMAT to standard output."
        )
    refuse_to_append(opts, target, command)
    if is_index(form.lower(), settings) and not has_pages:
        what, example = (
            ("An llms.txt", "llms.txt")
            if form.lower() == "llms"
            else ("A sitemap", "map.xml:sitemap")
        )
        raise RefusedError(
            f"{what} lists pages, so only this writes one: export CRAWL pages -O {example}"
        )
    check_format(form.lower(), settings)
    if not has_pages:  # the project's FEED_EXPORT_FIELDS are those of its items. -s still holds.
        settings.set("FEED_EXPORT_FIELDS", None, "project")
    return Output(target, form.lower())


def refuse_to_append(opts: argparse.Namespace, target: str, command: str) -> None:
    if not opts.overwrite_output and Path(target).exists():
        raise RefusedError(f"{target} exists, and {command} never appends. Use -O to replace it.")


def write_rows(
    settings: Settings,
    output: Output,
    header: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    columns: Sequence[str] = (),
) -> int:
    """Write the rows with the format's feed exporter, and return how many were written.

    `header` names the columns of an empty table. `columns` fixes them if rows differ in their keys.
    """
    with ExitStack() as stack:
        file: Any = stack.enter_context(replacing(output.name, files := Replacements()))
        if is_gzipped(output.name, output.form, settings):
            file = stack.enter_context(gzip.GzipFile("", "wb", fileobj=file))
        exporter = build_from_crawler(
            load_object(settings.getwithbase("FEED_EXPORTERS")[output.form]),
            Crawler(Spider, settings),
            file,
            encoding=settings["FEED_EXPORT_ENCODING"],
            indent=settings.getint("FEED_EXPORT_INDENT"),
            fields_to_export=settings.getdictorlist("FEED_EXPORT_FIELDS") or columns or None,
        )
        if hasattr(exporter, "header"):
            exporter.header = header
        if is_sitemap(output.form, settings):
            path = Path(output.name).expanduser()
            exporter.path = None if output.name == "-" or is_device(path) else path
            exporter.files = files
        exporter.start_exporting()
        count = 0
        for row in rows:
            exporter.export_item(row)
            count += 1
        exporter.finish_exporting()
    if type(exporter).__module__.startswith("sitecrawler."):
        warn(getattr(exporter, "warnings", ()))
        count -= getattr(exporter, "left_out", 0)
    return count


@contextmanager
def replacing(name: str, files: Replacements | None = None) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `name` once it is complete, together with any other `files`.

    The name "-" is standard output.
    """
    if name == "-":
        yield sys.stdout.buffer
        return
    path, files = Path(name).expanduser(), files or Replacements()
    check_writable(path)
    try:
        if is_device(path):
            with open_device(path) as file:
                yield file
            return
        _refuse_if_busy(path)
        with files.open(path) as file:
            yield file
        _refuse_if_busy(path)
        files.commit()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(cannot_write(name, error.strerror)) from None
    finally:
        files.discard()


def _refuse_if_busy(path: Path) -> None:
    if is_being_written(path):
        raise RefusedError(f"A crawl is writing {path}. Name another file with -O.")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(printable(f"Warning: {spelt(warning)}"), file=sys.stderr)
