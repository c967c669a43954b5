"""Render: whether a page needs a browser, and what becomes of what the browser shows."""

import asyncio
from collections import Counter
from dataclasses import replace
from functools import partial

from scrapy import Request
from scrapy.http import HtmlResponse, Response

from sitecrawler.core.parser import PageParser
from sitecrawler.features.render.browser import RenderError
from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.facts import facts_of
from sitecrawler.features.render.notes import Why
from sitecrawler.features.render.renderer import Renderer
from sitecrawler.features.render.samples import Comparison
from sitecrawler.features.render.script_redirects import ScriptRedirects
from sitecrawler.features.render.scripts import MARKUP, Markup, markup_of, may_run_scripts
from sitecrawler.features.render.shortfalls import Shortfalls
from sitecrawler.features.render.tab import Snapshot
from sitecrawler.features.render.templates import Kind
from sitecrawler.features.render.tracker import Rendering
from sitecrawler.items import Page
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import FailedError, RedirectedError
from sitecrawler.net.retry import Failure
from sitecrawler.page.anchors import without_anchors
from sitecrawler.page.document import Document
from sitecrawler.utils.url_families import url_family
from sitecrawler.utils.url_keys import digest
from sitecrawler.utils.urls import is_http, resolve

_FACTS = ("rendered", "as_served", "kind", "remark", "sound")


class RenderStage:
    def __init__(
        self,
        renderer: Renderer,
        rendering: Rendering,
        extractor: PageParser,
        redirects: ScriptRedirects,
        shortfalls: Shortfalls,
        records: Records,
        comparison: Comparison,
        config: RenderConfig,
        renders_all: bool,
    ) -> None:
        self._renderer = renderer
        self._rendering, self._kinds = rendering, rendering.kinds
        self._extractor = extractor
        self._redirects = redirects
        self._shortfalls = shortfalls
        self._records = records
        self._comparison = comparison
        self._config = config
        self._renders_all = renders_all
        self._sampling: Counter[Kind] = Counter()
        self._sampled = asyncio.Condition()

    async def run(self, served: Page, request: Request) -> Page:
        """The page to go on with. Raises `RedirectedError` or `FailedError` if there is none."""
        entry, facts = served.entry, facts_of(served.entry)
        for name in _FACTS:
            facts.pop(name, None)  # type: ignore[misc]
        if not (self._renders_all or may_run_scripts(served.document)):
            return served
        markup = await self._markup_of(served)
        if not (self._renders_all or markup.scripts):
            return served
        kind = _kind_of(entry.url, markup)
        if why := await self._why(entry, markup, kind):
            self._sampling[kind] += 1
            try:
                page = await self._render(served, request, markup, kind, why)
            finally:
                self._sampling -= Counter([kind])
                async with self._sampled:
                    self._sampled.notify_all()
            facts.pop("to_render", None)
            if page is not served:
                return page
        if entry.purpose is Purpose.PAGE and not entry.is_start and "remark" not in facts:
            if self._config.waits_for_samples:
                facts["kind"] = str(kind)
            elif not why or "passed_over" in facts:
                await self._rendering.note_written(kind)
        return served

    async def look_again(
        self, request: Request, response: Response, page: Document, was_rendered: bool
    ) -> Document:
        """A probe's answer, as a page of the crawl would be judged."""
        markup = await self._extractor.read(page.html, partial(markup_of, page))
        is_needed = self._certain(request.url, markup) or self._kinds.needs_browser(
            _kind_of(request.url, markup)
        )
        if not (was_rendered or (markup.scripts and is_needed)):
            return page
        entry = Entry("", request.url)
        snapshot = await self._renderer.render(entry, request, response)
        await self._rendering.count(Why.PROBE)
        return (await self._read(Page(entry, response, page), snapshot)).document

    async def _markup_of(self, page: Page) -> Markup:
        """Return the page task's result. A rendered page whose scripts are gone has none."""
        markup: Markup | None = page.results.get(MARKUP)
        document = page.document
        return markup or await self._extractor.read(document.html, partial(markup_of, document))

    def _certain(self, url: str, markup: Markup) -> Why | None:
        if self._renders_all:
            return Why.ALWAYS
        return Why.ROUTE if "#" in url else Why.SHELL if markup.is_shell else None

    async def _why(self, entry: Entry, markup: Markup, kind: Kind) -> Why | None:
        kinds = self._kinds
        if why := self._certain(entry.url, markup) or facts_of(entry).get("to_render"):
            return Why(why)
        async with self._sampled:
            await self._sampled.wait_for(
                lambda: not (self._sampling[kind] and kinds.is_in_doubt(kind))
            )
        if kind in kinds.proven:
            return Why.SHELL if markup.is_thin else Why.KIND
        return Why.SAMPLE if kinds.wants_sample(kind, markup.scripts, entry.is_start) else None

    async def _render(
        self, served: Page, request: Request, markup: Markup, kind: Kind, why: Why
    ) -> Page:
        entry, is_certain = served.entry, self._certain(served.entry.url, markup)
        facts_of(entry)["to_render"] = entry.facts["rendered"] = why  # for any further attempt too
        try:
            snapshot = await self._renderer.render(entry, request, served.response)
        except RenderError as error:
            facts_of(entry)["was_stuck"] = error.is_stuck
            self._shortfalls.failed(
                entry, error, can_do_without=not (markup.is_thin or "#" in entry.url)
            )
            return served
        await self._rendering.count(why)
        page = await self._read(served, snapshot)
        shown = await self._markup_of(page)
        sample = self._comparison.sample(served.document, markup, page, shown)
        has_gained = bool(sample.added)
        try:
            is_scripted = has_gained or bool(is_certain)
            if link := await self._redirects.follow(page, request, snapshot, shown, is_scripted):
                page.document.links.setdefault(link, "")
                sample = self._comparison.sample(served.document, markup, page, shown)
        except RedirectedError:
            del facts_of(entry)["to_render"]
            if not is_certain:
                await self._rendering.learn(kind, sample._replace(is_decisive=True))
            raise
        await self._shortfalls.weigh(entry, snapshot, shown, has_gained)
        if is_certain:
            return page
        if kind not in self._kinds.proven:
            is_decisive = await self._comparison.differ_for_the_user(served.document, page.document)
            await self._rendering.learn(kind, sample._replace(is_decisive=is_decisive))
        if kind in self._kinds.proven or (why is Why.KIND and "passed_over" in entry.facts):
            return page
        if not (sample.added and self._kinds.needs_browser(kind)):
            if sample.added:
                facts_of(entry)["passed_over"] = True
            facts_of(entry)["as_served"] = True  # so that no row depends on which were the samples
            return served
        # If its kind proves to need no browser, the page's copies come as they were served.
        await self._records.claim(served.document.content_hash, entry.id)
        return page

    async def _read(self, served: Page, snapshot: Snapshot) -> Page:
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
        page = await self._extractor.page(served.entry, response, is_for_row=True)
        # Scripts take away a pager that they replace with scrolling, and rows that are out of view.
        links = page.document.links
        for written, text in (*served.document.links.items(), *snapshot.links.items()):
            url = resolve("about:blank", written, keeps_route=True)
            if url and is_http(url) and "%7B%7B" not in url and "{{" not in url:
                links.setdefault(url, text)
        if name := page.document.anchor_parameter:
            page.document.links = without_anchors(page.entry.url, links, name)
        return replace(page, served=served.document)


def _kind_of(url: str, markup: Markup) -> Kind:
    layout = repr([sorted(markup.scripts), sorted(markup.slots), markup.is_thin])
    return Kind(digest(layout)[:12], url_family(url))
