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
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FileFeedStorage, ItemFilter
from scrapy.utils.misc import load_object

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.feeds import cannot_write, is_device, is_sitemap, local_path
from sitecrawler.engine.parts import part
from sitecrawler.frontier.closing import Closer
from sitecrawler.model.ending import Ending
from sitecrawler.model.errors import CrawlError, ExitCode, RefusedError
from sitecrawler.reports.tables import stored_items
from sitecrawler.store.protocols import Ledger
from sitecrawler.store.sqlite.archive import SqliteArchive
from sitecrawler.store.sqlite.folder import damaged
from sitecrawler.store.stores import reading
from sitecrawler.utils.log import logger

_MOST_CLOSING = 16


class _NoItem(ItemFilter):
    def accepts(self, item: Any) -> bool:
        return False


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
        self._crawl = ledger.name
        self._folder = None if ledger.fleet else ledger.name
        self._keeps_variants = part(crawler, Arguments).keeps_variants
        self._closer = part(crawler, Closer)
        self._unclosed: set[FeedSlot] = set()
        crawler.signals.connect(self._slot_closed, signals.feed_slot_closed)
        self._has_failed = False
        self.uris: list[str] = []
        self.shares: set[str] = set()  # those that have one worker's rows
        self.left_alone: set[str] = set()
        self._locks: list[IO[bytes]] = []
        for uri, options in self.feeds.items():
            if is_sitemap(options["format"], self.settings):
                self.filters[uri] = _NoItem(None)  # it is written from the ledger, at the end
            elif options["format"] == "xml" and Path(uri).name == "sitemap.xml":
                logger.warning("%s will hold the rows as XML. For a sitemap, add :sitemap", uri)
        if ledger.fleet:
            for uri in list(self.feeds):
                self._keep_apart(uri)
        # A damaged page has to be met while the last run's feed is still whole.
        for _ in self._stored_items():
            pass

    def _load_components(self, setting_prefix: str) -> dict[str, Any]:
        """Scrapy would import every format, and not only those of this crawl."""
        if setting_prefix != "FEED_EXPORTERS":
            return super()._load_components(setting_prefix)
        paths = self.settings.getwithbase(setting_prefix)
        return {feed["format"]: load_object(paths[feed["format"]]) for feed in self.feeds.values()}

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
        except CrawlError as error:
            self._fail("", error)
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
        if self._folder is None:
            self.shares = {slot.uri for slot in self.slots if not isinstance(slot.filter, _NoItem)}
        self.slots = [slot for slot in self.slots if await self._fill_sitemap(slot)]
        self.slots = [slot for slot in self.slots if not self._leaves(slot) and self._finish(slot)]
        await super().close_spider(spider)
        stats = self.crawler.stats.get_stats()
        if self._unclosed or any(name.startswith("feedexport/failed_count/") for name in stats):
            uris = [slot.uri for slot in self._unclosed] or self.uris
            self._fail(", ".join(uris), "its storage failed")

    async def _fill_sitemap(self, slot: FeedSlot) -> bool:
        """False if that failed. Only the ledger knows which pages are indexable."""
        if not isinstance(slot.filter, _NoItem) or self._run_has_failed:
            return True
        from sitecrawler.reports.indexable import IndexablePages

        path = local_path(slot.uri)
        try:
            with reading(self.settings, self._crawl) as archive:
                for row in (pages := IndexablePages(archive)):
                    slot.start_exporting()
                    exporter: Any = slot.exporter
                    if not slot.itemcount and path and not is_device(path):
                        exporter.path = path
                    exporter.export_item(row)
                    slot.itemcount += 1
                    if slot.itemcount % 100 == 0:
                        await asyncio.sleep(0)  # so that an interrupt is heard
                for warning in pages.warnings():
                    logger.warning("%s", warning)
        except Exception as error:
            self._fail(slot.uri, error)
            return False
        return True

    @property
    def _run_has_failed(self) -> bool:
        ending = self._closer.ending
        return ending is not None and ending.code in (ExitCode.FAILED, ExitCode.USAGE)

    def _leaves(self, slot: FeedSlot) -> bool:
        """An earlier run's file is worth more than an empty one."""
        path = local_path(slot.uri)
        has_rows = path and path.is_file() and path.stat().st_size
        if slot.file is None and (self._run_has_failed or (self._folder is None and has_rows)):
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
        if type(slot.exporter).__module__.startswith("sitecrawler."):
            for warning in getattr(slot.exporter, "warnings", ()):
                logger.warning("%s", warning)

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
        message = str(cause) if isinstance(cause, CrawlError) else message
        self._closer.stop(Ending("feed_error", ExitCode.FAILED, message))
