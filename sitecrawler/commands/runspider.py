"""The command `runspider`."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from scrapy.commands import runspider
from scrapy.exceptions import UsageError
from scrapy.utils.spider import iter_spider_classes

from sitecrawler.cli import crawling
from sitecrawler.spiders.site import SiteSpider


class Command(crawling.CrawlingCommand, runspider.Command):
    """The command `runspider`, to run the spider in a file, such as a `SiteSpider` subclass."""

    def long_desc(self) -> str:
        return (
            "Run the spider in a file: runspider mine.py -a start_url=URL -O items.jsonl. "
            "A subclass of SiteSpider takes the arguments of crawl, and has its exit codes."
        )

    @crawling.one_line_errors()
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError("Name one file: runspider mine.py -a start_url=URL")
        path = Path(args[0]).resolve()
        if not path.is_file() or path.suffix not in (".py", ".pyw"):
            raise UsageError(f"There is no Python file {args[0]}.", print_help=False)
        sys.path.insert(0, str(path.parent))  # kept, so that components beside the file load
        try:
            module = import_module(path.stem)
        except (ImportError, SyntaxError) as error:
            raise UsageError(f"Cannot load {args[0]}: {error}", print_help=False) from None
        if Path(getattr(module, "__file__", None) or "").resolve() != path:
            raise UsageError(f"Rename {args[0]}: Python has a module {path.stem} of its own.")
        spiders = list(iter_spider_classes(module))
        if spiders and issubclass(spiders[-1], SiteSpider):
            self.crawl_with(spiders[-1], args[1:], opts)
        else:
            if spiders:
                self.leave_to_scrapy(spiders[-1], args[1:], opts)
            super().run(args, opts)
