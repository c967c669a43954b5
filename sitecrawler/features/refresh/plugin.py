"""The refresh's plug-in, and the opening of the crawl that `since` names."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.components import add_middleware
from sitecrawler.config.values import Config
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import refused
from sitecrawler.core.holds import Hold
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.blocks.withheld import WITHHELD
from sitecrawler.features.diff.changes import (
    ACCEPTS_REMOVAL,
    CHANGES,
    CONFIRMED,
    MOSTLY_GONE,
    REFRESHES,
    Change,
    PageChange,
)
from sitecrawler.features.diff.columns import Columns, Side
from sitecrawler.features.diff.compare import Difference, Version, noisy_text
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.diff import Diff
from sitecrawler.features.diff.facts import DiffFacts, facts_of
from sitecrawler.features.diff.losses import Losses, OwnText, block_pages_in
from sitecrawler.features.refresh.noise_detector import NoiseDetector
from sitecrawler.features.refresh.reuse import PageReuse
from sitecrawler.features.refresh.validation import StoredPage, ValidationMiddleware
from sitecrawler.items import Page
from sitecrawler.ledger.notes import finish_reason, site_note
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import Entry, Outcome, Purpose, total
from sitecrawler.ledger.results import Result
from sitecrawler.ledger.stores import is_folder, is_shared, open_untouched, store_errors
from sitecrawler.net.meta import NOT_MODIFIED, STORED
from sitecrawler.net.requesters import Requesters
from sitecrawler.page.summary import summarize_page
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import iso_time, shortened
from sitecrawler.utils.url_keys import url_id

_QUEUED_EARLIER = "asked for the earlier pages"
_BATCH = 1000
_MOST_NOTED = 5000  # of each kind
_LONGEST_NOTED = 300
_LONGEST_EXAMPLE = 60

# For the old and the new version, a function that returns the text of the lines with noise.
_NoisyTexts = tuple[Callable[[], str], Callable[[], str]]


class RefreshPlugin(Plugin):
    """Notes each page's change, requests earlier pages with no link, and sums up the changes."""

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        _open_earlier(crawler.settings, arguments).archive.close()

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        arguments, settings = crawl.arguments, crawl.crawler.settings
        self.earlier = earlier = _open_earlier(settings, arguments)
        self.requesters = Requesters(arguments.credentials, settings)
        self._ledger = crawl.ledger
        self._frontier = crawl.frontier
        self._reuse = PageReuse(earlier, crawl)
        self._detector = NoiseDetector(earlier, crawl)
        # By id, the unchanged pages whose items are still to be compared.
        self._unchanged: dict[str, tuple[Entry, _NoisyTexts]] = {}
        # Scrapy's stats count the 304, and all other middlewares get the page.
        add_middleware(settings, ValidationMiddleware, 840)
        crawl.crawler.signals.connect(self._close_earlier, signals.engine_stopped)
        self._own_text = OwnText(earlier)
        self._columns = Columns(earlier.notes["identity"], arguments.identity())
        self._began: float = earlier.notes.get("began", 0)
        self._has_queued_earlier = not arguments.follow or bool(arguments.get("next_selector"))
        self._has_warned = False
        # The trap verdicts of an unfinished crawl rest on too little evidence.
        self._has_verdicts = finish_reason(earlier.notes) == "finished"

    async def before_open(self, notes: Notes) -> None:
        """Refuse a different earlier crawl. Compare start times, as a folder may be renamed."""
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
        if self.crawl.arguments.get("accept_removal"):
            await self._ledger.note(ACCEPTS_REMOVAL, True)

    async def on_response(self, visit: Visit) -> None:
        """Supply the page of a 304 from the earlier crawl, if it need not be parsed again."""
        stored: StoredPage | None = visit.request.meta.pop(STORED, None) if visit.is_page else None
        if stored and NOT_MODIFIED in visit.response.flags:
            visit.entry.copy_facts(stored.entry, ["document"])
            with store_errors(self.earlier.archive.name):
                self._reuse.supply(visit, stored)

    async def on_page(self, visit: Visit, page: Page) -> Result | None:
        """Refuse a notice that is served where the earlier crawl had a page."""
        entry, earlier = visit.entry, self.earlier
        # A start page has its own rules for a notice that has any words.
        if "notice" not in entry.facts or (entry.is_start and facts_of(entry)["notice"]):
            return None
        with store_errors(earlier.archive.name):
            was = earlier.archive.entry(entry.id)
            if "hops" in entry.facts and not earlier.is_row(was):  # a page redirects to it
                was = earlier.find(entry.first_url)
            if not earlier.is_displaced(was, entry):
                return None
        return self.crawl.retries.gave_notice(entry, summarize_page(entry.url, page.document))

    async def on_links(self, visit: Visit) -> None:
        """Note the page's change. If it has none, its items are still to be compared."""
        entry, page, facts, earlier = visit.entry, visit.page, facts_of(visit.entry), self.earlier
        if not page or entry.purpose is not Purpose.PAGE:
            return
        entry.forget("difference", "verdict", "lost_text")
        if NOT_MODIFIED in page.response.flags and "validators" in facts:
            facts["validators"][CONFIRMED] = "304"
        # The user's copy of the feed still has a page that the last crawl could not check.
        was_fed = entry.id in earlier.unchecked
        facts["change"] = (Change.CHANGED if was_fed else Change.ADDED).value
        with store_errors(earlier.archive.name):
            was = earlier.archive.entry(entry.id)
            if was is None or was.outcome not in (Outcome.PAGE, Outcome.VARIANT):
                is_copy = was is not None and was.outcome is Outcome.DUPLICATE
                if is_copy or (self._has_verdicts and not entry.is_start):
                    visit.holds.add(Hold.ORDER)  # so that an earlier row wins over this copy
                return
            difference, noise = await self._difference(was, page)
        if page.stored_row:
            visit.remark(was.reason)
        if difference.what:
            if earlier.is_row(was):
                _note_change(facts, difference)
            return
        self._keep_verdict(visit, was)
        if earlier.is_row(was):
            facts["change"] = Change.UNCHANGED.value
            if text := (difference.after or difference.before).partition("\n")[0]:
                facts["difference"] = [[], "", shortened(text, _LONGEST_EXAMPLE)]
            self._unchanged[entry.id] = was, noise

    async def on_items(self, visit: Visit) -> None:
        unchanged = self._unchanged.pop(visit.entry.id, None)
        if unchanged and visit.page:
            self._compare_rows(
                unchanged[0], facts_of(visit.entry), unchanged[1], visit.output.items
            )

    def _keep_verdict(self, visit: Visit, was: Entry) -> None:
        """Give an unchanged page its earlier verdict, which the order of responses might change."""
        entry = visit.entry
        if was.outcome is Outcome.PAGE:
            visit.held_facts.pop("claim", None)  # so that no copy takes its row
            if Hold.DOUBT in visit.holds and was.reason is Reason.NEAR_DUPLICATE:
                entry.copy_facts(was, ("original", "similarity"))
                visit.remark(was.reason)
            visit.holds.discard(Hold.DOUBT)
            return
        may_be_variant = "claim" in visit.held_facts and visit.has_all_links
        # A variant whose record has no "family" was left out without proof, so it is judged again.
        if may_be_variant and self._has_verdicts and "family" in was.facts:
            details = (was.facts.get(name, "") for name in ("original", "family", "detail"))
            entry.facts["verdict"] = [was.reason, *map(str, details)]
            visit.holds.add(Hold.DOUBT)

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
        new = Version(
            entry.url, document.base, document.html, entry.facts["at"], earlier.strip_hosts
        )
        difference, noise = await self._detector.difference(entry, old, new)
        gained = self._own_text.replacement_words(old, new) if "text" in difference.what else None
        if gained is not None:
            facts_of(entry)["lost_text"] = gained
        return difference, (partial(noisy_text, old, noise), partial(noisy_text, new, noise))

    def _compare_rows(
        self, was: Entry, facts: DiffFacts, noise: _NoisyTexts, items: list[Any]
    ) -> None:
        """Mark a page as changed if a column is, even by an edit that most pages have had."""
        earlier = self.earlier
        with store_errors(earlier.archive.name):
            old = Side(earlier.items(was), was.facts.get("at", 0), earlier.strip_hosts, noise[0])
        difference = self._columns.compare(
            old, Side(items, facts["at"], earlier.strip_hosts, noise[1])
        )
        if difference.what:
            _note_change(facts, difference)
            for item in map(ItemAdapter, items):
                if item.get("change") == Change.UNCHANGED:
                    item["change"] = Change.CHANGED.value

    async def on_idle(self, final: bool) -> bool:
        """Queue the earlier pages that nothing has led to, once no link is left to follow."""
        has_pages = total(self._frontier.tallies, Outcome.PAGE, Outcome.UNDECIDED)
        if (
            final
            or not has_pages
            or self._has_queued_earlier
            or _QUEUED_EARLIER in await self._ledger.notes()
        ):
            return False
        queued, pages = 0, self._earlier_pages()
        while batch := list(islice(pages, _BATCH)):
            unknown, held = [], []
            for entry in batch:
                if not (known := await self._ledger.get(entry.id)):
                    refusal = self.crawl.admission.refusal(entry)
                    unknown.append(refused(entry, refusal) if refusal else entry)
                elif known.reason in TRAP_REASONS and "target" not in known.facts:
                    # A sample is exempt from the trap budgets.
                    known.facts["clue"] = known.link_context | {"sample": known.group}
                    held.append(known)
            await self.crawl.discovery.submit(unknown)
            queued += len(unknown) + await self._frontier.requeue(held)
        await self._ledger.note(_QUEUED_EARLIER, True)
        self._has_queued_earlier = True
        self._frontier.changed.set()
        return queued > 0

    def _earlier_pages(self) -> Iterator[Entry]:
        with store_errors(self.earlier.archive.name):
            for was in self.earlier.rows():
                yield _entry_for_earlier_page(was.url, was.depth, was)
            for row in self.earlier.unchecked.values():
                yield _entry_for_earlier_page(row.url, 1, self.earlier.find(row.url))

    async def close(self) -> None:
        async with self.crawl.archive() as archive:
            await self._sum_up(StoredCrawl(archive))

    async def _sum_up(self, current: StoredCrawl) -> None:
        """Note what has changed, so that the summary and the report need no earlier crawl."""
        with store_errors(self.earlier.archive.name):
            current.notes[WITHHELD] = (
                block_pages_in(current, self.earlier) | current.notes[WITHHELD]
            )
        await self._ledger.note(WITHHELD, current.notes[WITHHELD])
        if self.crawl.arguments.scope.has_several_sites:
            await self._note_sites_that_are_gone(current)
        diff, counts, rows = Diff(self.earlier, current), Counter[str](), list[PageChange]()
        losses = Losses(self.earlier, current)
        with store_errors(self.earlier.archive.name):
            for row in diff.rows():
                losses.add(row)
                counts[row.change] += 1
                if counts[row.change] <= _MOST_NOTED:
                    texts = row.title, row.before, row.after
                    title, before, after = (shortened(each, _LONGEST_NOTED) for each in texts)
                    rows.append(row._replace(title=title, before=before, after=after))
        counts[Change.UNCHANGED] = diff.unchanged
        noted = {"counts": counts, "rows": rows, "gone": losses.gone, **asdict(diff.unverified)}
        if emptied := losses.emptied:
            noted["emptied"] = len(emptied), min(emptied)
        await self._ledger.note(CHANGES, noted | {"earlier": losses.compared + diff.unchanged})

    async def _note_sites_that_are_gone(self, current: StoredCrawl) -> None:
        """Note the sites that have lost most of their pages, which then do not count as removed."""
        scope, earlier = self.crawl.arguments.scope, self.earlier
        names = (site_note(site, MOSTLY_GONE) for site in scope.site_names)
        found: Notes = {name: None for name in names if current.notes.pop(name, None)}
        losses = defaultdict[str, Losses](lambda: Losses(earlier, current))
        with store_errors(earlier.archive.name):
            for row in () if current.notes.get(ACCEPTS_REMOVAL) else Diff(earlier, current).rows():
                losses[scope.site_at(row.url)].add(row)
            for site, pages in Counter(map(scope.site_of, earlier.rows())).items():
                if 2 * (gone := losses[site].gone) > pages:
                    found[site_note(site, MOSTLY_GONE)] = gone, pages
        current.notes |= found
        for name, value in found.items():
            await self._ledger.note(name, value)

    def _close_earlier(self) -> None:
        self.earlier.archive.close()


