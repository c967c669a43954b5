"""Whether a crawl is complete, in the words that the summary, status, report and API all use."""

import re
from collections import Counter
from typing import NamedTuple

from sitecrawler.core.gate import MATCHED, patterns_in
from sitecrawler.features.actions.report import guest_warnings
from sitecrawler.features.blocks.symptoms import symptoms_of
from sitecrawler.features.blocks.withheld import withheld_warnings
from sitecrawler.features.render.report import render_warnings, written_too_soon
from sitecrawler.ledger.changes import ACCEPTS_REMOVAL, CHANGES
from sitecrawler.ledger.ending import (
    ASKED_AS_GUEST,
    ENDS_THE_SESSION,
    FAILED_START,
    FIRST_BLOCKED,
    GUESTS_PAGES,
    UNSURE,
)
from sitecrawler.ledger.notes import follows_links
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import TRAP_REASONS, VARIANT_REASONS, Reason, Trait
from sitecrawler.ledger.references import UNCHECKED, Check, checks_in
from sitecrawler.output.counts import Counts
from sitecrawler.page.fields import never_matched
from sitecrawler.utils.text import counted

# Nothing of the site's pages lies behind these.
_NO_LOSS = {Reason.NOT_HTTP, Reason.NO_NEXT, Reason.URL_SEEN}
_MOST_NAMED = 5
# For what is left out with no `Reason` that could give a remedy.
REMEDIES = {
    "queued": "let the crawl run, or resume it",
    "forbidden": "sign in or be let in by the site, then resume with -a retry_dead=true",
    "blocked": "resume later. For a sign-in or consent page, give --cookies or exclude the URLs",
}
# A crawl that could not read more than this share of the URLs that it requested has failed.
_MOST_UNREAD = 0.05
AS_VARIANTS = "of other pages, such as print views, sorted lists and forms"
# The commoner ones, as they read after "30 URLs".
_WHY = {
    "queued": "still to fetch",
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
    Reason.HTTP_ERROR: "that kept giving a server error",
    Reason.TIMEOUT: "that did not answer in time",
    Reason.CONNECTION_ERROR: "that could not be reached",
    Reason.UNAVAILABLE: "that kept giving a notice, such as one of maintenance",
}


class Verdict(NamedTuple):
    is_complete: bool
    text: str
    left_out: dict[str, int]  # URLs by reason
    warnings: list[str]
    # Why its rows must not be taken for the site, if so. That gives exit code 5.
    failure: str = ""
    is_site_replaced: bool = False  # by a wall or a placeholder, so that its rows are in doubt too

    @property
    def left_out_by_cause(self) -> list[tuple[str, int]]:
        told: Counter[str] = Counter()
        for name, count in self.left_out.items():
            told[why_left_out(name)] += count
        return told.most_common()

    def lines(self) -> list[str]:
        lines = [f"Verdict:  {self.text}"]
        for why, count in self.left_out_by_cause:
            noun = "variant" if why == AS_VARIANTS else "URL"
            lines.append(f"Left out: {counted(count, noun)} {why}")
        return lines + [f"Warning:  {warning}" for warning in self.warnings]


def why_left_out(name: str) -> str:
    if name in VARIANT_REASONS:
        return AS_VARIANTS
    if name in TRAP_REASONS:
        return "in traps, whose other URLs brought nothing new"
    return f"{_WHY[name]} ({name})" if name in _WHY else f"({name}: {Reason(name).meaning})"


