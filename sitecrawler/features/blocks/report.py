"""Says whether the site kept the crawler out, as a whole or from some of its URLs."""

from collections.abc import Iterator

from sitecrawler.features.blocks.symptoms import (
    BOT_WALL,
    SHELL,
    sum_symptoms,
    symptom_warnings,
    warnings_by_site,
)
from sitecrawler.features.blocks.withheld import WITHHELD
from sitecrawler.ledger.notes import SITES, follows_links
from sitecrawler.output.counts import Counts
from sitecrawler.output.reporter import Alarm, Reporter
from sitecrawler.output.verdict import REMEDIES
from sitecrawler.utils.text import counted

FIRST_BLOCKED = "first blocked"  # the note that holds an example of the blocked URLs
_MOST_WITHHELD = 3


class BlocksReporter(Reporter):
    """The reporter that turns all runs' symptoms into the verdict's warnings and failure."""

    def alarm(self, counts: Counts) -> Alarm | None:
        symptoms = symptom_warnings(self.notes, counts.pages)
        if not symptoms:
            return None
        blocks = sum_symptoms(self.notes).warnings(counts.pages, only_blocks=True)
        # In a list that is only checked, many URLs may redirect to one page or ask to sign in.
        has_failed = blocks and follows_links(self.notes)
        failure = f"The site is blocked: {blocks[0]}" if has_failed else ""
        fault = "half or more of its URLs did not give the site's content"
        needs_browser = any(SHELL in warning for warning in symptoms)
        return Alarm(fault, symptoms, failure, bool(failure), needs_browser)

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        if counts.blocked and (example := self.notes.get(FIRST_BLOCKED)):
            yield f"URLs such as {example} are blocked: {REMEDIES['blocked']}."
        if has_alarm and not self.notes.get(SITES):
            return
        withheld = sorted(self.notes.get(WITHHELD, {}).values(), reverse=True)
        for count, example, url in withheld[:_MOST_WITHHELD]:
            yield (
                f"The site gives the page {url} for {counted(count, 'other URL')} that it lists, "
                f"such as {example}. If that is a paywall or an error page, their own content was "
                "not read."
            )

    def sites_that_refuse(self) -> Iterator[str]:
        for site, warnings in warnings_by_site(self.notes).items():
            if any(BOT_WALL in warning for warning in warnings):
                yield site
