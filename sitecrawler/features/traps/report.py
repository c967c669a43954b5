"""Explains why a URL was held back, or why its page was kept."""

from collections.abc import Iterator

from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.output.reporter import Reporter


class TrapsReporter(Reporter):
    """Gives `explain` the rule behind a URL's outcome, and the evidence against its trap."""

    def explain_outcome(self, entry: Entry) -> Iterator[str]:
        if rule := _rule_for(entry):
            yield f"  Rule:     {rule}"
        if entry.reason in TRAP_REASONS:
            note = self.notes.get("trap " + entry.group, {})
            told = ": ".join(filter(None, (entry.group, note.get("about"), note.get("evidence"))))
            yield f"  Trap:     {told}"


def _rule_for(entry: Entry) -> str:
    """Return the rule that made a URL a row or a duplicate, or that let it be held back."""
    if entry.reason in TRAP_REASONS and entry.reason is not Reason.SESSION_ID:
        if "doubted" in entry.link_context:
            return "only pages with nothing of their own link to it, so similar URLs have a budget"
        return "real pages offer such links without listing them, and those tried were redundant"
    if entry.outcome is Outcome.DUPLICATE:
        return "it has the title, text and pictures of its original, which has the better name"
    if entry.outcome is not Outcome.PAGE or "fruitful" not in entry.facts or entry.is_start:
        return ""
    if entry.facts["fruitful"]:
        return "it has content of its own, and is no true copy of a row"
    if entry.penalty <= 0:
        return "the site lists it, and it is no true copy of a row"
    return "it has little that is new, but nothing proves that it is no page"
