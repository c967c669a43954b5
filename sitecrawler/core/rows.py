"""The one way in which items reach the ledger and the feed, at once or after being held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scrapy.http import Response

from sitecrawler.core.emitter import Emission, Emitter
from sitecrawler.core.plugin import Plugin
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.packing import Outline, pack_held, pack_items, pack_links
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Content, Entry
from sitecrawler.net.failures import exception_failure
from sitecrawler.utils.errors import CrawlError

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl
    from sitecrawler.core.visit import Visit


@dataclass(slots=True)
class Row:
    """A URL's result and its items, ready for the item pipelines."""

    entry: Entry
    result: results.Result
    items: Sequence[Any]
    response: Response | None
    content_hash: str
    content: Content | None  # the links and HTML to store, as packed
    epoch: int | None = None  # the ledger's, when the URLs that it leads to were queued
    # The rest is set only for a page.
    outline: Outline | None = None
    has_no_items: bool = False  # the spider yielded none, which leaves it a page
    base: str = ""
    html: str = ""
    results: Mapping[str, Any] = field(default_factory=dict)  # of page tasks, unless it was held


class Rows:
    """Runs a row's items through the pipelines, and commits them with their URL's result."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._emitter = Emitter(
            crawl.crawler, crawl.config.concurrent_items, crawl.arguments.keeps_variants
        )

    async def emit_visit(self, visit: "Visit") -> None:
        entry, page, output = visit.entry, visit.page, visit.output
        response = visit.delivery if isinstance(visit.delivery, Response) else None
        row = Row(entry, visit.result, output.items, response, visit.content_hash, visit.content)
        row.epoch = None if visit.onward else visit.epoch
        if page:
            row.content = content_of(visit, page)
            row.outline, row.has_no_items = outline_of(page), output.has_no_items
            row.base, row.html = page.document.base, page.document.html
            row.results = page.results
        if not await self.emit(row) and visit.onward is entry:
            visit.onward = None  # another worker has taken the lease over

    async def emit(self, row: Row) -> bool:
        """Return whether the commit was accepted. Only then do the items reach the feed."""
        crawl, entry = self._crawl, row.entry
        variant = row.result.reason if isinstance(row.result, results.Variant) else Reason.NONE
        # A later crawl compares its pages' items with these before any pipeline has run.
        keeps_raw = bool(row.outline) and crawl.config.has_own_pipelines
        async with self._emitter.emit(
            entry, row.content_hash, row.items, row.response, variant, keeps_raw
        ) as emission:
            if isinstance(emission.error, CrawlError):
                raise emission.error
            if emission.error:
                failure = exception_failure(emission.error, " in a pipeline")
                page = row.content and row.content._replace(item=b"")
                await crawl.frontier.commit(entry, crawl.retries.final(entry, failure), page)
                return False
            is_page = isinstance(row.result, results.Stored | results.Variant)
            if emission.new and not (emission.kept or emission.original):
                row.has_no_items = True  # a pipeline dropped them, which leaves it a page
                if isinstance(row.result, results.Stored):
                    row.result = results.Stored(row.result.reason or Reason.NO_ITEM)
            is_kept = bool(emission.kept) or row.has_no_items
            if is_page and is_kept:
                await crawl.plugins.run(Plugin.on_row, row, emission.items)
            if row.epoch not in (None, crawl.frontier.epoch):
                # The ledger may have lost what the page led to, so it is fetched again.
                await crawl.frontier.commit(entry, results.Retry())
                return False
            is_repeat = emission.original and isinstance(row.result, results.Answered)
            is_left_out = not is_kept and (is_page or is_repeat)
            result = emission.left_out(entry) if is_left_out else row.result
            content = _content(row, result, emission)
            emission.is_accepted = await crawl.frontier.commit(entry, result, content)
            if emission.is_accepted and emission.kept:
                await crawl.plugins.run(Plugin.on_stored, entry, emission.items)
        return emission.is_accepted


def outline_of(page: Page) -> Outline:
    return Outline(page.entry.url, page.document.title, page.entry.depth, page.size)


def packed_links(visit: "Visit", page: Page) -> bytes:
    return pack_links(page.entry.url, visit.links, page.document.references)


def content_of(visit: "Visit", page: Page) -> Content:
    return Content(links=packed_links(visit, page), html=page.packed_html)


def _content(row: Row, result: results.Result, emission: Emission) -> Content | None:
    items = emission.items
    if not (row.outline or items):
        return row.content
    content = row.content or Content(links=pack_links(row.entry.url, []))
    if isinstance(result, results.Variant):
        return content._replace(item=pack_held(row.outline, items, emission.raw))
    row.entry.facts.pop("clue", None)
    if isinstance(result, results.Stored):
        return content._replace(item=pack_items(row.outline, items, emission.raw))
    # A duplicate reads like its original, but its anchors, scripts and head may be its own.
    # A page that a pipeline has dropped may be wanted by a replay.
    html = content.html if isinstance(result, results.Duplicate | results.Skipped) else b""
    return Content(pack_items(None, items), content.links, html)
