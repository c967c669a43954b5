"""The headline numbers, the same in the progress display, summary, stats, status and report."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason, Trait
from sitecrawler.ledger.records import BLOCKED, GUESSED_SITEMAPS, READ, REFUSED, Outcome, Tally
from sitecrawler.page.file_types import KINDS
from sitecrawler.utils.text import counted

_UNREADABLE = (Reason.TOO_LARGE, Reason.TOO_NESTED)
_REQUESTED = (
    *READ,
    Outcome.REDIRECT,
    Outcome.BROKEN,
    Outcome.DEAD,
    Outcome.CALLBACK,
    Outcome.CHECKED,
)


class _Stats(Protocol):
    """The part of Scrapy's stats collector that `Counts` uses."""

    def set_value(self, key: str, value: int) -> None: ...


def as_shown(outcome: str, reason: str, capped: bool) -> tuple[str, str]:
    """Return a stored outcome and reason as the user sees them.

    URLs beyond the page cap are shown as skipped. The ledger keeps them queued, for a resume with a
    higher cap.
    """
    if capped and outcome in (Outcome.QUEUED, Outcome.UNREAD):
        return Outcome.SKIPPED.value, Reason.PAGE_CAP.value
    is_open = outcome in (Outcome.UNREAD, Outcome.WAITING, Outcome.LEASED, Outcome.UNDECIDED)
    if is_open or reason == Reason.SIGNED_OUT:
        return Outcome.QUEUED.value, str(reason)
    return str(outcome), str(reason)


class Counts:
    """A crawl's URLs, counted by outcome and by reason."""

    def __init__(self, tallies: Sequence[Tally], capped: bool = False) -> None:
        self.outcomes: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.dead_letters: Counter[str] = Counter()
        self.held: Counter[str] = Counter()  # by trap
        self.documents: Counter[str] = Counter()  # that were passed by, by kind
        self.cut_chains: set[str] = set()
        self.forbidden = sum(tally.urls for tally in tallies if tally.group == REFUSED)
        self.blocked = sum(
            tally.urls
            for tally in tallies
            if tally.group == BLOCKED and tally.outcome != Outcome.DEAD
        )
        self.gaps = 0  # URLs that may hide content
        for tally in tallies:
            outcome, reason = as_shown(tally.outcome, tally.reason, capped)
            self.outcomes[outcome] += tally.urls
            if reason:
                self.reasons[reason] += tally.urls
            if outcome == Outcome.SKIPPED:
                self.skipped[reason] += tally.urls
            elif outcome == Outcome.DEAD:
                self.dead_letters[reason] += tally.urls
            if Trait.GAP in Reason(reason).traits and outcome != Outcome.UNVERIFIED:
                self.gaps += tally.urls
            if reason == Reason.NOT_HTML and tally.group in KINDS:
                self.documents[tally.group] += tally.urls
            if reason in TRAP_REASONS:
                self.held[tally.group] += tally.urls
            if Trait.CUTS_A_CHAIN in Reason(reason).traits:
                self.cut_chains.add(tally.group)
        self.pages = self.outcomes[Outcome.PAGE]
        self.queued = self.outcomes[Outcome.QUEUED]
        self.duplicates = self.outcomes[Outcome.DUPLICATE]
        self.variants = self.outcomes[Outcome.VARIANT]
        self.broken = self.outcomes[Outcome.BROKEN]
        self.dead = self.outcomes[Outcome.DEAD]
        guesses = sum(tally.urls for tally in tallies if tally.group == GUESSED_SITEMAPS)
        self.redirects = self.outcomes[Outcome.REDIRECT] - guesses
        self.traps = len(self.held)

    @property
    def unread(self) -> int:
        """The number of requested URLs that could not be read, apart from errors such as a 404."""
        return self.dead + self.blocked + sum(self.skipped[each] for each in _UNREADABLE)

    @property
    def requested(self) -> int:
        skipped = sum(self.skipped[each] for each in (*_UNREADABLE, Reason.NOT_HTML))
        return skipped + sum(self.outcomes[each] for each in _REQUESTED)

    @property
    def held_back(self) -> str:
        urls = counted(self.held.total(), "URL")
        if not self.cut_chains:
            return urls
        chains = counted(len(self.cut_chains), "chain")
        return f"{urls} (an unknown number of pages may lie behind the {chains} cut short)"

    def record_in(self, stats: _Stats) -> None:
        for outcome in Outcome:
            if as_shown(outcome, "", False)[0] == outcome:
                stats.set_value(f"sitecrawler/outcome/{outcome}", self.outcomes[outcome])
        stats.set_value("sitecrawler/traps", self.traps)

    def lines(self, audited: Sequence[str] = ()) -> list[str]:
        lines = ["Outcomes: " + listed(self.outcomes)]
        if self.skipped:
            lines.append("Skipped:  " + listed(self.skipped))
        return [*lines, *self.findings(audited)]

    def findings(self, audited: Sequence[str] = ()) -> list[str]:
        """Return the findings in plain words. `audited` replaces the count of broken URLs."""
        unused = self.reasons[Reason.HIDDEN_LIST] + self.reasons[Reason.UNUSED_CONTROL]
        findings = [
            counted(count, noun) + remark
            for count, noun, remark in (
                (0 if audited else self.broken, "broken URL", ""),
                (self.dead, "URL", " that kept failing"),
                (self.redirects, "redirecting URL", ""),
                (self.duplicates, "duplicate", ""),
                (self.variants, "variant", " (print views, sorted lists, forms)"),
                (self.reasons[Reason.NEAR_DUPLICATE], "near-duplicate", ""),
                (unused, "page", " with a control that was not used"),
                (self.reasons[Reason.OPEN_ENDED], "page", " that may be cut off (open_ended)"),
            )
            if count
        ]
        if self.held:
            traps = counted(self.traps, "trap")
            findings.append(f"{traps} (endless or repeating URLs) holding back {self.held_back}")
        if cut := self.reasons[Reason.TOO_MANY_LINKS]:
            findings.append(f"{counted(cut, 'page')} with more links than were read")
        has_line = bool(findings or not audited)
        return [*audited, *["Findings: " + (", ".join(findings) or "none")] * has_line]


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none"


def is_capped(archive: Archive) -> bool:
    return finish_reason(archive.notes()) == "page_cap"
