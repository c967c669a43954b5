"""A list for each line of the verdict that says what was left out."""

from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import BLOCKED, REFUSED, Entry, Outcome
from sitecrawler.output.counts import as_shown, is_capped
from sitecrawler.output.report.listing import Listing, Topic
from sitecrawler.output.report.preface import for_an_owner
from sitecrawler.output.tables import TABLES
from sitecrawler.output.verdict import AS_VARIANTS, REMEDIES, Verdict, is_a_loss, why_left_out
from sitecrawler.page.file_types import KINDS
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import capitalised

_NOT_READ = "These were not read, so nothing is known of their links, or of what lies behind them."
_VARIANTS = Topic(
    AS_VARIANTS,
    "variant",
    ("URL@", "Title", "Why", "Original@"),
    "These were read and their links were followed, but they do not count as pages.",
    "To have some of them count, see “Kinds of variant” for the command.",
    table="variants",
)


class LeftOut:
    """The report's lists of URLs that were left out, one for each cause."""

    def __init__(self, archive: Archive, verdict: Verdict) -> None:
        self._archive = archive
        self._is_capped = is_capped(archive)

        self._listings: dict[str, Listing] = {}
        self._order = [why for why, _ in verdict.left_out_by_cause]
        self._documents = Listing(
            Topic(
                "that the crawl was not asked to read",
                "document",
                ("URL@", "Kind", "Linked from@"),
                "These files are not pages, so their text is not in the feed.",
                f"The crawl passed by {verdict.passed_by}.",
            )
        )

    def add(self, entry: Entry) -> None:
        if entry.reason is Reason.NOT_HTML and entry.group in KINDS:
            self._documents.add(entry.url, KINDS[entry.group], entry.referrer)
        outcome, name = as_shown(entry.outcome, entry.reason, self._is_capped)
        if outcome == Outcome.QUEUED or entry.group == REFUSED:
            name = "queued" if outcome == Outcome.QUEUED else "forbidden"
        elif entry.group == BLOCKED and outcome != Outcome.DEAD:
            name = BLOCKED
        elif not (outcome == Outcome.DEAD or (outcome == Outcome.SKIPPED and is_a_loss(name))):
            return
        why = why_left_out(name)
        if why not in self._listings:
            self._listings[why] = Listing(self._topic(name, why, outcome == Outcome.DEAD))
        self._listings[why].add(entry.url, entry.facts.get("detail", ""), entry.referrer)

    def add_variants(self) -> None:
        if AS_VARIANTS in self._order:
            listing = self._listings[AS_VARIANTS] = Listing(_VARIANTS)
            for row in TABLES["variants"].rows(self._archive):
                why = Reason(row["reason"]).meaning
                listing.add(row["url"], row["title"], capitalised(why), row["original"])

    def listings(self) -> dict[str, Listing]:
        """Return the lists by their HTML ids."""
        order = dict.fromkeys([*self._order, *self._listings])
        found = [self._listings[why] for why in order if why in self._listings]
        found += [self._documents] if self._documents.total else []
        return {f"left-out-{number}": each for number, each in enumerate(found, 1)}

    def _topic(self, name: str, why: str, is_dead: bool) -> Topic:
        meaning = _NOT_READ
        if name in TRAP_REASONS:
            meaning = f"A trap is a set of endless or repeating URLs, as a calendar has. {meaning}"
            remedy = "see “Endless or repeating URLs” for the command"
        else:
            remedy = REMEDIES.get(name) or Reason(name).remedy_for("", is_dead)
        change = f"To have them read: {spelt(remedy)}." * bool(remedy)
        columns = ("URL@", "Detail", "Linked from@")
        return Topic(for_an_owner(why), "URL", columns, meaning, change)
