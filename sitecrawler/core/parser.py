"""Parses responses through the process pool, and builds the standard row of a page."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

from scrapy.http import Response

from sitecrawler.config.scope import Scope
from sitecrawler.core.plugin import Plugin
from sitecrawler.items import Item, Page
from sitecrawler.ledger.notes import BUILT_A_ROW
from sitecrawler.ledger.protocols import Journal, Notes
from sitecrawler.ledger.records import Entry
from sitecrawler.net.meta import DOCUMENT
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.directives import Declared
from sitecrawler.page.document import Document, parse_document
from sitecrawler.page.fields import SITE, FieldSet
from sitecrawler.page.job import Extraction, Job, PageTask
from sitecrawler.page.nesting import TooNestedError, may_be_slow
from sitecrawler.page.pool import FIELDS_WEIGHT
from sitecrawler.page.tree import PageTree, html_of
from sitecrawler.settings import SITECRAWLER_MAX_NESTING
from sitecrawler.utils.headers import declared_in, header

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl
    from sitecrawler.page.content import MainContent


_T = TypeVar("_T")
_UTF_8 = "text/html; charset=utf-8"


class FieldError(Exception):
    """A selector that the user gave fails on this page. A traceback would show only our code."""


class PageParser:
    """Parses pages and runs the plug-ins' page tasks, in the pool whenever that can be had.

    A page that may be slow to parse gets a process of its own if the pool does not take it.
    """

    def __init__(self, crawl: "SiteCrawl") -> None:
        arguments = crawl.arguments
        self._pool = crawl.pool
        self._config = crawl.config
        self._plugins = crawl.plugins
        self._scope = arguments.scope
        self._next_selector = arguments.get("next_selector") or None
        self._keeps_routes = arguments.keeps_routes
        self._fields = arguments.fields if arguments.fields.needs_tree() else None
        self._rules = arguments.fields.rules
        self.rules_by_site: dict[str, ContentRules] = {}  # where boilerplate has been learned
        self._parsed_ahead = WeakKeyDictionary[Response, tuple[Job, Extraction]]()

    async def page(
        self, entry: Entry, response: Response, is_for_row: bool = False, **tasks: PageTask
    ) -> Page:
        """Parse a response, unless `parse_ahead` has. `tasks` run beside the plug-ins' own."""
        job = self._job(entry, response, is_for_row, entry.facts.get("headers"))
        earlier, done = self._parsed_ahead.pop(response, (None, None))
        if done is None or earlier != job or tasks:
            done = await self._run(self._with_tasks(job, **tasks))
        return Page(entry, response, done.document, done.packed_html, done.results, done.fields)

    async def parse_ahead(self, entry: Entry, response: Response, is_for_row: bool) -> Extraction:
        """Parse a response for a downloader middleware, and keep the result for `page`."""
        declared = (is_for_row and declared_in(response.headers)) or entry.facts.get("headers")
        job = self._job(entry, response, is_for_row, declared)
        done = await self._run(self._with_tasks(job))
        self._parsed_ahead[response] = job, done
        return done

    async def document(self, url: str, response: Response) -> Document:
        """Parse a response that is no page of the crawl, such as an error. No page task runs."""
        content_type = header(response.headers, "Content-Type")
        job = Job(response.body, url, content_type, self._config.max_nesting)
        if response in self._parsed_ahead and not self._keeps_routes:
            earlier, done = self._parsed_ahead[response]
            if earlier.url == url:
                return done.document
        return (await self._run(job)).document

    async def stored(self, url: str, html: str) -> Extraction:
        """Parse a stored page again, with the plug-ins' page tasks."""
        body, nesting = html.encode(errors="replace"), self._config.max_nesting
        job = Job(body, url, _UTF_8, nesting, None, self._keeps_routes, was_parsed=True)
        return await self._run(self._with_tasks(job))

    async def read(self, html: str, reader: Callable[[PageTree], _T]) -> _T:
        """Run one function on the tree of a page that was parsed at another time.

        The function has to be one that can be pickled. Raise `TooNestedError` if it takes too long.
        """
        work = partial(reader, PageTree(html, self._config.max_nesting))
        size = FIELDS_WEIGHT * len(html)
        if (done := await self._pool.run(size, work)) is not None:
            return done
        if may_be_slow(html.encode(errors="replace")):
            return await self._pool.run_apart(size, work)
        return work()

    async def read_content(
        self, html: str, base: str, keys: Iterable[int], reader: "Callable[[MainContent], _T]"
    ) -> _T:
        """Do as `read` does, on the page's content without the boilerplate that `keys` name."""
        from sitecrawler.page.content import read_content  # only paid for when asked

        return await self.read(html, partial(read_content, reader, base, self._rules.cutting(keys)))

    def rules_at(self, entry: Entry) -> ContentRules:
        if not self.rules_by_site:
            return self._rules
        return self.rules_by_site.get(self._scope.site_of(entry), self._rules)

    def _job(
        self, entry: Entry, response: Response, is_for_row: bool, declared: Declared | None
    ) -> Job:
        # A middleware may have fetched the page through another address, such as a proxy's.
        is_ours = response.url.startswith("http") and response.url in self._scope
        return Job(
            response.body,
            response.url if is_ours and response.url.count("/") > 2 else entry.url,
            _UTF_8 if DOCUMENT in response.flags else header(response.headers, "Content-Type"),
            self._config.max_nesting,
            self._next_selector,
            self._keeps_routes,
            is_for_row=is_for_row,
            entry_url=entry.url,
            packs_html=self._config.store_html and is_for_row,
            declared=declared,
            fields=self._fields if is_for_row else None,
            rules=self.rules_at(entry),
        )

    def _with_tasks(self, job: Job, **tasks: PageTask) -> Job:
        for each in self._plugins.collect(Plugin.page_tasks):
            tasks |= each
        return job._replace(tasks=tuple(tasks.items()))

    async def _run(self, job: Job) -> Extraction:
        size = len(job.body) * (FIELDS_WEIGHT if job.fields else 1)
        done = await self._pool.run(size, job.run_in_pool)
        if not done and not job.was_parsed and may_be_slow(job.body):
            done = await self._run_apart(job)
        if not done:
            return job.run()
        done.document.html = html_of(job.body, job.content_type, job.url)[0]
        return done

    async def _run_apart(self, job: Job) -> Extraction:
        if job.fields and job.fields.xpaths:
            # A user's selector may take any time, and the limit must not cost the page for that.
            job = job._replace(fields=None)
        # Each further task gets as much time again, so that none costs the page either.
        weight = (FIELDS_WEIGHT if job.fields else 1) + len(job.tasks[1:])
        return await self._pool.run_apart(len(job.body) * weight, job.run_in_pool)


