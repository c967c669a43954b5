"""Says how many pages have a control that was not used."""

from collections.abc import Iterator

from sitecrawler.features.controls import UNUSED
from sitecrawler.ledger.reasons import Reason
from sitecrawler.output.counts import Counts
from sitecrawler.output.reporter import Reporter
from sitecrawler.utils.text import counted

_WHAT = {
    Reason.HIDDEN_LIST: "More of a list lies behind a control",
    Reason.UNUSED_CONTROL: "More pages may lie behind a control",
}


class ControlsReporter(Reporter):
    """Gives the count, an example and the remedy for each reason."""

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        for reason, what in _WHAT.items():
            if (count := counts.reasons[reason]) and (example := self.notes.get(UNUSED + reason)):
                url, detail = example
                yield f"{what} on {counted(count, 'page')} ({reason}), such as {url} ({detail})."
