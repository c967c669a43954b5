"""The spider `site`, and the base of a user's own."""

import inspect
from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.config.arguments import SPIDER, among_a_subclasses
from sitecrawler.engine.addon import SiteCrawl
from sitecrawler.engine.parts import part
from sitecrawler.extract.media import is_html
from sitecrawler.fetch.meta import header
from sitecrawler.model.records import Entry
from sitecrawler.stages.callbacks import current
from sitecrawler.stages.extract import Rows

_AFTER_OTHER_ADDONS = 1_000_000


class SiteSpider(Spider):
    """Crawls a whole site. `parse` gets each page, whose links are followed whatever it does."""

    name = SPIDER
    custom_settings: dict[str, Any] | None = {}  # noqa: RUF012
    __given: dict[str, Any]

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.__given = kwargs
        crawler.settings.set_in_component_priority_dict("ADDONS", SiteCrawl, _AFTER_OTHER_ADDONS)
        return spider

    def crawl_arguments(self) -> dict[str, object]:
        kind, given = type(self), self.__given
        if kind is SiteSpider:
            return given
        attributes = {name: getattr(kind, name, None) for name in dir(kind)} | given | vars(self)
        if not attributes.get("start_url") and (urls := attributes.get("start_urls")):
            attributes["start_url"] = urls if isinstance(urls, str) else next(iter(urls))
        declared = {*dir(kind), *inspect.signature(kind).parameters}
        return among_a_subclasses(given, attributes, declared)

    async def start(self) -> AsyncIterator[Any]:
        """The start URL is queued whatever this yields."""
        urls = getattr(self, "start_urls", ())
        for url in () if isinstance(urls, str) else urls:
            yield Request(url)

    async def parse(self, response: Response, **kwargs: Any) -> Any:
        """The standard row, or None if the response is no HTML."""
        if not is_html(header(response, "Content-Type"), response.body):
            return None
        entry, page = current.get() or (None, None)
        if entry is None or (page is None and response.url != entry.url):
            entry = Entry("", response.url)
        return await part(self.crawler, Rows).of(response, entry, page)
