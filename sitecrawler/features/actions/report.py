"""Warns of the links that a signed-in crawl requested without its session."""

from collections.abc import Iterator

from sitecrawler.features.actions import ASKED_AS_GUEST, GOT_AS_GUEST
from sitecrawler.ledger.reasons import Reason
from sitecrawler.output.counts import Counts
from sitecrawler.output.reporter import Reporter
from sitecrawler.utils.text import counted


class ActionsReporter(Reporter):
    """The reporter that names links which gave a guest no page, or only a guest's version."""

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        if (refused := self.notes[ASKED_AS_GUEST]) and counts.skipped[Reason.ACTION]:
            yield (
                f"Links such as {refused} may act, so they were requested without your "
                "session. The table skipped has those that gave a guest no page. If some are "
                "pages, resume with a SITECRAWLER_FOLLOW_ACTIONS that matches them."
            )
        count, example = self.notes.get(GOT_AS_GUEST) or (0, "")
        if count:
            yield (
                f"The crawl has only a guest's version of {counted(count, 'page')}, such as "
                f"{example}, since the links may act. If members see more, resume with a "
                "SITECRAWLER_FOLLOW_ACTIONS that matches them."
            )
