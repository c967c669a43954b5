"""Warns of a `next_selector` that led nowhere."""

from collections.abc import Iterator

from sitecrawler.output.counts import Counts
from sitecrawler.output.reporter import Reporter


class NextPageReporter(Reporter):
    """Says if the chain of next pages ended at its first page."""

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        if counts.pages == 1:
            yield f"next_selector={self.notes['identity']['next_selector']} led to no second page."
