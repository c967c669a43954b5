"""Extract: an HTML answer's bytes become a `Page`, and on request a row."""

from dataclasses import replace
from typing import TYPE_CHECKING

from scrapy.http import Response

from sitecrawler.core.plugin import Plugin
from sitecrawler.items import Item, Page
from sitecrawler.ledger.protocols import Journal, Notes
from sitecrawler.ledger.records import Entry
from sitecrawler.net.meta import DOCUMENT
from sitecrawler.page.document import html_of, parse_document
from sitecrawler.page.fields import FieldSet
from sitecrawler.page.job import Extraction, Job
from sitecrawler.page.nesting import may_be_slow
from sitecrawler.page.pool import FIELDS_WEIGHT
from sitecrawler.settings import SITECRAWLER_MAX_NESTING
from sitecrawler.utils.headers import header

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


_UTF_8 = "text/html; charset=utf-8"


class FieldError(Exception):
    """A selector that the user gave fails on this page. A traceback would show only our code."""


class PageParser:
    """Parses a page and runs the plug-ins' page tasks, in the pool whenever that can be had."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        arguments = crawl.arguments
        self._pool = crawl.pool
        self._config = crawl.config
        self._plugins = crawl.plugins
        self._scope = arguments.scope
        self._next_selector = arguments.get("next_selector") or None
        self._keeps_routes = arguments.keeps_routes
        fields = arguments.fields
        is_work = fields.content in ("text", "markdown") or fields.metadata or fields.xpaths
        self._fields = fields if is_work else None

    async def page(self, entry: Entry, response: Response, is_for_row: bool = False) -> Page:
        # A middleware may have fetched the page through another address, such as a proxy's.
        is_ours = response.url.startswith("http") and response.url in self._scope
        job = Job(
            response.body,
            response.url if is_ours and response.url.count("/") > 2 else entry.url,
            _UTF_8 if DOCUMENT in response.flags else header(response.headers, "Content-Type"),
            self._config.max_nesting,
            self._next_selector,
            self._keeps_routes,
            packs_html=self._config.store_html,
            declared=entry.facts.get("headers"),
            fields=self._fields if is_for_row else None,
        )
        done = await self._run(job)
        return Page(entry, response, done.document, done.packed_html, done.results, done.fields)

    async def stored(self, url: str, html: str) -> Extraction:
        body, nesting = html.encode(errors="replace"), self._config.max_nesting
        job = Job(body, url, _UTF_8, nesting, None, self._keeps_routes, was_parsed=True)
        return await self._run(job)

    async def _run(self, job: Job) -> Extraction:
        tasks = self._plugins.collect(Plugin.page_tasks)
        job = job._replace(tasks=tuple(task for each in tasks for task in each.items()))
        size = len(job.body) * (FIELDS_WEIGHT if job.fields else 1)
        done = await self._pool.run(size, job.run_in_pool)
        if not done and not job.was_parsed and may_be_slow(job.body):
            # Without fields, so that the limit on time is one on parsing.
            done = await self._pool.run_apart(len(job.body), job._replace(fields=None).run_in_pool)
        if not done:
            return job.run()
        done.document.html = html_of(job.body, job.content_type, job.url)[0]
        return done


class RowBuilder:
    """The standard row, with the columns that the arguments add."""

    def __init__(self, extractor: PageParser, fields: FieldSet, journal: Journal) -> None:
        self._extractor = extractor
        self._fields = fields
        self._journal = journal
        self._matched: set[str] = set()

    def restore(self, notes: Notes) -> None:
        self._matched = {name for name in self._fields.names if "matched " + name in notes}

    async def of(self, response: Response, entry: Entry, page: Page | None) -> Item:
        """`page` is what was extracted for the entry, which a callback may since have changed."""
        if page is None or response.body is not page.response.body:
            page = await self._extractor.page(entry, response, is_for_row=True)
        if response is not page.response:
            page = replace(page, response=response)
        document, declared = page.document, entry.facts.get("headers")
        content = page.stored_row.get("content") if page.stored_row else None
        try:
            fields = page.fields or self._fields.extract(
                document.html, document.base, declared, content
            )
        except ValueError as error:
            raise FieldError(error) from error
        for name, value in fields.items():
            if value is not None and name not in self._matched:
                self._matched.add(name)
                await self._journal.note("matched " + name, True)
        row = page.row() | fields
        if change := entry.facts.get("change"):
            row["change"] = change
        return row


def lone_row(response: Response, entry: Entry) -> Item:
    """The standard row outside a crawl."""
    content_type = header(response.headers, "Content-Type")
    document = parse_document(response.body, response.url, content_type, SITECRAWLER_MAX_NESTING)
    return Page(entry, response, document).row()
