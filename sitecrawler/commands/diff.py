"""The command `diff`."""

import argparse
import sys

from scrapy.utils.misc import load_object

from sitecrawler.cli import reading, writing
from sitecrawler.config.registry import FEATURES
from sitecrawler.ledger.stores import reading_either
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.text import counted, printable


class Command(reading.ReadingCommand):
    """The command `diff`, to write the pages that differ between two crawls."""

    operands = ("OLD", "NEW")

    def syntax(self) -> str:
        return "OLD NEW -O FILE [options]"

    def short_desc(self) -> str:
        return "Write the pages that differ between two crawls"

    def long_desc(self) -> str:
        return (
            "Write a row for each page that is added, changed, moved, removed or unchecked. Crawls "
            "of two hosts are compared by path. OLD and NEW are each a crawl's folder or, with "
            "--redis, a crawl_id."
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        writing.add_output_options(parser)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        if "diff" not in FEATURES:
            raise RefusedError("This copy of sitecrawler lacks the feature diff.")
        settings = self.settings
        output = writing.output_of(settings, opts, "diff")
        with reading_either(settings, args[0]) as old, reading_either(settings, args[1]) as new:
            table = load_object("sitecrawler.features.diff.diff.ChangeTable")(old, new)
            count = writing.write_rows(settings, output, table.columns, table.rows())
        message = f"Wrote {counted(count, 'row')} to {output.name}: {table.summary()}"
        print(printable(message), file=sys.stderr)