class RowBuilder:
    """Builds the standard row, with the columns that the arguments add."""

    def __init__(
        self, parser: PageParser, fields: FieldSet, journal: Journal, scope: Scope
    ) -> None:
        self._scope = scope
        self._parser = parser
        self._fields = fields
        self._journal = journal
        self._matched: set[str] = set()
        self._has_built = False

    def restore(self, notes: Notes) -> None:
        self._matched = {name for name in self._fields.names if "matched " + name in notes}

    async def of(self, response: Response, entry: Entry, page: Page | None) -> Item:
        """Return a response's row. `page` is its parse, unless a callback has changed the body."""
        if not self._has_built and self._fields.names:
            self._has_built = True
            await self._journal.note(BUILT_A_ROW, True)
        if page is None or response.body is not page.response.body:
            page = await self._parser.page(entry, response, is_for_row=True)
        if response is not page.response:
            page = replace(page, response=response)
        try:
            fields = page.fields or await self._extract(page, entry.facts.get("headers"))
        except ValueError as error:
            raise FieldError(error) from error
        for name, value in fields.items():
            if value is not None and name not in self._matched:
                self._matched.add(name)
                await self._journal.note("matched " + name, True)
        row = page.row() | fields
        if self._fields.has_site:
            row[SITE] = self._scope.site_of(entry)
        if change := entry.facts.get("change"):
            row["change"] = change
        return row

    async def _extract(self, page: Page, declared: Declared | None) -> Item:
        """Return the fields of a page that was not parsed, or whose job did not give them."""
        fields, document = self._fields, page.document
        content = page.stored_row.get("content") if page.stored_row else None
        cut = page.entry.facts.get("boilerplate", ())
        extract = partial(
            fields.extract, base=document.base, declared=declared, content=content, boilerplate=cut
        )
        if page.stored_row and fields.needs_tree(has_content=content is not None):
            with suppress(TooNestedError):
                return await self._parser.read(document.html, extract)
        return extract(PageTree(document.html))


def lone_row(response: Response, entry: Entry) -> Item:
    """Return the standard row of a response outside a crawl."""
    content_type = header(response.headers, "Content-Type")
    document = parse_document(response.body, response.url, content_type, SITECRAWLER_MAX_NESTING)
    return Page(entry, response, document).row()
