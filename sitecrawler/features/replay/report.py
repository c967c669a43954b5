"""Says what a replay is of, and what it could not replay."""

from collections.abc import Iterator
from enum import StrEnum

from sitecrawler.ledger.notes import replayed_in
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason
from sitecrawler.output.counts import Counts
from sitecrawler.output.report.listing import ReportSection
from sitecrawler.output.reporter import Alarm, Reporter
from sitecrawler.utils.text import counted, iso_time

# These are the names of the feature's notes.
REPLAYS = "replays"  # the verdict on the stored crawl
MISSING = "not replayed"  # for each `Missing`: how many, and the URL of one


class Missing(StrEnum):
    """What had no stored response."""

    PAGE = "page"
    DUPLICATE = "duplicate"
    REQUEST = "request"
    BARREN_REQUEST = "barren request"  # it led the stored crawl to no item, as a sign-in does
    DOWNLOAD = "download"


_NAMED = {
    Missing.PAGE: ("page", "whose HTML was not stored"),
    Missing.DUPLICATE: ("duplicate", "whose HTML was not stored"),
    Missing.REQUEST: ("request", "of the spider's own"),
    Missing.BARREN_REQUEST: ("request", "that had led to no item"),
    Missing.DOWNLOAD: ("download", "by a pipeline or another component"),
}
# These gave the crawl no item, so the replay has lost none by them.
_HARMLESS = (Missing.DUPLICATE, Missing.BARREN_REQUEST)
_REMEDY = (
    "A crawl stores the HTML of its pages, unless SITECRAWLER_STORE_HTML is False, and no other "
    "response. For those, use the HTTP cache: give both the crawl and its replay "
    "-s HTTPCACHE_ENABLED=True"
)


class ReplayReporter(Reporter):
    """Fails a replay that may have lost items, so that it replaces no feed."""

    def summary(self) -> Iterator[str]:
        name, began = replayed_in(self.notes), iso_time(self.notes.get("began", 0))
        yield f"Replay:   of {name}, which began at {began}, with no request"
        yield " " * 10 + self._where_findings_are

    def section(self, archive: Archive) -> ReportSection:
        about = f"The stored pages of {replayed_in(self.notes)} were parsed again, with no request."
        return ReportSection("Replay", "This is a replay", about, {}, self._where_findings_are)

    @property
    def _where_findings_are(self) -> str:
        return (
            f"Links, redirects and broken URLs are in {replayed_in(self.notes)}, not in a replay."
        )

    def alarm(self, counts: Counts) -> Alarm | None:
        missing = self.notes.get(MISSING, {})
        told = {
            kind: f"{counted(missing[kind][0], noun)} {which}"
            for kind, (noun, which) in _NAMED.items()
            if kind in missing
        }
        faults, failures, warnings = [], [], []
        if told:
            faults.append(f"{' and '.join(told.values())} could not be replayed")
            warnings += [
                f"Not replayed: {text}" + f", such as {missing[kind][1]}" * bool(missing[kind][1])
                for kind, text in told.items()
            ]
            warnings.append(_REMEDY)
        if lost := [text for kind, text in told.items() if kind not in _HARMLESS]:
            failures.append(
                f"Items may be missing, as {' and '.join(lost)} could not be replayed. "
                "The HTTP cache can keep such responses."
            )
        if raised := counts.dead_letters[Reason.PARSE_ERROR]:
            faults.append(f"your code raised an exception on {counted(raised, 'URL')}")
            failures.append(f"Your code raised an exception on {counted(raised, 'URL')}.")
        if failure := self.notes.get(REPLAYS, {}).get("failure"):
            faults.append("the stored crawl did not get the site")
            failures.append(failure)
        return Alarm("; ".join(faults), warnings, " ".join(failures)) if faults else None

    def faults(self, counts: Counts, has_finished: bool) -> Iterator[str]:
        if not self.notes.get(REPLAYS, {}).get("is_complete", True):
            yield "the stored crawl is not complete"

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        if not (about := self.notes.get(REPLAYS, {})).get("is_complete", True):
            yield f"Of {replayed_in(self.notes)}: {about['verdict']}"
        if unjudged := about.get("unjudged"):
            yield (
                f"Up to {counted(unjudged, 'page')} may be variants, such as print views: the "
                "stored crawl stopped, or your code raised, before they were judged. To have them "
                "judged, resume that crawl with -a retry_dead=true"
            )
