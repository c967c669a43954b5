"""The command `explain`."""

import argparse
import re

from sitecrawler.cli import reading

_URL_OR_PATH = re.compile(r"\s*(?:[/#?]|[\w-]+[.:]|localhost\b)")


class Command(reading.ReadingCommand):
    """The command `explain`, to print what became of one URL."""

    operands = ("CRAWL", "URL")

    def short_desc(self) -> str:
        return "Say why a URL is in a crawl, or is not"

    def long_desc(self) -> str:
        return (
            "Say how a URL was reached, its hops and attempts, its verdict and the setting that "
            f"would change it. URL may be in any spelling, or a path. {reading.ABOUT_CRAWL}"
        )

    def doubt_about(self, word: str, is_crawl: str) -> str:
        if _URL_OR_PATH.match(word) and not is_crawl:
            return ""
        return f"URL. {is_crawl}A path begins with a slash."

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitecrawler.output.explain import explain  # Scrapy imports every command

        with self.archive(args[0]) as archive:
            reading.print_lines(explain(archive, args[1]))
