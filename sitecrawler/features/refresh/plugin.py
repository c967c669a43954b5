"""A refresh's own steps: each page's `change`, earlier pages with no link, and the sum."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.http import Response

from sitecrawler.config.arguments import Arguments
from sitecrawler.core.admission import Admission
from sitecrawler.core.discovery import Discovery
from sitecrawler.core.frontier import Frontier, refused
from sitecrawler.core.read import CompareRows
from sitecrawler.features.diff.columns import Columns, Side
from sitecrawler.features.diff.compare import Difference, Version, noisy_text
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.diff import Diff
from sitecrawler.features.diff.losses import Losses, OwnText, walls_in
from sitecrawler.features.refresh.evidence import Evidence
from sitecrawler.features.refresh.reuse import Reuse
from sitecrawler.features.refresh.validation import STORED, Stored
from sitecrawler.features.traps.plugin import Assessment
from sitecrawler.items import Page
from sitecrawler.ledger.changes import CHANGES, CONFIRMED, REFRESHES, Change, PageChange
from sitecrawler.ledger.ending import WITHHELD
from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import Entry, Facts, Outcome
from sitecrawler.ledger.stores import store_errors
from sitecrawler.net.meta import NOT_MODIFIED
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import iso_time, shortened
from sitecrawler.utils.url_keys import url_id

_ASKED = "asked for the earlier pages"
_BATCH = 1000
_MOST_NOTED = 5000  # of each kind
_LONGEST_NOTED = 300
_LONGEST_EXAMPLE = 60

# For the old and the new version, what gives the text of the lines that have noise.
_NoisyTexts = tuple[Callable[[], str], Callable[[], str]]


class Refresh:
    def __init__(
        self,
        earlier: StoredCrawl,
        arguments: Arguments,
        ledger: Ledger,
        frontier: Frontier,
        admission: Admission,
        discovery: Discovery,
        reuse: Reuse,
        evidence: Evidence,
    ) -> None:
        self.earlier = earlier
        self._ledger = ledger
        self._frontier = frontier
        self._admission = admission
        self._discovery = discovery
        self._reuse = reuse
        self._evidence = evidence
        self._own_text = OwnText(earlier)
        self._columns = Columns(earlier.notes["identity"], arguments.identity())
        self._began: float = earlier.notes.get("began", 0)
        self._has_asked = not arguments.follow or bool(arguments.next_selector)
        self._has_warned = False
        # The verdicts of a crawl that was cut short rest on too little.
        self._has_verdicts = finish_reason(earlier.notes) == "finished"

    async def refuse_another(self, notes: Notes) -> None:
        """The earlier crawl is known by when it began, since its folder may be renamed."""
        noted = notes.get(REFRESHES)
        if noted and noted["began"] != self._began:
            raise RefusedError(
                f"The crawl {self._ledger.name} refreshes the one that began at "
                f"{iso_time(noted['began'])}, and {self.earlier.archive.name} is another. Give "
                "that one as since, or start a new crawl."
            )

    async def open(self, notes: Notes) -> None:
        await self._ledger.note(
            REFRESHES, {"name": self.earlier.archive.name, "began": self._began}
        )
        await self._ledger.note(CHANGES, None)

    def reuse(
        self, entry: Entry, request: Request, response: Response
    ) -> tuple[Page, Assessment] | None:
        """The page and what follows from it, if it need not be read again."""
        stored: Stored | None = request.meta.pop(STORED, None)
        if not stored or NOT_MODIFIED not in response.flags:
            return None
        if size := stored.entry.facts.get("document"):
            entry.facts["document"] = size
        with store_errors(self.earlier.archive.name):
            return self._reuse.page(entry, response, stored)

    def is_displaced(self, entry: Entry) -> bool:
        """A start page has its own rules for a notice that has any words."""
        if "notice" not in entry.facts or (entry.is_start and entry.facts["notice"]):
            return False
        earlier = self.earlier
        with store_errors(earlier.archive.name):
            was = earlier.archive.entry(entry.id)
            if "hops" in entry.facts and not earlier.is_row(was):  # a page redirects to it
                was = earlier.find(entry.first_url)
            return earlier.is_displaced(was, entry)

    async def compare(
        self, page: Page, assessment: Assessment
    ) -> tuple[Assessment, CompareRows | None]:
        """Notes the page's change. If it has none, its rows are still to be compared."""
        facts, earlier = page.entry.facts, self.earlier
        for name in ("difference", "verdict", "lost_text"):
            facts.pop(name, None)  # type: ignore[misc]
        if NOT_MODIFIED in page.response.flags and "validators" in facts:
            facts["validators"][CONFIRMED] = "304"
        # Whatever the earlier crawls fed still has a page that the last one could not check.
        was_fed = page.entry.id in earlier.unchecked
        facts["change"] = (Change.CHANGED if was_fed else Change.ADDED).value
        with store_errors(earlier.archive.name):
            was = earlier.archive.entry(page.entry.id)
            if was is None or was.outcome not in (Outcome.PAGE, Outcome.VARIANT):
                is_copy = was is not None and was.outcome is Outcome.DUPLICATE
                may_be_copy = self._has_verdicts and not page.entry.is_start
                return replace(assessment, yields=is_copy or may_be_copy), None
            difference, noise = await self._difference(was, page)
        if difference.what:
            if earlier.is_row(was):
                _note_change(facts, difference)
            return assessment, None
        assessment = self._with_its_verdict(was, facts, assessment)
        if not earlier.is_row(was):
            return assessment, None
        facts["change"] = Change.UNCHANGED.value
        if text := (difference.after or difference.before).partition("\n")[0]:
            facts["difference"] = [[], "", shortened(text, _LONGEST_EXAMPLE)]
        return assessment, partial(self._compare_rows, was, facts, noise)

    def _with_its_verdict(self, was: Entry, facts: Facts, assessment: Assessment) -> Assessment:
        """An unchanged page keeps its verdict, which the order of answers might otherwise turn,
        and so add a row or take one away.
        """
        if was.outcome is Outcome.PAGE:
            facts.pop("claim", None)  # so it yields to no copy
            if assessment.is_doubtful and was.reason is Reason.NEAR_DUPLICATE:
                facts |= {"original": was.facts["original"], "similarity": was.facts["similarity"]}
                assessment = replace(assessment, reason=was.reason)
            return replace(assessment, is_doubtful=False)
        # An earlier release named no family, and left pages out without proof.
        if assessment.may_be_variant and self._has_verdicts and "family" in was.facts:
            told = (was.facts.get(name, "") for name in ("original", "family", "detail"))
            facts["verdict"] = [was.reason, *map(str, told)]
            return replace(assessment, is_doubtful=True)
        return assessment

    async def _difference(self, was: Entry, page: Page) -> tuple[Difference, _NoisyTexts]:
        entry, document, earlier = page.entry, page.document, self.earlier
        if NOT_MODIFIED in page.response.flags and not page.served:
            return Difference([]), (str, str)
        if not (old := earlier.version(was)):
            if not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "%s has no stored HTML, so a new menu or clock counts as a change too.",
                    earlier.archive.name,
                )
            return earlier.by_hash(was, document.content_hash), (str, str)
        new = Version(entry.url, document.base, document.html, entry.facts["at"], earlier.local)
        difference, noise = await self._evidence.weigh(entry, old, new)
        gained = self._own_text.words_in_place(old, new) if "text" in difference.what else None
        if gained is not None:
            entry.facts["lost_text"] = gained
        return difference, (partial(noisy_text, old, noise), partial(noisy_text, new, noise))

    def _compare_rows(self, was: Entry, facts: Facts, noise: _NoisyTexts, items: list[Any]) -> None:
        """A page is changed if only a column is, even by an edit that most pages have had."""
        earlier = self.earlier
        with store_errors(earlier.archive.name):
            old = Side(earlier.items(was), was.facts.get("at", 0), earlier.local, noise[0])
        difference = self._columns.compare(old, Side(items, facts["at"], earlier.local, noise[1]))
        if difference.what:
            _note_change(facts, difference)
            for item in map(ItemAdapter, items):
                if item.get("change") == Change.UNCHANGED:
                    item["change"] = Change.CHANGED.value

    async def ask_for_the_rest(self) -> bool:
        """Once no link is left to follow. True if there is more to fetch."""
        if self._has_asked or _ASKED in await self._ledger.notes():
            return False
        asked, pages = 0, self._earlier_pages()
        while batch := list(islice(pages, _BATCH)):
            unknown, held = [], []
            for entry in batch:
                if not (known := await self._ledger.get(entry.id)):
                    refusal = self._admission.refusal(entry)
                    unknown.append(refused(entry, refusal) if refusal else entry)
                elif known.reason in TRAP_REASONS and "target" not in known.facts:
                    # No budget holds a sample back.
                    known.facts["clue"] = known.link_context | {"sample": known.group}
                    held.append(known)
            await self._discovery.submit(unknown)
            asked += len(unknown) + await self._frontier.requeue(held)
        await self._ledger.note(_ASKED, True)
        self._has_asked = True
        self._frontier.changed.set()
        return asked > 0

    def _earlier_pages(self) -> Iterator[Entry]:
        with store_errors(self.earlier.archive.name):
            for was in self.earlier.rows():
                yield _asked_as_before(was.url, was.depth, was)
            for row in self.earlier.unchecked.values():
                yield _asked_as_before(row.url, 1, self.earlier.find(row.url))

    async def sum_up(self, own: StoredCrawl) -> None:
        """Notes what has changed, so that the summary and the report need no earlier crawl."""
        with store_errors(self.earlier.archive.name):
            own.notes[WITHHELD] = walls_in(own, self.earlier) | own.notes[WITHHELD]
        await self._ledger.note(WITHHELD, own.notes[WITHHELD])
        diff, counts, rows = Diff(self.earlier, own), Counter[str](), list[PageChange]()
        losses = Losses(self.earlier, own)
        with store_errors(self.earlier.archive.name):
            for row in diff.rows():
                losses.add(row)
                counts[row.change] += 1
                if counts[row.change] <= _MOST_NOTED:
                    texts = row.title, row.before, row.after
                    title, before, after = (shortened(each, _LONGEST_NOTED) for each in texts)
                    rows.append(row._replace(title=title, before=before, after=after))
        counts[Change.UNCHANGED] = diff.unchanged
        noted = {"counts": counts, "rows": rows, "gone": losses.gone, **asdict(diff.on_trust)}
        if emptied := losses.emptied:
            noted["emptied"] = len(emptied), min(emptied)
        await self._ledger.note(CHANGES, noted | {"earlier": losses.compared + diff.unchanged})

    def close(self) -> None:
        self.earlier.archive.close()


def _asked_as_before(url: str, depth: int, was: Entry | None) -> Entry:
    entry = Entry(url_id(url), url, depth=depth, facts={"earlier": True})
    if was and "as_guest" in was.facts:
        entry.facts["as_guest"] = True
    return entry


def _note_change(facts: Facts, difference: Difference) -> None:
    facts.update({"change": Change.CHANGED.value, "difference": list(difference)})
