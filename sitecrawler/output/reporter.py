"""The methods through which a feature adds to what is said of a stored crawl."""

from collections.abc import Iterable, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from sitecrawler.config.registry import FEATURES
from sitecrawler.ledger.protocols import Archive, Notes
from sitecrawler.ledger.records import Entry
from sitecrawler.output.counts import Counts
from sitecrawler.utils.spelling import spelt

if TYPE_CHECKING:
    from sitecrawler.output.report.listing import ReportSection

MOST_NAMED = 5  # the number of URLs that get a warning each, for one kind of problem


class Alarm(NamedTuple):
    """Evidence that the crawl as a whole got something other than the site, such as block pages."""

    fault: str  # a clause for the verdict's sentence
    warnings: Sequence[str] = ()  # printed before all other warnings
    failure: str = ""  # the message with which the run fails, if the evidence is strong enough
    is_replaced: bool = False  # even the rows are in doubt, so a resume fetches them again
    needs_browser: bool = False


class Reporter:
    """A feature's lines about one stored crawl. It overrides only the methods that it needs.

    A reporter works from the crawl's notes, with no plug-in running.
    """

    def __init__(self, notes: Notes) -> None:
        self.notes = notes

    # The verdict.

    def alarm(self, counts: Counts) -> Alarm | None:
        return None

    def faults(self, counts: Counts, has_finished: bool) -> Iterable[str]:
        """Return clauses that follow "The crawl is not complete:"."""
        return ()

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterable[str]:
        """Return whole sentences. `has_alarm` is set if any feature has raised an alarm."""
        return ()

    def sites_that_refuse(self) -> Iterable[str]:
        """Return the sites that refuse the crawler itself, so that their 403s break no links."""
        return ()

    # The closing summary and `status`.

    def summary(self) -> Iterable[str]:
        """Return lines that each begin with a label, padded to ten characters."""
        return ()

    def status(self) -> Iterable[str]:
        """Return such lines for `status` alone."""
        return ()

    # The command `explain`.

    def explain_outcome(self, entry: Entry) -> Iterable[str]:
        """Return lines that say which rule gave a URL its outcome."""
        return ()

    def explain_visit(self, entry: Entry) -> Iterable[str]:
        """Return lines that say what the feature did with a URL's response."""
        return ()

    # The HTML report.

    def section(self, archive: Archive) -> "ReportSection | None":
        return None

    def amend_arguments(self, arguments: dict[str, Any]) -> None:
        """Turn the feature's part of the stored identity into what a user types to resume."""


def reporters_of(notes: Notes) -> list[Reporter]:
    """Import and return the reporters of the features that a crawl used.

    They come in the reverse of `features.ORDER`, so that results, such as what has changed, are
    printed before the details of how pages were fetched.
    """
    used = (each for each in reversed(FEATURES.values()) if each.reporter and each.was_on(notes))
    return [resolve_name(feature.reporter)(notes) for feature in used]


def feature_summaries(notes: Notes) -> list[str]:
    return [spelt(line) for reporter in reporters_of(notes) for line in reporter.summary()]
