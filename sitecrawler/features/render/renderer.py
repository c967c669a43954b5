"""Renders a response that the crawler has fetched. Importing this module imports Playwright."""

import asyncio
import math
from collections.abc import Collection
from typing import Any

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.render.browser import Browser
from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.downloads import Downloads
from sitecrawler.features.render.executable import find_browser
from sitecrawler.features.render.facts import facts_of
from sitecrawler.features.render.presses import ControlKinds
from sitecrawler.features.render.snapshot import Snapshot
from sitecrawler.features.render.tab import Tab
from sitecrawler.features.render.traffic import FetchedPage, Traffic
from sitecrawler.ledger import plain
from sitecrawler.ledger.records import Entry
from sitecrawler.page.media import decode, media_type
from sitecrawler.utils.headers import header
from sitecrawler.utils.urls import parse_url

_INHERITED = ("proxy", "bindaddress", "cookiejar", "dont_merge_cookies")


class Renderer:
    """Opens a tab for each response, and returns its snapshot."""

    def __init__(self, crawl: SiteCrawl, config: RenderConfig, downloads: Downloads) -> None:
        self.browser = Browser(find_browser(crawl.crawler.settings["SITECRAWLER_BROWSER"]), config)
        self._crawl = crawl
        self._config = config
        self._downloads = downloads
        self._kinds = ControlKinds()

    async def render(
        self,
        entry: Entry,
        request: Request,
        response: Response,
        links: Collection[str],
        layout: str,
    ) -> Snapshot:
        """Return a snapshot. Raise `RenderError`, or `StoppingError` once the run is ending."""
        source = FetchedPage(
            entry.url,
            _as_a_page(entry.url, response),
            response.ip_address,
            {name: plain.decode(entry.meta[name]) for name in _INHERITED if name in entry.meta},
            self._crawl.is_signed_in,
            links if self._crawl.arguments.follow else (),
            layout,
        )
        work = asyncio.create_task(self._render(source, facts_of(entry).get("was_stuck", False)))
        end = asyncio.create_task(self._crawl.pacer.sleep(math.inf))
        try:
            await asyncio.wait([work, end], return_when=asyncio.FIRST_COMPLETED)
            if end.done():  # the end of the run may have failed the page's requests
                end.result()
            return work.result()
        finally:
            work.cancel()
            end.cancel()
            await asyncio.gather(work, end, return_exceptions=True)

    async def _render(self, source: FetchedPage, is_alone: bool) -> Snapshot:
        snapshot = await self._load(source, is_alone)
        # The control that spoilt the page is not pressed again.
        return await self._load(source, is_alone) if snapshot.pressed.is_spoilt else snapshot

    async def _load(self, source: FetchedPage, is_alone: bool) -> Snapshot:
        async with self.browser.context(is_alone) as context:
            tab = Tab(context, Traffic(source, self._downloads, self._crawl.gate), self._config)
            return await tab.render(
                source.url, self._cookies_for(source), self._kinds, source.layout
            )

    def _cookies_for(self, source: FetchedPage) -> list[Any]:
        """Return the cookies that scripts may read. The jar adds the others to each request."""
        pairs = (
            []
            if source.meta.keys() - {"proxy", "bindaddress"}
            else self._crawl.jar.for_scripts(source.url)
        )
        home = parse_url(source.url).origin + "/"
        return [{"name": name, "value": value, "url": home} for name, value in pairs]


def _as_a_page(url: str, response: Response) -> Response:
    """Return a response that the browser will read as HTML, in the encoding that we detected."""
    content_type = header(response.headers, "Content-Type")
    media = media_type(content_type)
    media = media if media == "application/xhtml+xml" else "text/html"
    headers = response.headers.copy()
    headers["Content-Type"] = f"{media}; charset=utf-8"
    html, codec = decode(response.body, content_type, url)
    if codec != "utf-8":  # keep the encoding, which its scripts are likely to share
        headers["Content-Type"] = content_type if media in content_type else media
    body = html.encode() if codec == "utf-8" else response.body
    return Response(url, status=200, headers=headers, body=body)
