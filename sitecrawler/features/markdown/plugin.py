"""Joins the folder of Markdown to a crawl."""

from collections.abc import Iterable, Sequence
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.rows import Row
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.markdown.pages import MarkdownPages, check_folder
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.stores import reading


class MarkdownPlugin(Plugin):
    """Offers each row's text to the folder, and completes the folder if the run succeeds."""

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        check_folder(arguments.get("markdown_dir"))

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        refresh, is_shared = crawl.plugins.get("refresh"), crawl.ledger.fleet is not None
        self._earlier: StoredCrawl | None = refresh.earlier if refresh else None
        self._pages = MarkdownPages(
            crawl.arguments,
            crawl.has_standard_rows,
            is_shared,
            crawl.config.store_html,
            self._earlier,
        )
        crawl.crawler.signals.connect(self._commit, signals.engine_stopped)

    async def open(self, notes: Notes) -> None:
        await self._pages.open(notes)

    async def on_row(self, row: Row, items: Sequence[Any]) -> None:
        await self._pages.publish(self.crawl.pool.run, row.entry, row.base, row.html, items)

    async def close(self) -> None:
        crawl = self.crawl
        if await crawl.verdict.settle():
            await crawl.ledger.flush()
            with reading(crawl.crawler.settings, crawl.ledger.name) as archive:
                self._pages.complete(StoredCrawl(archive), self._earlier)

    def summary(self) -> Iterable[str]:
        return [self._pages.summary]

    def _commit(self) -> None:
        self.crawl.closer.if_succeeded(self._pages.commit)
        self._pages.close()
