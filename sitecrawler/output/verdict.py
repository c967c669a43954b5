"""Says whether a crawl is complete, for the summary, `status`, the report and the Python API."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sitecrawler.ledger.notes import (
    BUILT_A_ROW,
    FAILED_START,
    INCOMPLETE_SITES,
    MATCHED,
    WATCHES_ROWS,
    follows_links,
    patterns_in,
)
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import TRAP_REASONS, VARIANT_REASONS, Reason, Trait
from sitecrawler.output.counts import Counts
from sitecrawler.output.reporter import MOST_NAMED, Alarm, reporters_of
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.fields import never_matched
from sitecrawler.page.file_types import KINDS
from sitecrawler.utils.spelling import as_value, spelt
from sitecrawler.utils.text import counted

# No page of the site lies behind a URL that was skipped for one of these reasons.
_NO_LOSS = {Reason.NOT_HTTP, Reason.NO_NEXT, Reason.URL_SEEN}
# These causes have no `Reason` that could give a remedy.
REMEDIES = {
    "queued": "let the crawl run, or resume it",
    "forbidden": "sign in or be let in by the site, then resume with -a retry_dead=true",
    "blocked": "resume later. For a sign-in or consent page, give --cookies or exclude the URLs",
}
# A crawl that could not read more than this share of the URLs that it requested has failed.
_MOST_UNREAD = 0.05
AS_VARIANTS = "of other pages, such as print views, sorted lists and forms"
# The common causes, in words that follow "30 URLs".
_WHY = {
    "queued": "still to fetch or to judge",
    "forbidden": "that the site refused, as with a 401 or 403",
    "blocked": "behind a challenge, a rate limit, or a sign-in or consent page",
    Reason.ROBOTS: "that robots.txt forbids",
    Reason.EXCLUDED: "matching your exclude",
    Reason.NOT_INCLUDED: "not matching your include",
    Reason.OUTSIDE_FOLDER: "outside the folder",
    Reason.MAX_DEPTH: "deeper than your limit",
    Reason.PAGE_CAP: "beyond the limit on pages",
    Reason.URL_TOO_LONG: "too long to ask for",
    Reason.ACTION: "that may sign out, delete or buy",
    Reason.SIGN_IN: "asking to sign in",
    Reason.NOT_NEXT: "off the chain of next pages",
    Reason.TOO_LARGE: "too large to read",
    Reason.REDIRECT_LIMIT: "at the end of too long a chain of redirects",
    Reason.HTTP_ERROR: "that kept giving a server error",
    Reason.TIMEOUT: "that did not answer in time",
    Reason.CONNECTION_ERROR: "that could not be reached",
    Reason.UNAVAILABLE: "that kept giving a notice, such as one of maintenance",
}


class Verdict(NamedTuple):
    """Whether a crawl is complete, what it left out, and what its user should be warned of."""

    is_complete: bool
    text: str
    left_out: dict[str, int]  # URLs by reason
    warnings: list[str]
    # Why the rows must not be taken for the site, or empty. A failure gives exit code 5.
    failure: str = ""
    alarms: Sequence[Alarm] = ()
    passed_by: str = ""  # the documents that the crawl was not asked to read, and how to get them

    @property
    def is_site_replaced(self) -> bool:
        """Whether the crawl got block pages or a placeholder, so that its rows are in doubt."""
        return any(alarm.is_replaced for alarm in self.alarms)

    @property
    def left_out_by_cause(self) -> list[tuple[str, int]]:
        told: Counter[str] = Counter()
        for name, count in self.left_out.items():
            told[why_left_out(name)] += count
        return told.most_common()

    def left_out_lines(self) -> Iterator[str]:
        for why, count in self.left_out_by_cause:
            yield f"{counted(count, 'variant' if why == AS_VARIANTS else 'URL')} {why}"

    def lines(self) -> list[str]:
        lines = [f"Verdict:  {self.text}", *(f"Left out: {each}" for each in self.left_out_lines())]
        if self.passed_by:
            lines.append(f"Not read: {self.passed_by}")
        return lines + [f"Warning:  {warning}" for warning in self.warnings]


def why_left_out(name: str) -> str:
    """Return the reason for leaving URLs out, as words that follow "30 URLs"."""
    if name in VARIANT_REASONS:
        return AS_VARIANTS
    if name in TRAP_REASONS:
        return "in traps, whose other URLs brought nothing new"
    return f"{_WHY[name]} ({name})" if name in _WHY else f"({name}: {Reason(name).meaning})"


def verdict_of(
    counts: Counts, notes: Notes, has_finished: bool, subject: str = "The crawl"
) -> Verdict:
    reporters = reporters_of(notes)
    alarms = [alarm for reporter in reporters if (alarm := reporter.alarm(counts))]
    failed_starts = _failed_starts(notes) if counts.pages else []

    faults = [*_faults(counts, notes, has_finished), *(alarm.fault for alarm in alarms)]
    if failed_starts and follows_links(notes):
        faults.append(f"{counted(len(failed_starts), 'start URL')} gave no page")
    warnings = [warning for alarm in alarms for warning in alarm.warnings]
    if not (notes.get(INCOMPLETE_SITES) and follows_links(notes)):  # which names them by site
        warnings += failed_starts[:MOST_NAMED]
    warnings += filter(None, [notes.get("url list", {}).get("warning")])
    warnings += _unmatched_selectors(counts, notes) + _unmatched_patterns(notes)
    for reporter in reporters:
        faults += reporter.faults(counts, has_finished)
        warnings += reporter.warnings(counts, bool(alarms))

    text = f"{subject} is complete."
    if faults:
        lead = "it reached its end, but " * has_finished
        text = f"{subject} is not complete: {lead}{'; '.join(faults)}."
    # The last failure comes from the earliest stage of a visit, so it is the cause of any other.
    failures = [alarm.failure for alarm in alarms if alarm.failure]
    failure = failures[-1] if failures else _mostly_unread(counts)
    warnings, failure = list(map(spelt, warnings)), spelt(failure)
    left_out, passed_by = _left_out(counts, notes), _passed_by(counts, notes)
    return Verdict(not faults, text, left_out, warnings, failure, alarms, passed_by)


def held_pages(count: int) -> str:
    return f"{counted(count, 'fetched page')} whose rows wait for the rest of the crawl"


def _faults(counts: Counts, notes: Notes, has_finished: bool) -> Iterator[str]:
    if not has_finished and not counts.pages + counts.queued and "start_failure" in notes:
        yield "its start URL gave no page"
    elif not has_finished:
        waiting = counts.queued + counts.skipped[Reason.PAGE_CAP]
        held = counts.reasons[Reason.UNDECIDED]
        fault = f"it has {counted(waiting - held, 'URL')} still to fetch"
        fault += f", and {held_pages(held)}" * bool(held)
        yield fault if waiting else "it has not reached its end"
    if unread := counts.dead + counts.gaps:
        them = "it" if unread == 1 else "them"
        yield f"{counted(unread, 'URL')} could not be read in full, and pages may lie behind {them}"
    if counts.blocked:
        yield f"the site kept the crawler from {counted(counts.blocked, 'URL')}"


def _mostly_unread(counts: Counts) -> str:
    if counts.unread <= _MOST_UNREAD * counts.requested:
        return ""
    return (
        f"{counts.unread:,} of the {counted(counts.requested, 'URL')} asked for could not be read."
    )


def is_a_loss(skipped_for: str) -> bool:
    """Return True if pages of the site may be missing because URLs were skipped for this reason."""
    return Trait.ORDINARY not in Reason(skipped_for).traits and skipped_for not in _NO_LOSS


def _left_out(counts: Counts, notes: Notes) -> dict[str, int]:
    skipped = {reason: count for reason, count in counts.skipped.items() if is_a_loss(reason)}
    left_out = (
        Counter(skipped)
        + counts.dead_letters
        + Counter(queued=counts.queued, forbidden=counts.forbidden, blocked=counts.blocked)
    )
    if not notes.get("keeps_variants"):
        left_out += Counter({each.value: counts.reasons[each] for each in sorted(VARIANT_REASONS)})
    return dict(left_out.most_common())


def _passed_by(counts: Counts, notes: Notes) -> str:
    if not (found := +counts.documents):
        return ""
    files = ", ".join(counted(found[kind], noun) for kind, noun in KINDS.items() if kind in found)
    read = notes["identity"].get("documents", "").split(",")
    kinds = ",".join(kind for kind in KINDS if kind in found or kind in read)
    remedy = f"For the text, start a crawl with --documents {kinds}"
    return spelt(f"{counted(found.total(), 'document')} ({files}). {remedy}")


def _failed_starts(notes: Notes) -> list[str]:
    return [why for name, why in notes.items() if why and name.startswith(FAILED_START)]


def _unmatched_patterns(notes: Notes) -> list[str]:
    warnings = []
    for name in ("include", "exclude") if notes.get("watches patterns") else ():
        for pattern in patterns_in(notes["identity"][name]):
            if MATCHED + pattern not in notes:
                warnings.append(pattern_never_matched(name, pattern))
    return warnings


def pattern_never_matched(name: str, pattern: str) -> str:
    return f"{name}={as_value(pattern)} never matched.{_likely_mistake(name, pattern)}"


def _likely_mistake(name: str, pattern: str) -> str:
    if pattern[0] in "'\"" and pattern[-1] == pattern[0]:
        return " Its quotes are part of it."
    if re.search(r"[,; ](?!\d*})", pattern):
        return f" For several patterns, give {name} once for each."
    return " It is a regular expression, where .* stands for anything." * ("/*" in pattern)


def _unmatched_selectors(counts: Counts, notes: Notes) -> list[str]:
    if counts.pages and WATCHES_ROWS in notes and BUILT_A_ROW not in notes:
        # Reading documents adds the column content, which the user then need not have asked for.
        implied = ["content"] * ("documents" in notes["identity"])
        names = ", ".join(name for name in notes["fields"] if name not in implied)
        return [
            f"The columns that you asked for ({names}) were not made, since your parse never "
            "called super().parse. Call it for a row that has them, or ask the command export for "
            "them, which reads the stored HTML."
        ] * bool(names)
    if not counts.pages:
        return []
    matched = {name.removeprefix("matched ") for name in notes if name.startswith("matched ")}
    return never_matched(
        notes.get("selectors", {}), ContentRules.of(notes.get("identity", {})), matched
    )
