"""Requests that test a guess about the site. Their answers are no pages of the crawl."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.net.failures import ends_the_run
from sitecrawler.net.meta import HTML_ONLY, own_request
from sitecrawler.page.document import Document, parse_document
from sitecrawler.utils.headers import header
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import escape_bytes
from sitecrawler.utils.urls import resolve

# Gives the page as a browser shows it, if it needs one or the last argument says so.
Render = Callable[[Request, Response, Document, bool], Awaitable[Document]]


class Answer(NamedTuple):
    status: int  # 0 after any failure
    page: Document | None = None
    location: str = ""


class Prober:
    def __init__(self, crawler: Crawler, max_nesting: int) -> None:
        self._crawler = crawler
        self._max_nesting = max_nesting
        self.render: Render | None = None

    async def fetch(
        self,
        url: str,
        purpose: str,
        was_rendered: bool = False,
        meta: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
    ) -> Answer:
        logger.info("Fetching %s %s", url, purpose)
        request = own_request(url, {HTML_ONLY: True, "dont_cache": True, **(meta or {})})
        request.headers.update(headers or {})
        try:
            response = await self._crawler.engine.download_async(request)
            if response.status != 200:
                location = resolve(url, escape_bytes(response.headers.get("Location") or b""))
                return Answer(response.status, location=location or "")
            content_type = header(response.headers, "Content-Type")
            render, nesting = self.render, self._max_nesting
            page = parse_document(response.body, url, content_type, nesting, None, bool(render))
            return Answer(
                200, await render(request, response, page, was_rendered) if render else page
            )
        except BaseException as error:
            if ends_the_run(error):
                raise
            return Answer(0)
