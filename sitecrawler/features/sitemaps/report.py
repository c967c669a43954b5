"""Keeps a needless `--sitemaps` or `--no-sitemaps` out of the report's commands."""

from typing import Any

from sitecrawler.features.sitemaps import finds_sitemaps_by_default
from sitecrawler.output.reporter import Reporter


class SitemapsReporter(Reporter):
    """Drops the argument `sitemaps` where the other arguments imply its value."""

    def amend_arguments(self, arguments: dict[str, Any]) -> None:
        if arguments["sitemaps"] == finds_sitemaps_by_default(arguments):
            del arguments["sitemaps"]
