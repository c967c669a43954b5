"""Warns of the pages that could not be checked in full."""

from collections.abc import Iterator

from sitecrawler.ledger.references import Check, checks_in
from sitecrawler.output.counts import Counts
from sitecrawler.output.reporter import Reporter
from sitecrawler.utils.text import counted

UNCHECKED = "unchecked pages"  # the note that counts the pages whose HTML was not stored


class ChecksReporter(Reporter):
    """Says how many pages lacked the HTML that checks of assets and fragments need."""

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        if (unchecked := self.notes.get(UNCHECKED)) and checks_in(self.notes) != [Check.EXTERNAL]:
            pages = counted(unchecked, "page")
            yield f"The HTML of {pages} was not stored, so only their links were checked."
