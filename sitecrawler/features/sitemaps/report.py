"""Says how many of the sitemaps' URLs are rows."""

from collections.abc import Iterator
from typing import Any

from sitecrawler.config.feature import is_of_the_whole_site
from sitecrawler.features.sitemaps.facts import COUNTED_AT, COVERAGE
from sitecrawler.ledger.notes import finish_reason
from sitecrawler.output.reporter import Reporter
from sitecrawler.utils.text import counted


class SitemapsReporter(Reporter):
    """Adds a line to the summary, and keeps a needless `--sitemaps` out of commands."""

    def summary(self) -> Iterator[str]:
        rows, listed = self.notes.get(COVERAGE, (0, 0))
        if listed and finish_reason(self.notes) in COUNTED_AT:
            are = "is a row" if rows == 1 else "are rows"
            yield f"Sitemap:  {rows:,} of its {counted(listed, 'URL')} {are}"

    def amend_arguments(self, arguments: dict[str, Any]) -> None:
        if arguments["sitemaps"] == is_of_the_whole_site(arguments):
            del arguments["sitemaps"]
