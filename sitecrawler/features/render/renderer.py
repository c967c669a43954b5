"""Renders an answer that the crawler has fetched."""

import asyncio
import math
from typing import Any

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.gate import Gate
from sitecrawler.features.render.browser import Browser
from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.downloads import Downloads
from sitecrawler.features.render.facts import facts_of
from sitecrawler.features.render.tab import Snapshot, Tab
from sitecrawler.features.render.traffic import Source, Traffic
from sitecrawler.ledger import plain
from sitecrawler.ledger.records import Entry
from sitecrawler.net.cookies import Jar
from sitecrawler.net.pacing import Pacer
from sitecrawler.page.media import decode, media_type
from sitecrawler.utils.headers import header
from sitecrawler.utils.urls import parse_url

_INHERITED = ("proxy", "bindaddress", "cookiejar", "dont_merge_cookies")


class Renderer:
    def __init__(
        self,
        browser: Browser,
        downloads: Downloads,
        gate: Gate,
        jar: Jar,
        pacer: Pacer,
        config: RenderConfig,
        is_signed_in: bool,
    ) -> None:
        self._is_signed_in = is_signed_in
        self._browser = browser
        self._downloads = downloads
        self._gate = gate
        self._jar = jar
        self._pacer = pacer
        self._config = config

    async def render(self, entry: Entry, request: Request, response: Response) -> Snapshot:
        """Raises `RenderError`, or `StoppingError` as soon as the run is ending."""
        source = Source(
            entry.url,
            _as_a_page(entry.url, response),
            None if request.meta.get("proxy") else response.ip_address,
            {name: plain.decode(entry.meta[name]) for name in _INHERITED if name in entry.meta},
            self._is_signed_in,
        )
        work = asyncio.create_task(self._render(source, facts_of(entry).get("was_stuck", False)))
        end = asyncio.create_task(self._pacer.sleep(math.inf))
        try:
            await asyncio.wait([work, end], return_when=asyncio.FIRST_COMPLETED)
            if end.done():  # which may have failed the page's requests
                end.result()
            return work.result()
        finally:
            work.cancel()
            end.cancel()
            await asyncio.gather(work, end, return_exceptions=True)

    async def _render(self, source: Source, is_alone: bool) -> Snapshot:
        async with self._browser.profile(is_alone) as context:
            tab = Tab(context, Traffic(source, self._downloads, self._gate), self._config)
            return await tab.render(source.url, self._cookies_for(source))

    def _cookies_for(self, source: Source) -> list[Any]:
        """Those that scripts may read. The jar adds the others to each request on its way."""
        pairs = (
            []
            if source.meta.keys() - {"proxy", "bindaddress"}
            else self._jar.for_scripts(source.url)
        )
        home = parse_url(source.url).origin + "/"
        return [{"name": name, "value": value, "url": home} for name, value in pairs]


def _as_a_page(url: str, response: Response) -> Response:
    """So that the browser reads it as HTML, and in the encoding that the crawler has."""
    content_type = header(response.headers, "Content-Type")
    media = media_type(content_type)
    media = media if media == "application/xhtml+xml" else "text/html"
    headers = response.headers.copy()
    headers["Content-Type"] = f"{media}; charset=utf-8"
    html, codec = decode(response.body, content_type, url)
    if codec != "utf-8":  # its scripts are likely to be in the same
        headers["Content-Type"] = content_type if media in content_type else media
    body = html.encode() if codec == "utf-8" else response.body
    return Response(url, status=200, headers=headers, body=body)
