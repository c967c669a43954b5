"""Scrapy's feed exports, made to hold the whole crawl once, or to say why they cannot."""

import asyncio
import os
import reprlib
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FileFeedStorage

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.feeds import cannot_write, local_path
from sitecrawler.engine.parts import part
from sitecrawler.frontier.closing import Closer
from sitecrawler.model.ending import Ending
from sitecrawler.model.errors import ExitCode, RefusedError
from sitecrawler.reports.tables import stored_items
from sitecrawler.store.protocols import Ledger
from sitecrawler.store.sqlite.archive import SqliteArchive
from sitecrawler.store.sqlite.folder import damaged
from sitecrawler.utils.log import logger

_MOST_CLOSING = 16


class WholeCrawlFeeds(FeedExporter):
    """A resumed crawl's feed begins with the stored pages, since a kill loses buffered rows."""

    def __init__(self, crawler: Crawler) -> None:
        try:
            super().__init__(crawler)
        except NotConfigured:
            # Scrapy would drop every feed for the one whose storage lacks a library.
            for uri, options in self.feeds.items():
                try:
                    self._get_storage(uri, options)
                except (NotConfigured, KeyError) as error:
                    raise RefusedError(f"The feed {uri} cannot be written: {error}.") from None
            raise
        ledger = part(crawler, Ledger)
        self._folder = None if ledger.fleet else ledger.name
        self._keeps_variants = part(crawler, Arguments).keeps_variants
        self._closer = part(crawler, Closer)
        self._unclosed: set[FeedSlot] = set()
        crawler.signals.connect(self._slot_closed, signals.feed_slot_closed)
        self._has_failed = False
        self.uris: list[str] = []
        self.left_alone: set[str] = set()
        self._locks: list[IO[bytes]] = []
        if ledger.fleet:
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

    async def open_spider(self, spider: Spider) -> None:  # type: ignore[override]
        try:
            super().open_spider(spider)
        except Exception as error:
            self._fail(", ".join(self.feeds), error)
        for item in self._stored_items():
            self.item_scraped(item, spider)
            # A full batch is closed by a task, and holds its file until then.
            while len(self._pending_close_tasks) > _MOST_CLOSING:
                await asyncio.sleep(0.001)

    def item_scraped(self, item: Any, spider: Spider) -> None:
        try:
            if not self._has_failed:
                slots = self.slots  # a full batch's is replaced
                super().item_scraped(item, spider)
                self._unclosed.update(slot for slot in slots if slot.itemcount)
        except OSError as error:  # Scrapy would log it for each item, and report success
            self._fail(", ".join(slot.uri for slot in self.slots), error)
        except Exception as error:
            self._has_failed = True
            message = (
                f"The feed cannot take the item {reprlib.repr(item)}: {error!r}. "
                "Give it text for names, and values that the feed's format has."
            )
            self._closer.stop(Ending("feed_error", ExitCode.FAILED, message))

    async def close_spider(self, spider: Spider) -> None:
        """Scrapy would log a late error with its traceback, or lose it, and report success."""
        self.uris = [slot.uri for slot in self.slots]
        self.slots = [slot for slot in self.slots if not self._leaves(slot) and self._finish(slot)]
        await super().close_spider(spider)
        stats = self.crawler.stats.get_stats()
        if self._unclosed or any(name.startswith("feedexport/failed_count/") for name in stats):
            uris = [slot.uri for slot in self._unclosed] or self.uris
            self._fail(", ".join(uris), "its storage failed")

    def _leaves(self, slot: FeedSlot) -> bool:
        """An earlier run's file is worth more than an empty one."""
        ending = self._closer.ending
        has_failed = ending and ending.code in (ExitCode.FAILED, ExitCode.USAGE)
        path = local_path(slot.uri)
        has_rows = path and path.is_file() and path.stat().st_size
        if slot.file is None and (has_failed or (self._folder is None and has_rows)):
            self.left_alone.add(slot.uri)
        return slot.uri in self.left_alone

    def _finish(self, slot: FeedSlot) -> bool:
        try:
            if slot.file or (slot.store_empty and slot.batch_id == 1):
                self._unclosed.add(slot)
            if slot.file and slot.itemcount and isinstance(slot.storage, FileFeedStorage):
                slot.finish_exporting()
                slot.file.flush()
        except Exception as error:
            self._fail(slot.uri, error)
            if slot.file:
                with suppress(OSError):
                    slot.file.close()
            return False
        return True

    def _slot_closed(self, slot: FeedSlot) -> None:
        self._unclosed.discard(slot)

    def _stored_items(self) -> Iterator[Any]:
        if self._folder is None or self._closer.ending:
            return
        try:
            with closing(SqliteArchive(self._folder)) as archive:
                for _, _, items, _ in stored_items(archive, self._keeps_variants):
                    yield from items
        except sqlite3.DatabaseError as error:
            raise damaged(Path(self._folder), str(error)) from None

    def _fail(self, place: str, cause: object) -> None:
        self._has_failed = True
        message = cannot_write(f"the feed {place}", getattr(cause, "strerror", None) or cause)
        self._closer.stop(Ending("feed_error", ExitCode.FAILED, message))
