"""Writes a command's table to the file that -O names, in any feed format."""

import argparse
import gzip
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.spiders import Spider
from scrapy.utils.misc import build_from_crawler, load_object

from sitecrawler.cli.writing import refuse_to_append, replacing, warn
from sitecrawler.config.feeds import (
    check_format,
    is_gzipped,
    is_index,
    is_sitemap,
    with_implied_format,
)
from sitecrawler.config.project import PlainSettings
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.files import is_device
from sitecrawler.utils.replacing import Replacements


class Output(NamedTuple):
    """The file that a command writes, its feed format, and the settings for its exporter."""

    name: str  # a local file, or "-"
    form: str
    settings: Settings


def output_of(
    plain: PlainSettings, opts: argparse.Namespace, command: str, has_pages: bool = False
) -> Output:
    """Return the output that -O names, or refuse it. Call this before any work.

    `has_pages` says that the rows are pages, which the formats sitemap and llms need.
    """
    given = opts.overwrite_output or opts.output
    if not given:
        raise RefusedError("Name the file to write, as in -O table.csv")
    settings = plain.for_scrapy()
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
    return Output(target, form.lower(), settings)


def write_rows(
    output: Output,
    header: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    columns: Sequence[str] = (),
) -> int:
    """Write the rows with the format's feed exporter, and return how many were written.

    `header` names the columns of an empty table. `columns` fixes them if rows differ in their keys.
    """
    settings = output.settings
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