def _entry_for_earlier_page(url: str, depth: int, was: Entry | None) -> Entry:
    entry = Entry(url_id(url), url, depth=depth, facts={"earlier": True})
    if was and "as_guest" in was.facts:
        entry.facts["as_guest"] = True
    return entry


def _note_change(facts: DiffFacts, difference: Difference) -> None:
    facts.update({"change": Change.CHANGED.value, "difference": list(difference)})


def _open_earlier(settings: BaseSettings, arguments: Arguments) -> StoredCrawl:
    """Open the crawl that `since` names, or raise `RefusedError` if it cannot be refreshed."""
    name: str = arguments.get("since")
    if is_folder(settings, name):
        current = "" if is_shared(settings) else settings["JOBDIR"]
        is_own = bool(current) and _resolved(name) == _resolved(current)
    else:
        is_own = name == arguments.crawl_id
    place = "-a crawl_id" if is_shared(settings) else "-s JOBDIR"
    if is_own and arguments.get("fresh"):
        raise RefusedError(
            f"A refresh reads {name} to its end, so -a fresh=true cannot replace that crawl. Give "
            f"it another {place}. Two names can take turns, each with -a fresh=true."
        )
    if is_own:
        raise RefusedError(
            f"since={name} names this crawl itself. A refresh is a new crawl, so give it another "
            f"{place}."
        )
    with store_errors(name):
        earlier = StoredCrawl(open_untouched(settings, name))
    start_url = earlier.notes["identity"]["start_url"]
    is_of_a_list = arguments.url_list and "url_list" in earlier.notes["identity"]
    if not (is_of_a_list or start_url in arguments.scope or earlier.home + "/" in arguments.scope):
        earlier.archive.close()
        raise RefusedError(
            f"since={name} is a crawl of {start_url}, and this one is of {arguments.start_url}. "
            "To compare two sites, crawl each and use the command diff."
        )
    return earlier


def _resolved(folder: str) -> Path:
    return Path(folder).expanduser().resolve()