def verdict_of(counts: Counts, notes: Notes, has_finished: bool) -> Verdict:
    symptoms, faults = symptoms_in(notes, counts.pages), []
    unread = counts.dead + counts.gaps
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
    if counts.blocked:
        faults.append(f"the site kept the crawler from {counted(counts.blocked, 'URL')}")
    if gone := _mass_removal(notes):
        faults.append("most of the earlier crawl's pages are gone")
    if symptoms:
        faults.append("half or more of its URLs did not give the site's content")
    failed_starts = _noted(notes, FAILED_START) if counts.pages else {}
    if failed_starts and follows_links(notes):
        faults.append(f"{counted(len(failed_starts), 'start URL')} gave no page")
    if written_too_soon(notes):
        faults.append("some pages may lack what their scripts add")
    unsure = has_finished and notes.get(UNSURE) and counts.reasons[Reason.SIGN_IN]
    if unsure:
        faults.append("some URLs asked to sign in, and no page showed that the crawl had")
    text = "The crawl is complete."
    if faults:
        lead = "it reached its end, but " * has_finished
        text = f"The crawl is not complete: {lead}{'; '.join(faults)}."
    warnings = symptoms + list(failed_starts.values())[:_MOST_NAMED]
    warnings += filter(None, [notes.get("url list", {}).get("warning")])
    warnings += _of_the_session(notes) + _idle_selectors(counts, notes) + _idle_patterns(notes)
    if notes.get(ASKED_AS_GUEST) and counts.skipped[Reason.ACTION]:
        warnings.append(
            f"Links such as {notes[ASKED_AS_GUEST]} may act, so they were requested without your "
            "session. The table skipped has those that gave a guest no page. If some are pages, "
            "resume with a SITECRAWLER_FOLLOW_ACTIONS that matches them."
        )
    if counts.blocked and notes.get(FIRST_BLOCKED):
        warnings.append(f"URLs such as {notes[FIRST_BLOCKED]} are blocked: {REMEDIES['blocked']}.")
    warnings += [] if symptoms or gone else withheld_warnings(notes) + _emptied(notes)
    warnings += [*guest_warnings(notes), *render_warnings(counts, notes)]
    if unchecked := notes.get(UNCHECKED):
        pages = counted(unchecked, "page")
        warnings += [f"The HTML of {pages} was not stored, so only their links were checked."] * (
            checks_in(notes) != [Check.EXTERNAL]
        )
    # Of a list that is only checked, many may redirect to one page or ask to sign in.
    walls = (
        symptoms_of(notes).warnings(counts.pages, only_blocks=True) if follows_links(notes) else []
    )
    failure = f"The site is blocked: {walls[0]}" if walls else gone or _mostly_unread(counts)
    left_out = _left_out(counts, notes)
    return Verdict(not faults, text, left_out, warnings, failure, bool(walls or gone))


def _mostly_unread(counts: Counts) -> str:
    if counts.unread <= _MOST_UNREAD * counts.requested:
        return ""
    return (
        f"{counts.unread:,} of the {counted(counts.requested, 'URL')} asked for could not be read."
    )


def _mass_removal(notes: Notes) -> str:
    """A placeholder or a bad deploy looks just like a site that has removed most of its pages."""
    changes = notes.get(CHANGES) or {}
    gone, earlier = changes.get("gone", 0), changes.get("earlier", 0)
    if 2 * gone <= earlier or notes.get(ACCEPTS_REMOVAL):
        return ""
    return (
        f"{gone:,} of the earlier crawl's {counted(earlier, 'page')} are gone or have lost their "
        "text, so nothing was deleted or replaced. If the site has really removed them, resume "
        "with -a accept_removal=true"
    )


def _emptied(notes: Notes) -> list[str]:
    count, example = (notes.get(CHANGES) or {}).get("emptied", (0, ""))
    warning = (
        f"{counted(count, 'page')}, such as {example}, have lost most of their text and gained "
        "none of their own. They may show a paywall or an error message."
    )
    return [warning] if count else []


def is_a_loss(skipped_for: str) -> bool:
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


def symptoms_in(notes: Notes, pages: int = 0) -> list[str]:
    # A crawl in format 1 has its warnings as text.
    return [*notes.get("warnings", ()), *symptoms_of(notes).warnings(pages)]


def _noted(notes: Notes, prefix: str) -> dict[str, str]:
    return {
        name.removeprefix(prefix): value
        for name, value in notes.items()
        if value and name.startswith(prefix)
    }


def _of_the_session(notes: Notes) -> list[str]:
    culprits = list(_noted(notes, ENDS_THE_SESSION))[:_MOST_NAMED]
    warnings = [f"Requesting {url} ended the session, so it was skipped." for url in culprits]
    if notes.get(GUESTS_PAGES):
        warnings.append(
            "The pages offer to sign in, and none offers to sign out. The crawl may have got "
            "only what a guest gets."
        )
    return warnings


def _idle_patterns(notes: Notes) -> list[str]:
    warnings = []
    for name in ("include", "exclude") if notes.get("watches patterns") else ():
        for pattern in patterns_in(notes["identity"][name]):
            if MATCHED + pattern not in notes:
                warnings.append(f"{name}={pattern} never matched.{_slip_in(name, pattern)}")
    return warnings


def _slip_in(name: str, pattern: str) -> str:
    if pattern[0] in "'\"" and pattern[-1] == pattern[0]:
        return " Its quotes are part of it."
    if re.search(r"[,; ](?!\d*})", pattern):
        return f" For several patterns, give {name} once for each."
    return " It is a regular expression, where .* stands for anything." * ("/*" in pattern)


def _idle_selectors(counts: Counts, notes: Notes) -> list[str]:
    selectors = notes.get("selectors", {}) if counts.pages else {}
    warnings = never_matched(
        selectors, {name.removeprefix("matched ") for name in notes if name.startswith("matched ")}
    )
    if counts.pages == 1 and (selector := selectors.get("next_selector")):
        warnings.append(f"next_selector={selector} led to no second page.")
    return warnings
