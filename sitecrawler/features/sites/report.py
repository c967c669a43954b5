"""Names the sites that failed or need a browser, and lists all sites in the report."""

from collections import Counter
from collections.abc import Iterator

from sitecrawler.ledger.notes import INCOMPLETE_SITES, SITES, follows_links
from sitecrawler.ledger.protocols import Archive, Notes
from sitecrawler.output.counts import Counts
from sitecrawler.output.report.listing import Listing, ReportSection, Topic
from sitecrawler.output.reporter import Alarm, Reporter
from sitecrawler.output.sites import State, incomplete_sites, site_verdicts, stored_scope
from sitecrawler.utils.text import counted

_MOST_EXPLAINED = 10
_MOST_NAMED = 30
_UNREAD = (State.FAILED, State.BLOCKED)
_COLUMNS = ("Site", "Complete", "Pages", "Left out", "Verdict")
_ALL = Topic("All sites", "site", _COLUMNS, table="sites")
_INCOMPLETE = _ALL._replace(
    title="Sites that are not complete",
    change="Resume the crawl to try the failed sites again. Crawl those that need a browser with "
    "--render.",
)


class SitesReporter(Reporter):
    """Sums up the sites' verdicts, as the last run has noted them."""

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        self._sites: int = notes[SITES]
        self._incomplete = incomplete_sites(notes)
        self._states = Counter(each.state for each in self._incomplete)

    def alarm(self, counts: Counts) -> Alarm | None:
        unread, failure = sum(self._states[state] for state in _UNREAD), ""
        if 2 * unread > self._sites and follows_links(self.notes):
            failure = f"{unread:,} of the {self._sites:,} sites failed or are blocked."
        if not (failure or self._states[State.BLOCKED]):
            return None
        return Alarm(self._fault(), failure=failure, is_replaced=self._states[State.BLOCKED] > 0)

    def faults(self, counts: Counts, has_finished: bool) -> Iterator[str]:
        if self._incomplete and not self.alarm(counts):
            yield self._fault()

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        for states in (_UNREAD, (State.NEEDS_BROWSER,), (State.INCOMPLETE, State.CAPPED)):
            sites = [each for each in self._incomplete if each.state in states and each.cause]
            for each in sites[:_MOST_EXPLAINED]:
                yield f"{each.site}: {each.cause}"
            if others := [each.site for each in sites[_MOST_EXPLAINED:]]:
                more = ", ..." * (len(others) > _MOST_NAMED)
                yield (
                    f"Also {states[0]}: {', '.join(others[:_MOST_NAMED])}{more} "
                    f"({counted(len(others), 'site')}). The table sites says why."
                )

    def summary(self) -> Iterator[str]:
        line = f"Sites:    {self._sites:,}"
        if self.notes.get(INCOMPLETE_SITES) is not None:
            states = self._states + Counter({State.COMPLETE: self._sites - len(self._incomplete)})
            line += ": " + ", ".join(f"{states[each]:,} {each}" for each in State if states[each])
        yield line

    def section(self, archive: Archive) -> ReportSection:
        listings = {"incomplete-sites": Listing(_INCOMPLETE), "all-sites": Listing(_ALL)}
        verdicts = site_verdicts(archive, stored_scope(archive))
        for each in verdicts:
            cells = (
                each.site,
                "yes" if each.is_complete else "no",
                each.pages,
                each.left_out,
                each.text,
            )
            listings["all-sites"].add(*cells)
            if not each.is_complete:
                listings["incomplete-sites"].add(*cells)
        complete = sum(each.is_complete for each in verdicts)
        return ReportSection(
            name="Sites",
            title="The sites",
            about=f"{complete:,} of the {len(verdicts):,} sites {_are(complete)} complete.",
            listings={name: listing for name, listing in listings.items() if listing.added},
            if_empty="",
        )

    def _fault(self) -> str:
        count = len(self._incomplete)
        return f"{count:,} of its {self._sites:,} sites {_are(count)} not complete"


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
