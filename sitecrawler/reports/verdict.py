"""Whether a crawl is complete, in the words that the summary, status, report and API all use."""

from collections import Counter
from typing import NamedTuple

from sitecrawler.extract.fields import never_matched
from sitecrawler.model.reasons import Reason, Trait, reasons_with
from sitecrawler.policy.symptoms import Symptoms
from sitecrawler.reports.counts import Counts, listed
from sitecrawler.store.protocols import Notes
from sitecrawler.utils.text import counted

# Nothing of the site's pages lies behind these.
_NO_LOSS = {Reason.NOT_HTTP, Reason.NO_NEXT, Reason.URL_SEEN}


class Verdict(NamedTuple):
    is_complete: bool
    text: str
    left_out: dict[str, int]  # URLs by reason
    warnings: list[str]

    def lines(self) -> list[str]:
        lines = [f"Verdict:  {self.text}"]
        if self.left_out:
            lines.append(f"Left out: {listed(Counter(self.left_out))}")
        return lines + [f"Warning:  {warning}" for warning in self.warnings]


def verdict_of(counts: Counts, notes: Notes, has_finished: bool) -> Verdict:
    symptoms, faults = _symptoms(notes), []
    unread = counts.dead + sum(counts.reasons[reason] for reason in reasons_with(Trait.GAP))
    if not has_finished and not counts.pages + counts.queued and "start_failure" in notes:
        faults.append("its start URL gave no page")
    elif not has_finished:
        waiting = counts.queued + counts.skipped[Reason.PAGE_CAP]
        fault = f"it has {counted(waiting, 'URL')} still to fetch"
        faults.append(fault if waiting else "it has not reached its end")
    if unread:
        them = "it" if unread == 1 else "them"
        fault = f"{counted(unread, 'URL')} could not be read in full, and pages may lie behind"
        faults.append(f"{fault} {them}")
    if symptoms:
        faults.append("half or more of its URLs did not give the site's content")
    text = "The crawl is complete."
    if faults:
        lead = "it reached its end, but " * has_finished
        text = f"The crawl is not complete: {lead}{'; '.join(faults)}."
    warnings = symptoms + _idle_selectors(counts, notes)
    return Verdict(not faults, text, _left_out(counts), warnings)


def _left_out(counts: Counts) -> dict[str, int]:
    skipped = {
        reason: count
        for reason, count in counts.skipped.items()
        if Trait.ORDINARY not in Reason(reason).traits and reason not in _NO_LOSS
    }
    left_out = (
        Counter(skipped)
        + counts.dead_letters
        + Counter(queued=counts.queued, forbidden=counts.forbidden)
    )
    return dict(left_out.most_common())


def _symptoms(notes: Notes) -> list[str]:
    symptoms = Symptoms()
    for name, dumped in notes.items():
        if name.startswith("symptoms "):
            symptoms.add(dumped)
    # A crawl in format 1 has its warnings as text.
    return [*notes.get("warnings", ()), *symptoms.warnings()]


def _idle_selectors(counts: Counts, notes: Notes) -> list[str]:
    selectors = notes.get("selectors", {}) if counts.pages else {}
    warnings = never_matched(
        selectors, {name.removeprefix("matched ") for name in notes if name.startswith("matched ")}
    )
    if counts.pages == 1 and (selector := selectors.get("next_selector")):
        warnings.append(f"next_selector={selector} led to no second page.")
    return warnings
