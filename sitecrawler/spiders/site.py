"""The spider `site`, which is also the base class for a user's own."""

import inspect
from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.cli.conclusion import Concluder
from sitecrawler.config.arguments import SITE, SpiderKind, among_a_subclasses
from sitecrawler.core.callbacks import current
from sitecrawler.core.lookup import find_crawl
from sitecrawler.core.parser import lone_row
from sitecrawler.ledger.records import Entry
from sitecrawler.net.meta import DOCUMENT
from sitecrawler.page.media import is_html
from sitecrawler.spiders.addon import ProjectAddon
from sitecrawler.utils.headers import header

_AFTER_OTHER_ADDONS = 1_000_000


class SiteSpider(Spider):
    """A spider for a whole site. `parse` gets each page, and links are followed regardless."""

    name = SITE.name
    custom_settings: dict[str, Any] | None = {}  # noqa: RUF012
    concluder: Concluder
    __given: dict[str, Any]

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        concluder = Concluder(crawler)  # first, so that the spider's handlers find its stats
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.__given, spider.concluder = kwargs, concluder
        # `scrapy shell`, `fetch` and `parse` borrow the spider for one URL, and want no crawl.
        settings = crawler.settings
        if not (settings.frozen or cls.start.__module__.startswith("scrapy.commands.")):
            settings.set_in_component_priority_dict("ADDONS", ProjectAddon, _AFTER_OTHER_ADDONS)
        return spider

    def describe_crawl(self) -> tuple[dict[str, object], SpiderKind]:
        """Return the crawl's arguments among the spider's, and what kind of spider this is."""
        kind, given = type(self), self.__given
        if kind is SiteSpider:
            return given, SITE
        attributes = {name: getattr(kind, name, None) for name in dir(kind)} | given | vars(self)
        if not attributes.get("start_url") and (urls := getattr(self, "start_urls", None)):
            urls = sorted(urls) if isinstance(urls, set) else urls  # the first names the crawl
            attributes["start_url"] = urls if isinstance(urls, str) else list(urls)
        declared = {*dir(kind), *inspect.signature(kind).parameters}
        own = SpiderKind(
            self.name, is_subclass=True, has_own_start=kind.start is not SiteSpider.start
        )
        return among_a_subclasses(given, attributes, declared), own

    async def start(self) -> AsyncIterator[Any]:
        """Yield `start_urls`. If an override omits the start URL, it is fetched afterwards."""
        urls = getattr(self, "start_urls", None) or ()
        for url in () if isinstance(urls, str) else urls:
            yield Request(url)

    async def parse(self, response: Response, **kwargs: Any) -> Any:
        """Return the standard row, or None if the response is not a page."""
        is_page = is_html(header(response.headers, "Content-Type"), response.body)
        if not (is_page or DOCUMENT in response.flags):
            return None
        entry, page = current.get() or (None, None)
        if entry is None or (page is None and response.url != entry.url):
            entry = Entry("", response.url)
        if crawl := find_crawl(self.crawler):
            return await crawl.row_builder.of(response, entry, page)
        return lone_row(response, entry)
