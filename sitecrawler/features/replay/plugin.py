"""Queues the stored crawl's pages, and gives each the place and the verdict that it had."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import refused
from sitecrawler.core.holds import HeldRow, Hold
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.scrapy_internals import has_read_start
from sitecrawler.core.visit import Visit
from sitecrawler.features.replay import downloader
from sitecrawler.features.replay.answers import Answers
from sitecrawler.features.replay.folder import clear_folder
from sitecrawler.features.replay.report import MISSING, REPLAYS
from sitecrawler.features.replay.source import Source, gave_a_page, may_be_a_variant
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import PATTERN_REASONS, Reason
from sitecrawler.ledger.records import PENDING, VARIANTS, Entry, Outcome, Purpose
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.url_keys import url_id

_BATCH = 1000
_HOW_IT_CAME = ("hops", "linked_under", "in_sitemap", "line", "document", "rendered", "as_served")
_OF_A_VARIANT = ("original", "family", "detail")


class ReplayPlugin(Plugin):
    """Takes the place of the features that find URLs and judge pages."""

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        clear_folder(crawler.settings)

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        crawler = crawl.crawler
        self._source = source = Source(crawler.settings, crawl.arguments.get("replay"))
        self._has_queued = False
        self._unjudged = 0
        self._records: dict[str, Entry] = {}  # of the pages under way, by id in the replay
        self.answers = Answers(source, crawler)
        downloader.install(crawler.settings)
        crawl.opening.announcement = f"Replaying {source.name}, with no request."
        for each in (source, self.answers.fruitful):
            crawler.signals.connect(each.close, signals.engine_stopped)

    async def before_open(self, notes: Notes) -> None:
        """Take in the stored crawl's sites, and refuse a crawl that has nothing to replay."""
        source, scope, has_pages = self._source, self.crawl.arguments.scope, False
        for was in source.entries():
            if gave_a_page(was):
                has_pages = True
                self._unjudged += may_be_a_variant(was)
                if was.url not in scope:
                    scope.add(was.url)
            elif "request" in was.facts and source.has_items(was):
                self.answers.fruitful[was.owner] = True
        if not has_pages:
            raise RefusedError(f"The crawl {source.name} has no page to replay.")

    async def open(self, notes: Notes) -> None:
        ledger, source, verdict = self.crawl.ledger, self._source, self._source.verdict()
        about = {
            "is_complete": verdict.is_complete,
            "verdict": verdict.text,
            "failure": verdict.failure * verdict.is_site_replaced,
            "unjudged": self._unjudged,
        }
        await ledger.note(REPLAYS, about)
        # The site has answered, even if `parse` now raises on every page.
        await ledger.note("start_page", self.crawl.arguments.start_url)
        # This also names the feed's partial file, so that each failed run reuses the last one's.
        await ledger.note("began", source.notes.get("began", 0))

    async def sync(self) -> None:
        counts, examples = self.answers.missing_counts, self.answers.examples
        if counts:
            missing = {kind: [count, examples[kind]] for kind, count in counts.items()}
            await self.crawl.ledger.note(MISSING, missing)

    async def on_idle(self, final: bool) -> bool:
        """Queue the stored pages, once the spider's `start` and the start URLs have had a turn."""
        if self._has_queued:
            return False
        if has_read_start(self.crawl.crawler.engine):
            self._has_queued, entries = True, self._entries()
            while batch := list(islice(entries, _BATCH)):
                await self.crawl.discovery.submit_list(batch)
                await asyncio.sleep(0)
            self.crawl.frontier.changed.set()
        return True

    def _entries(self) -> Iterator[Entry]:
        starts, admission = set(self.crawl.arguments.start_urls), self.crawl.admission
        for was in filter(self.answers.is_for_parse, self._source.entries()):
            entry_id = url_id(was.url) if was.url in starts else was.id
            entry = Entry(entry_id, was.url, depth=was.depth, referrer=was.referrer, rank=was.depth)
            entry.linked = was.linked
            entry.copy_facts(was, ("start", "given"))
            refusal = admission.refusal(entry)  # the crawl has decided on all else
            refusal = refusal if refusal in PATTERN_REASONS else admission.too_deep(entry)
            yield refused(entry, refusal) if refusal else entry

    async def on_lease(self, entry: Entry, under_way: Sequence[Entry]) -> results.Result | None:
        """Skip what the crawl did not fetch. Let a page's `parse` pass `meta` on to the next."""
        is_subclass = self.crawl.arguments.spider.is_subclass
        if is_subclass and any(each.depth < entry.depth for each in under_way):
            return results.Deferred()
        was = self.answers.record_of(entry)
        if was is None:
            return None if entry.callback else results.Skipped(Reason.NOT_CRAWLED)
        if gave_a_page(was) or (was.reason is Reason.NOT_HTML and entry.callback):
            return None
        if was.outcome is Outcome.SKIPPED:
            return results.Skipped(was.reason, was.group)
        if was.outcome is Outcome.SITEMAP:
            return results.Listed()
        return results.Skipped(Reason.NOT_CRAWLED) if was.outcome in PENDING else None

    async def before_fetch(self, entry: Entry) -> bool:
        """Give a page the URL, the depth and the referrer that it had in the crawl."""
        entry.forget("start")  # its failure would be reported with advice to resume
        if entry.purpose is Purpose.PAGE and (was := self.answers.record_of(entry)):
            entry.url, entry.depth, entry.referrer = was.url, was.depth, was.referrer
            entry.copy_facts(was, ["verbatim"])
            if self.answers.is_for_parse(was):
                self._records[entry.id] = was
                entry.forget("hops")
                entry.copy_facts(was, _HOW_IT_CAME)
        return False

    async def on_parse(self, visit: Visit, page: Page) -> Page:
        """Mark the page as a stored one, so that its links are not followed."""
        if stored := self.answers.pages.get(visit.entry.id):
            return replace(page, stored_row={"size": stored.size}, fetched_at=stored.fetched_at)
        return replace(page, stored_row={"size": page.size})

    async def on_items(self, visit: Visit) -> None:
        """Hold a variant, and hold a duplicate so that its original claims their content first."""
        entry = visit.entry
        self.answers.pages.pop(entry.id, None)
        if not ((was := self._records.pop(entry.id, None)) and visit.page):
            return
        entry.forget("validators")
        entry.copy_facts(was, ["validators"])
        if was.outcome is Outcome.VARIANT:
            visit.holds.add(Hold.DOUBT)
        elif was.outcome is Outcome.DUPLICATE or "held" in was.facts:
            visit.holds.add(Hold.ORDER)
        await self.crawl.order.turn_of(entry.id)

    async def before_release(self, before: float) -> bool:
        return before < math.inf

    async def on_release(self, row: HeldRow) -> results.Result | None:
        was = self.answers.record_of(row.entry)
        if not was or was.outcome is not Outcome.VARIANT:
            return None
        row.entry.copy_facts(was, _OF_A_VARIANT)
        return results.Variant(was.reason, VARIANTS)
