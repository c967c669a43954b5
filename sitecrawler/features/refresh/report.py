"""Reports a refresh's changes, from the notes of its last run."""

from collections.abc import Iterator
from typing import Any

from sitecrawler.features.diff.changes import (
    ACCEPTS_REMOVAL,
    CHANGES,
    MOSTLY_GONE,
    REFRESHES,
    Change,
    noted_changes,
)
from sitecrawler.features.diff.facts import facts_of
from sitecrawler.ledger.protocols import Archive, Notes
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.output.counts import Counts
from sitecrawler.output.report.listing import Listing, ReportSection, Topic
from sitecrawler.output.reporter import Alarm, Reporter
from sitecrawler.utils.text import counted

_SINCE = "since the earlier crawl"
# The keys are values of `Change`.
_TOPICS = {
    "added": Topic("Added", "page", ("Page@", "Title"), f"These are new {_SINCE}.", table=""),
    "changed": Topic(
        "Changed",
        "page",
        ("Page@", "Title", "What", "Before", "After"),
        f"Their own content has changed {_SINCE}. Menus, clocks and widgets do not count.",
        table="",
    ),
    "moved": Topic(
        "Moved",
        "page",
        ("Old address@", "Title", "New address@", "Why"),
        "These now lead to another address, or their content stands there.",
        table="",
    ),
    "removed": Topic(
        "Removed",
        "page",
        ("Page@", "Title", "Why"),
        "Links and bookmarks from elsewhere to these no longer find them.",
        "If a page has a successor, redirect its old address there.",
        table="",
    ),
    "unchecked": Topic(
        "Not checked again",
        "page",
        ("Page@", "Title", "Why"),
        "The earlier crawl had these, and this one could not tell whether they are still there.",
        table="",
    ),
}


class RefreshReporter(Reporter):
    """Counts and lists the changes, and fails a run that finds most of the earlier pages gone."""

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        self._changes: dict[str, Any] = notes.get(CHANGES) or {}  # empty until a run has ended

    def alarm(self, counts: Counts) -> Alarm | None:
        # A placeholder or a bad deploy looks just like a site that has removed most of its pages.
        gone, earlier = self._changes.get("gone", 0), self._changes.get("earlier", 0)
        kept = "nothing was deleted or replaced"
        if of_a_site := self.notes.get(MOSTLY_GONE):
            (gone, earlier), kept = of_a_site, "none of them counts as removed"
        if 2 * gone <= earlier or self.notes.get(ACCEPTS_REMOVAL):
            return None
        failure = (
            f"{gone:,} of the earlier crawl's {counted(earlier, 'page')} are gone or have lost "
            f"their text, so {kept}. If the site has really removed them, "
            "resume with -a accept_removal=true"
        )
        return Alarm(
            "most of the earlier crawl's pages are gone", failure=failure, is_replaced=True
        )

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        count, example = self._changes.get("emptied", (0, ""))
        if count and not has_alarm:
            yield (
                f"{counted(count, 'page')}, such as {example}, have lost most of their text and "
                "gained none of their own. They may show a paywall or an error message."
            )

    def summary(self) -> Iterator[str]:
        if not (noted := self._changes):
            return
        counts = (f"{count:,} {name}" for name in Change if (count := noted["counts"].get(name)))
        yield f"Changes:  {', '.join(counts) or 'none'}, since {self.notes[REFRESHES]['name']}"
        if unfetched := noted.get("unfetched"):
            yield f"          {unfetched:,} unchanged by the server's word alone (304)"
        if sitewide := noted.get("sitewide"):
            yield (
                f"          {sitewide:,} unchanged but for text that changed on most pages at "
                f"once, such as {noted['example']!r}"
            )

    def explain_visit(self, entry: Entry) -> Iterator[str]:
        if "change" in entry.facts and entry.outcome is Outcome.PAGE:
            what = ", ".join(facts_of(entry).get("difference", [()])[0])
            yield f"  Change:   {entry.facts['change']}{f' ({what})' * bool(what)}"

    def section(self, archive: Archive) -> ReportSection | None:
        if not (earlier := self.notes.get(REFRESHES)):
            return None
        not_yet = "The changes are listed once a run of this crawl has ended."
        return ReportSection(
            name="Changes",
            title="What has changed",
            about=f"Since the crawl {earlier['name']}. The command diff writes the whole table.",
            listings=self._listings() if self._changes else {},
            if_empty="No page has changed." if self._changes else not_yet,
        )

    def amend_arguments(self, arguments: dict[str, Any]) -> None:
        # The identity says only that there is an earlier crawl.
        arguments["since"] = self.notes[REFRESHES]["name"]

    def _listings(self) -> dict[str, Listing]:
        listings = {name: Listing(topic) for name, topic in _TOPICS.items()}
        for row in noted_changes(self.notes):
            cells = {
                "added": (),
                "changed": (", ".join(row.what), row.before, row.after),
                "moved": (row.new_url, row.detail),
            }
            listings[row.change].add(row.url, row.title, *cells.get(row.change, (row.detail,)))
        for name, listing in listings.items():
            listing.added = self._changes["counts"].get(name, 0)  # only the first rows are noted
        return {f"{name}-pages": listing for name, listing in listings.items() if listing.added}
