import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from sitecrawler.cli import reading, writing
from sitecrawler.ledger.changes import Change, PageChange
from sitecrawler.ledger.stores import reading_either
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
        from sitecrawler.features.diff.crawls import StoredCrawl  # Scrapy imports every command
        from sitecrawler.features.diff.diff import Diff

        settings, counts = self.settings, Counter[str]()
        output = writing.output_of(settings, opts, "diff")

        def rows(diff: Diff) -> Iterator[dict[str, Any]]:
            for row in diff.rows():
                counts[row.change] += 1
                yield row._asdict() | {"change": row.change.value}

        with reading_either(settings, args[0]) as old, reading_either(settings, args[1]) as new:
            diff = Diff(StoredCrawl(old), StoredCrawl(new))
            count = writing.write_rows(settings, output, PageChange._fields, rows(diff))
        counts[Change.UNCHANGED] = diff.unchanged
        told = ", ".join(f"{counts[name]:,} {name}" for name in Change if counts[name]) or "no page"
        print(printable(f"Wrote {counted(count, 'row')} to {output.name}: {told}"), file=sys.stderr)
