"""Scrapy's feed exports, made to hold the whole crawl once, or to say why they cannot."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FileFeedStorage

from sitecrawler.config.feeds import cannot_write, local_path
from sitecrawler.frontier.frontier import run_of
from sitecrawler.model.ending import Ending
from sitecrawler.model.errors import ExitCode
from sitecrawler.model.records import unpack_item
from sitecrawler.store.sqlite.archive import SqliteArchive
from sitecrawler.store.sqlite.folder import damaged
from sitecrawler.utils.log import logger


class WholeCrawlFeeds(FeedExporter):
    """A resumed crawl's feed begins with the stored pages, since a kill loses buffered rows."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = run_of(crawler)
        self._has_failed = False
        self.left_alone: set[str] = set()
        self._locks: list[IO[bytes]] = []
        if self._run.ledger.fleet:
            for uri in list(self.feeds):
                self._keep_apart(uri)
        # A damaged page has to be met while the last run's feed is still whole.
        for _ in self._stored_items():
            pass

    def _keep_apart(self, uri: str) -> None:
        """Workers started in one folder would write over each other's rows."""
        path = local_path(uri)
        if sys.platform == "win32" or path is None or "%(" in uri:
            return
        import fcntl

        if path.exists() and not path.is_file():
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._locks.append(file := path.open("ab"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            own = str(path.with_stem(f"{path.stem}-{os.getpid()}"))
            self.feeds[own], self.filters[own] = self.feeds.pop(uri), self.filters.pop(uri)
            logger.warning("Another worker is writing %s, so this one writes %s", path, own)
        except OSError:
            pass  # writing will meet any error that matters, and name it

    def open_spider(self, spider: Spider) -> None:
        try:
            super().open_spider(spider)
        except Exception as error:
            self._fail(", ".join(self.feeds), error)
        for item in self._stored_items():
            self.item_scraped(item, spider)

    def item_scraped(self, item: Any, spider: Spider) -> None:
        try:
            if not self._has_failed:
                super().item_scraped(item, spider)
        except Exception as error:  # Scrapy would log it for each item, and report success
            self._fail(", ".join(slot.uri for slot in self.slots), error)

    async def _close_slot(self, slot: FeedSlot, spider: Spider) -> None:
        has_failed = self._run.ending and self._run.ending.code is ExitCode.FAILED
        path = local_path(slot.uri)
        has_rows = path and path.is_file() and path.stat().st_size
        if slot.file is None and (has_failed or (self._run.ledger.fleet and has_rows)):
            self.left_alone.add(slot.uri)
            return  # an earlier run's file is worth more than an empty one
        failures = f"feedexport/failed_count/{type(slot.storage).__name__}"
        before = self.crawler.stats.get_value(failures)
        try:
            if slot.itemcount and isinstance(slot.storage, FileFeedStorage):
                # Scrapy would log a late error with its traceback, and go on.
                slot.finish_exporting()
                self._get_file(slot).close()
            await super()._close_slot(slot, spider)
        except Exception as error:
            self._fail(slot.uri, error)
        if self.crawler.stats.get_value(failures) != before:
            self._fail(slot.uri, "its storage failed")

    def _stored_items(self) -> Iterator[dict[str, Any]]:
        ledger = self._run.ledger
        if ledger.fleet or self._run.ending:
            return
        try:
            with closing(SqliteArchive(ledger.name)) as archive:
                for _, kept in archive.stored("item"):
                    if kept.item:
                        yield unpack_item(kept.item)
        except sqlite3.DatabaseError as error:
            raise damaged(Path(ledger.name), str(error)) from None

    def _fail(self, place: str, cause: object) -> None:
        self._has_failed = True
        message = cannot_write(f"the feed {place}", getattr(cause, "strerror", None) or cause)
        self._run.stop(Ending("feed_error", ExitCode.FAILED, message))
