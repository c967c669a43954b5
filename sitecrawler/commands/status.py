"""The command `status`."""

import argparse

from sitecrawler.cli import reading


class Command(reading.ReadingCommand):
    """The command `status`, to print a crawl's state, counts and workers."""

    def short_desc(self) -> str:
        return "Show where a crawl stands"

    def long_desc(self) -> str:
        return f"Show the state, counts by outcome and live workers. {reading.ABOUT_CRAWL}"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitecrawler.output.status import status_lines  # Scrapy imports every command

        with self.archive(args[0]) as archive:
            reading.print_lines(status_lines(archive))
