"""Decides whether a page needs a browser, and whether the rendered version replaces it."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.holds import HeldRow, Hold
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.controls.facts import leave_unused
from sitecrawler.features.render import Render
from sitecrawler.features.render.comparison import Comparison, with_requests
from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.downloads import Downloads
from sitecrawler.features.render.executable import find_browser
from sitecrawler.features.render.facts import facts_of
from sitecrawler.features.render.incomplete import IncompleteRenders
from sitecrawler.features.render.markup import (
    MARKUP,
    Markup,
    markup_of,
    markup_task,
    may_run_scripts,
)
from sitecrawler.features.render.notes import Why
from sitecrawler.features.render.script_redirects import ScriptRedirects
from sitecrawler.features.render.snapshot import RenderError, Snapshot
from sitecrawler.features.render.templates import Template
from sitecrawler.features.render.tracker import TemplateTracker
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import FailedError, RedirectedError
from sitecrawler.net.meta import DOCUMENT
from sitecrawler.net.retry import Failure
from sitecrawler.output.counts import Counts
from sitecrawler.page.anchors import without_anchors
from sitecrawler.page.document import Document
from sitecrawler.page.job import PageTask
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.utils.url_families import url_family
from sitecrawler.utils.url_keys import digest
from sitecrawler.utils.urls import is_http, resolve

# An earlier attempt at the page may have left these.
_STALE_FACTS = ("rendered", "as_served", "kind", "remark", "sound")


class RenderPlugin(Plugin):
    """Replaces a served page with its rendered version, and holds pages that may yet need that."""

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        RenderConfig(config)
        find_browser(crawler.settings["SITECRAWLER_BROWSER"])

    def __init__(self, crawl: SiteCrawl) -> None:
        # This imports Playwright, whose absence `check` has to report first.
        from sitecrawler.features.render.renderer import Renderer

        super().__init__(crawl)
        self._config = config = RenderConfig(crawl.config)
        self._renders_all = crawl.arguments.get("render") is Render.ALWAYS
        downloads = Downloads(crawl)
        self._renderer = Renderer(crawl, config, downloads)
        self._tracker = TemplateTracker(crawl.frontier, crawl.ledger)
        self._sampler = self._tracker.sampler
        self._redirects = ScriptRedirects(crawl)
        self._incomplete = IncompleteRenders(
            downloads, self._tracker, crawl.arguments.scope, config
        )
        self._comparison = Comparison(crawl)
        self._sampling: Counter[Template] = Counter()  # the renders in progress
        self._sampled = asyncio.Condition()
        crawl.prober.render = self._render_probe
        crawl.crawler.signals.connect(self._renderer.browser.close, signals.spider_closed)

    async def open(self, notes: Notes) -> None:
        self._tracker.restore(notes)
        await self._renderer.browser.start()

    def progress(self, counts: Counts) -> Mapping[str, int]:
        waiting = counts.reasons[Reason.UNDECIDED]  # most pages may be held until the end
        renders = self._tracker.renders.total()
        return {"queue": counts.queued - waiting, "undecided": waiting, "rendered": renders}

    async def on_file(self, visit: Visit) -> None:
        """Render a page that the spider has requested for a callback of its own."""
        entry, response = visit.entry, visit.response
        is_whole_page = response.status == 200 and isinstance(response, HtmlResponse)
        if entry.callback and is_whole_page and entry.method == "GET":
            with suppress(TooNestedError):
                page = await self.crawl.parser.page(entry, response)
                visit.download = (await self._final_page(page, visit.request)).response

    def page_tasks(self) -> Mapping[str, PageTask]:
        return {MARKUP: partial(markup_task, renders_all=self._renders_all)}

    async def on_parse(self, visit: Visit, page: Page) -> Page | None:
        if visit.entry.method != "GET" or DOCUMENT in page.response.flags:
            return None
        page = await self._final_page(page, visit.request)
        if "kind" in visit.entry.facts:
            visit.holds.add(Hold.REFETCH)
        return page

    async def before_release(self, before: float) -> bool:
        return await self._tracker.requeue_held(before)

    async def on_release(self, row: HeldRow) -> results.Result | None:
        return results.Retry() if "to_render" in row.entry.facts else None

    async def _final_page(self, served: Page, request: Request) -> Page:
        """Return the served or the rendered page, or raise `RedirectedError` or `FailedError`."""
        entry, facts = served.entry, facts_of(served.entry)
        for name in _STALE_FACTS:
            facts.pop(name, None)  # type: ignore[misc]
        is_wanted = self._renders_all or served.document.button
        if not (is_wanted or may_run_scripts(served.document)):
            return served
        markup = await self._markup_of(served)
        if not (is_wanted or markup.scripts):
            return served
        template = _template_of(entry.url, markup)
        if why := await self._why(served, markup, template):
            self._sampling[template] += 1
            try:
                page = await self._render(served, request, markup, template, why)
            finally:
                self._sampling -= Counter([template])
                async with self._sampled:
                    self._sampled.notify_all()
            facts.pop("to_render", None)
            if page is not served:
                return page
        if entry.purpose is Purpose.PAGE and not entry.is_start and "remark" not in facts:
            if self._config.waits_for_samples:
                facts["kind"] = str(template)
            elif not why or "passed_over" in facts:
                await self._tracker.note_written(template)
        return served

    async def _render_probe(
        self, request: Request, response: Response, page: Document, was_rendered: bool
    ) -> Document:
        """Return a probe's page, rendered if a page of the crawl like it would be."""
        markup = await self.crawl.parser.read(page.html, partial(markup_of, page))
        template = _template_of(request.url, markup)
        is_needed = self._why_required(request.url, markup) or self._sampler.needs_browser(template)
        if not (was_rendered or (markup.scripts and is_needed)):
            return page
        entry = Entry("", request.url)
        snapshot = await self._renderer.render(
            entry, request, response, page.links, template.layout
        )
        await self._tracker.count(Why.PROBE)
        return (await self._parse_snapshot(Page(entry, response, page), snapshot)).document

    async def _markup_of(self, page: Page) -> Markup:
        """Return the page task's result. A rendered page whose scripts are gone has none."""
        markup: Markup | None = page.results.get(MARKUP)
        document = page.document
        return markup or await self.crawl.parser.read(document.html, partial(markup_of, document))

    def _why_required(self, url: str, markup: Markup) -> Why | None:
        """Return the reason, if any, to render a page whatever its template's samples show."""
        if self._renders_all:
            return Why.ALWAYS
        return Why.ROUTE if "#" in url else Why.SHELL if markup.is_shell else None

    async def _why(self, page: Page, markup: Markup, template: Template) -> Why | None:
        """Return the reason, if any, to render a page. Wait for a sample that may decide it."""
        entry, sampler = page.entry, self._sampler
        if why := self._why_required(entry.url, markup) or facts_of(entry).get("to_render"):
            return Why(why)
        async with self._sampled:
            await self._sampled.wait_for(
                lambda: not (self._sampling[template] and sampler.is_in_doubt(template))
            )
        if template in sampler.proven:
            return Why.SHELL if markup.is_thin else Why.TEMPLATE
        if page.document.button:
            return Why.CONTROL
        code = markup.scripts | markup.signs
        return Why.SAMPLE if sampler.wants_sample(template, code, entry.is_start) else None

    async def _render(
        self, served: Page, request: Request, markup: Markup, template: Template, why: Why
    ) -> Page:
        """Render a page, learn from it as a sample, and return the version to keep."""
        entry, is_required = served.entry, self._why_required(served.entry.url, markup)
        facts_of(entry)["to_render"] = entry.facts["rendered"] = why  # a retry is rendered too
        try:
            snapshot = await self._renderer.render(
                entry, request, served.response, served.document.links, template.layout
            )
        except RenderError as error:
            facts_of(entry)["was_stuck"] = error.is_stuck
            self._incomplete.handle_error(
                entry, error, can_use_served=not (markup.is_thin or "#" in entry.url)
            )
            return served
        await self._tracker.count(why)
        page = await self._parse_snapshot(served, snapshot)
        rendered = await self._markup_of(page)
        sample = self._comparison.sample(served.document, markup, page, rendered)
        has_gained = bool(sample.added)
        try:
            is_scripted = has_gained or bool(is_required)
            if link := await self._redirects.follow(page, request, snapshot, rendered, is_scripted):
                page.document.links.setdefault(link, "")
                sample = self._comparison.sample(served.document, markup, page, rendered)
        except RedirectedError:
            del facts_of(entry)["to_render"]
            if not is_required:
                await self._tracker.learn(template, sample._replace(is_decisive=True))
            raise
        await self._incomplete.review(entry, snapshot, rendered, has_gained)
        for unused in snapshot.pressed.unused:
            leave_unused(entry, *unused)
        if is_required:
            return page
        if template not in self._sampler.proven:
            is_decisive = (
                (has_gained and snapshot.pressed.has_rows)
                or snapshot.pressed.has_paged
                or any(each.hides_more for each in snapshot.pressed.unused)
                or await self._comparison.user_fields_differ(served.document, page.document)
            )
            sample = with_requests(sample, snapshot.data, served.document)
            await self._tracker.learn(template, sample._replace(is_decisive=is_decisive))
        if template in self._sampler.proven or (
            why is Why.TEMPLATE and "passed_over" in entry.facts
        ):
            return page
        if not (sample.added and self._sampler.needs_browser(template)):
            if sample.added:
                facts_of(entry)["passed_over"] = True
            facts_of(entry)["as_served"] = True  # so no row depends on which pages were sampled
            return served
        # If the template proves to need no browser, this page's duplicates arrive unrendered.
        content = self.crawl.arguments.scope.within_site(served.document.content_hash, entry)
        await self.crawl.ledger.claim(content, entry.id)
        return page

    async def _parse_snapshot(self, served: Page, snapshot: Snapshot) -> Page:
        if snapshot.html is None:
            detail = f"once rendered, it has more than {self._config.max_size:,} bytes"
            raise FailedError(Failure(Reason.TOO_LARGE, detail, False))
        headers = served.response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        response = served.response.replace(
            cls=HtmlResponse,
            body=snapshot.html.encode(errors="replace"),
            encoding="utf-8",
            headers=headers,
            flags=[*served.response.flags, "rendered"],
        )
        page = await self.crawl.parser.page(served.entry, response, is_for_row=True)
        # Keep the links that scripts remove: a pager that infinite scrolling replaces, and rows
        # that are out of view.
        links = page.document.links
        for written, text in (*served.document.links.items(), *snapshot.links.items()):
            url = resolve("about:blank", written, keeps_route=True)
            if url and is_http(url) and "%7B%7B" not in url and "{{" not in url:
                links.setdefault(url, text)
        if name := page.document.anchor_parameter:
            page.document.links = without_anchors(page.entry.url, links, name)
        return replace(page, served=served.document)


def _template_of(url: str, markup: Markup) -> Template:
    layout = repr([sorted(markup.scripts), sorted(markup.slots), markup.is_thin])
    return Template(digest(layout)[:12], url_family(url))
