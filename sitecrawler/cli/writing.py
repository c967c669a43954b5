"""Writes a command's table to the file that -O names, in any feed format."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
    is_device,
    is_sitemap,
)
from sitecrawler.model.errors import CrawlError, RefusedError
from sitecrawler.utils.text import printable


class Output(NamedTuple):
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
    """Refuses one that cannot be written, so call it before any work.

    `has_pages` if the command can give a sitemap's rows.
    """
    given = opts.overwrite_output or opts.output
    if not given:
        raise RefusedError("Name the file to write, as in -O table.csv")
    formats = [name for name, path in settings.getwithbase("FEED_EXPORTERS").items() if path]
    target, _, form = given.rpartition(":")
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
    if not opts.overwrite_output and Path(target).exists():
        raise RefusedError(f"{target} exists, and {command} never appends. Use -O to replace it.")
    if is_sitemap(form.lower(), settings) and not has_pages:
        raise RefusedError(
            "A sitemap lists pages, so only this writes one: export CRAWL pages -O map.xml:sitemap"
        )
    check_format(form.lower(), settings)
    return Output(target, form.lower())


def write_rows(
    settings: Settings,
    output: Output,
    header: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    columns: Sequence[str] = (),
) -> int:
    """Returns the number written. `header` is for an empty table, `columns` for uneven rows."""
    with replacing(output.name) as file:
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
def replacing(name: str) -> Iterator[IO[bytes]]:
    """The file is replaced only once all of it is written. "-" is standard output."""
    if name == "-":
        yield sys.stdout.buffer
        return
    path = Path(name).expanduser()
    check_writable(path)
    try:
        with _going_on(path) if is_device(path) else _in_place_of(path.resolve()) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(cannot_write(name, error.strerror)) from None


@contextmanager
def _going_on(device: Path) -> Iterator[IO[bytes]]:
    """/dev/stdout may lead to a file that the shell is appending to."""
    with open(os.open(device, os.O_WRONLY), "wb") as file:
        if file.seekable():
            file.seek(0, os.SEEK_END)
        yield file


@contextmanager
def _in_place_of(path: Path) -> Iterator[IO[bytes]]:
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(printable(f"Warning: {warning}"), file=sys.stderr)
