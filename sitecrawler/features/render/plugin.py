"""Joins the browser to a crawl."""

from collections.abc import Mapping
from contextlib import suppress

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.holds import HeldRow, Hold
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.render import Render
from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.downloads import Downloads
from sitecrawler.features.render.finding import find_browser
from sitecrawler.features.render.samples import Comparison
from sitecrawler.features.render.tracker import Rendering
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.meta import DOCUMENT
from sitecrawler.output.counts import Counts
from sitecrawler.page.document import TooNestedError


class RenderPlugin(Plugin):
    """Puts the rendered page in the served one's place, and holds pages that may yet need it."""

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        RenderConfig(config)
        find_browser(crawler.settings["SITECRAWLER_BROWSER"])

    def __init__(self, crawl: SiteCrawl) -> None:
        # These import Playwright, whose absence `check` has to name first.
        from sitecrawler.features.render.browser import Browser
        from sitecrawler.features.render.renderer import Renderer
        from sitecrawler.features.render.script_redirects import ScriptRedirects
        from sitecrawler.features.render.shortfalls import Shortfalls
        from sitecrawler.features.render.stage import RenderStage

        super().__init__(crawl)
        crawler, arguments, config = crawl.crawler, crawl.arguments, RenderConfig(crawl.config)
        jar, pacer, scope = crawl.jar, crawl.pacer, arguments.scope
        self._browser = browser = Browser(
            find_browser(crawler.settings["SITECRAWLER_BROWSER"]), config
        )
        self._rendering = Rendering(crawl.frontier, crawl.ledger)
        downloads = Downloads(crawler, arguments, pacer)
        self._stage = RenderStage(
            Renderer(browser, downloads, crawl.gate, jar, pacer, config, crawl.is_signed_in),
            self._rendering,
            crawl.parser,
            ScriptRedirects(crawler, crawl.admission.refusal_of_probe, jar),
            Shortfalls(downloads, self._rendering, scope, config),
            crawl.ledger,
            Comparison(scope, arguments.fields),
            config,
            arguments.get("render") is Render.ALWAYS,
        )
        crawl.prober.render = self._stage.look_again
        crawler.signals.connect(browser.close, signals.spider_closed)

    async def open(self, notes: Notes) -> None:
        self._rendering.restore(notes)
        await self._browser.start(notes)

    def progress(self, counts: Counts) -> Mapping[str, int]:
        waiting = counts.reasons[Reason.UNDECIDED]  # as most pages may, until the end
        renders = self._rendering.renders.total()
        return {"queue": counts.queued - waiting, "undecided": waiting, "rendered": renders}

    async def on_file(self, visit: Visit) -> None:
        """Render a page that the spider has requested for a callback of its own."""
        entry, response = visit.entry, visit.response
        is_whole_page = response.status == 200 and isinstance(response, HtmlResponse)
        if entry.callback and is_whole_page and entry.method == "GET":
            with suppress(TooNestedError):
                page = await self.crawl.parser.page(entry, response)
                visit.download = (await self._stage.run(page, visit.request)).response

    async def on_parse(self, visit: Visit, page: Page) -> Page | None:
        if visit.entry.method != "GET" or DOCUMENT in page.response.flags:
            return None
        page = await self._stage.run(page, visit.request)
        if "kind" in visit.entry.facts:
            visit.holds.add(Hold.REFETCH)
        return page

    async def before_release(self, before: float) -> bool:
        return await self._rendering.send_to_browser(before)

    async def on_release(self, row: HeldRow) -> results.Result | None:
        return results.Retry() if "to_render" in row.entry.facts else None
