"""Extends Scrapy's feed exports so that a feed holds each row of the whole crawl exactly once."""

import asyncio
import logging
import os
import reprlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import (
    FeedExporter,
    FeedSlot,
    FileFeedStorage,
    ItemFilter,
    StdoutFeedStorage,
    apply_uri_params,
)
from scrapy.utils.defer import ensure_awaitable

from sitecrawler.config.feeds import IS_DEFAULT, is_index, local_path
from sitecrawler.config.writable import cannot_write
from sitecrawler.core.lookup import crawl_of
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.sqlite.archive import SqliteArchive
from sitecrawler.ledger.sqlite.folder import damaged
from sitecrawler.ledger.stores import DRAFTS, reading
from sitecrawler.output.destinations import Destination, LocalFiles, Upload
from sitecrawler.output.tables import stored_items
from sitecrawler.utils.errors import CrawlError, ExitCode, RefusedError
from sitecrawler.utils.files import is_device, with_tag
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted, without_passwords
from sitecrawler.utils.url_keys import digest

if TYPE_CHECKING:
    from sitecrawler.ledger.redis.ledger import RedisLedger
    from sitecrawler.output.shares import Share

_MOST_CLOSING = 16
# With a feed's key appended, the note of the tag that was added to its default name.
_TAG = "feed "
# With a digest of a feed's path appended, the note of the inodes that hold this crawl's rows.
_INODES = "inodes "


class _IndexFilter(ItemFilter):
    """The filter of a sitemap or an llms.txt. It takes no item, as they come from the ledger."""

    def accepts(self, item: Any) -> bool:
        return False


class _Storage:
    """A wrapper of a slot's storage, which lets the feed's destination choose the file."""

    def __init__(self, destination: Destination, slot: FeedSlot) -> None:
        self.own = slot.storage
        self.store = self.own.store
        self.open: Callable[[Spider], IO[bytes]] = partial(destination.open, slot.uri, self.own)


class WholeCrawlFeeds(FeedExporter):
    """A feed exporter that covers resumed crawls, and fails the run if a feed cannot be written.

    A resumed crawl's feed begins with the stored pages, since a kill loses buffered rows. A feed
    replaces an earlier one only if the run succeeds.
    """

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
        self._ledger = crawl_of(crawler).ledger
        self._keeps_variants = crawl_of(crawler).arguments.keeps_variants
        self._closer = crawl_of(crawler).closer
        self._has_failed = False
        self._share: Share | None = None
        self._has_new_items = False
        self._destinations: dict[str, Destination] = {}  # by the feed's URI template
        # The finished slots of each feed that wait to be committed.
        self._held: dict[str, list[FeedSlot]] = {uri: [] for uri in self.feeds}
        self.summary_lines: list[str] = []  # one for each feed
        for uri, options in self.feeds.items():
            if is_index(options["format"], self.settings):
                self.filters[uri] = _IndexFilter(None)
            elif options["format"] == "xml" and Path(uri).name == "sitemap.xml":
                logger.warning("%s will hold the rows as XML. For a sitemap, add :sitemap", uri)
        # A damaged page is refused before the run changes the ledger.
        for _ in self._stored_items():
            pass

    async def open_spider(self, spider: Spider) -> None:  # type: ignore[override]
        if self._closer.ending:
            return
        with self._closer.on_error():
            notes = await self._ledger.notes()
            if self._ledger.fleet:
                from sitecrawler.output.shares import Share

                self._share = Share(cast("RedisLedger", self._ledger), notes)
            try:
                # Local files come first, as their locks tell best whose share this worker has.
                for uri in sorted(self.feeds, key=lambda uri: not local_path(uri)):
                    self._destinations[uri] = await self._destination(uri, spider, notes)
                super().open_spider(spider)
            except Exception as error:
                self._fail(", ".join(self.feeds), error)
                return
            if self._share:
                await self._share.open()
            for count, item in enumerate(self._stored_items(), 1):
                self._export(item, spider)
                # A full batch is closed by a task, and holds its file until then.
                while len(self._pending_close_tasks) > _MOST_CLOSING:
                    await asyncio.sleep(0.001)
                if self._share and count % 100 == 0:
                    await asyncio.sleep(0)  # so that the worker's heartbeat goes on
            for files in () if self._share else self._destinations.values():
                if isinstance(files, LocalFiles):
                    note = _INODES + digest(ascii(files.path.absolute()))
                    files.is_own = files.path.stat().st_ino in notes.get(note, ())
                    await self._ledger.note(note, files.own_inodes())

    async def _destination(self, template: str, spider: Spider, notes: Notes) -> Destination:
        options, share = self.feeds[template], self._share
        uri = apply_uri_params(template, self._get_uri_params(spider, options["uri_params"]))
        storage, path = type(self._get_storage(uri, options)), local_path(uri)
        is_dated = "%(time)" in template or "%(batch_time)" in template  # so its name is new
        name = template if is_dated else uri
        key = digest(ascii(os.path.abspath(name) if path else without_passwords(name)))
        token = digest(str(notes["began"]))[:8]
        has_share = not isinstance(self.filters[template], _IndexFilter)
        if storage is FileFeedStorage and path and not is_device(path):
            tags = share.tags_of(key) if share else notes.get(_TAG + key, [])
            files = LocalFiles(path, options, token, [] if is_dated else tags)
            if share and has_share and is_dated:
                share.take_stream(key)
            elif share and has_share:
                share.take_file(key, files.tag, files.path)
                files.remark_on_older_shares(notes["began"])
            elif options.get(IS_DEFAULT):
                await self._ledger.note(_TAG + key, [files.tag])
            return files
        if share and has_share:
            share.take_stream(key)
        if is_dated or storage is FileFeedStorage or issubclass(storage, StdoutFeedStorage):
            return Destination()
        tag = await share.tag_for_upload(key) if share and has_share else ""
        return Upload(self.settings["FEED_TEMPDIR"], token, tag)

    def _start_new_batch(
        self,
        batch_id: int,
        uri: str,
        feed_options: dict[str, Any],
        spider: Spider,
        uri_template: str,
    ) -> FeedSlot:
        destination = self._destinations[uri_template]
        uri = with_tag(uri, destination.tag)
        slot = super()._start_new_batch(batch_id, uri, feed_options, spider, uri_template)
        slot.storage = _Storage(destination, slot)
        return slot

    def item_scraped(self, item: Any, spider: Spider) -> None:
        self._has_new_items = True
        self._export(item, spider)

    def _export(self, item: Any, spider: Spider) -> None:
        try:
            if not self._has_failed:
                super().item_scraped(item, spider)
                for slot in self.slots:
                    if slot.file:
                        slot.file.flush()  # for `tail`, and so that a kill loses few rows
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
        """Finish all feeds, and only then let any of them replace an earlier one."""
        slots, self.slots = self.slots, []
        await asyncio.gather(*cast("list[asyncio.Task[None]]", self._pending_close_tasks))
        for slot in slots:
            if await self._fill_index(slot) and not self._is_left_alone(slot):
                await self._close_slot(slot, spider)
        # Uploads come first, as they are likelier to fail.
        for uri, destination in reversed(self._destinations.items()):
            await self._commit(uri, destination)
            destination.release(keeps_rows=not self._has_failed)
        self.summary_lines = list(map(self._summary_line, slots))
        for slot, line in zip(slots, self.summary_lines, strict=True):
            destination = self._destinations[slot.uri_template]
            is_behind = (
                destination.is_held and destination.remarks and not self._closer.has_succeeded
            )
            if is_behind and not logger.isEnabledFor(logging.INFO):  # so no summary is printed
                logger.warning("The run did not succeed. Feed: %s", without_passwords(line))
        if self._share:
            await self._close_share(self._share)
        await super().close_spider(spider)

    async def _fill_index(self, slot: FeedSlot) -> bool:
        """Fill a sitemap or an llms.txt from the ledger. Return False if it must not be written."""
        destination = self._destinations[slot.uri_template]
        if not isinstance(slot.filter, _IndexFilter):
            return True
        if self._run_has_failed or (destination.is_held and not self._closer.has_succeeded):
            return False
        from sitecrawler.output.indexable import pages_for

        try:
            slot.start_exporting()
            exporter: Any = slot.exporter
            if isinstance(destination, LocalFiles):
                exporter.path = destination.path
                exporter.files = destination.files if destination.is_held else None
            with reading(self.settings, self._ledger.name) as archive:
                for row in (pages := pages_for(slot.format, archive)):
                    exporter.export_item(row)
                    slot.itemcount += 1
                    if slot.itemcount % 100 == 0:
                        await asyncio.sleep(0)  # so that an interrupt is handled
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

    def _is_left_alone(self, slot: FeedSlot) -> bool:
        """Return whether a feed with no rows is skipped, rather than written empty."""
        is_held = self._destinations[slot.uri_template].is_held
        is_share = self._share is not None and not self._share.was_outdated
        is_in_vain = is_held and (is_share or not self._closer.has_succeeded)
        return slot.file is None and (self._run_has_failed or is_in_vain)

    async def _close_slot(self, slot: FeedSlot, spider: Spider) -> None:
        """Close a slot, and fail the run on an error that Scrapy would only log or lose."""
        if not (slot.file or (slot.store_empty and slot.batch_id == 1)):
            return
        try:
            slot.start_exporting()
            slot.finish_exporting()
            file = self._get_file(slot)
            if self._destinations[slot.uri_template].is_held:
                file.close()
                self._held[slot.uri_template].append(slot)
            else:
                await ensure_awaitable(slot.storage.store(file))
                await self._announce(slot)
        except Exception as error:
            self._fail(slot.uri, error)
            self._count(slot, "failed")
            with suppress(OSError, ValueError):
                if slot.file:
                    slot.file.close()

    async def _commit(self, uri: str, destination: Destination) -> None:
        held, share = self._held[uri], self._share
        is_repeat = share and share.was_whole and not self._has_new_items
        is_share = not isinstance(self.filters[uri], _IndexFilter)
        if is_repeat and is_share and isinstance(destination, LocalFiles):
            destination.files.discard()  # the last run has written these very rows
            return
        # A crawl that ends with URLs unread still has more than its own earlier run had.
        is_at_its_end = self._closer.ending is not None and self._closer.ending.is_at_its_end
        if not (self._closer.has_succeeded or (is_at_its_end and destination.is_own and held)):
            return
        try:
            await destination.commit(held)
        except Exception as error:
            self._fail(uri, error)
            for slot in held:
                self._count(slot, "failed")
        else:
            for slot in held:
                await self._announce(slot)

    async def _announce(self, slot: FeedSlot) -> None:
        """Count and signal a slot whose rows have reached their destination."""
        self._count(slot, "success")
        if type(slot.exporter).__module__.startswith("sitecrawler."):
            for warning in getattr(slot.exporter, "warnings", ()):
                logger.warning("%s", warning)
        slot.storage = cast(_Storage, slot.storage).own
        await self.crawler.signals.send_catch_log_async(signals.feed_slot_closed, slot=slot)

    def _count(self, slot: FeedSlot, result: str) -> None:
        storage = type(cast(_Storage, slot.storage).own).__name__
        self.crawler.stats.inc_value(f"feedexport/{result}_count/{storage}")

    def _summary_line(self, slot: FeedSlot) -> str:
        destination = self._destinations[slot.uri_template]
        is_share = self._share and not isinstance(slot.filter, _IndexFilter)
        remarks = "; ".join(["this worker's share"] * bool(is_share) + destination.remarks)
        name = with_tag(slot.uri_template, destination.tag) if slot.batch_id > 1 else slot.uri
        return f"{name} ({remarks})" if remarks else name

    async def _close_share(self, share: "Share") -> None:
        reason = self._closer.ending.reason if self._closer.ending else ""
        if reason == "state_error":
            return
        if not self._closer.has_succeeded:
            is_held = self._has_failed or any(self._held.values())
            share.close("held" if is_held else "unfinished")
            return
        share.close("whole")
        is_over = reason in ("finished", "page_cap")  # for the others too
        patience = self.settings.getfloat("SITECRAWLER_LEASE_TIMEOUT") * is_over
        with suppress(CrawlError), reading(self.settings, self._ledger.name) as archive:
            if hosts := await share.others_left_open(archive, patience):
                logger.warning(
                    "The feeds of %s on %s may lack rows, as they were not closed. Run each such "
                    "worker's command again, or take the whole crawl from export.",
                    counted(len(hosts), "stopped worker"),
                    ", ".join(sorted(set(hosts))),
                )

    def _stored_items(self) -> Iterator[Any]:
        name = self._ledger.name
        if self._share:
            with reading(self.settings, name) as stored:
                yield from self._share.items(stored, self._keeps_variants)
        elif not self._ledger.fleet:
            try:
                with closing(SqliteArchive(DRAFTS.get(name, name))) as archive:
                    for _, _, items, _ in stored_items(archive, self._keeps_variants):
                        yield from items
            except sqlite3.DatabaseError as error:
                raise damaged(Path(name), str(error)) from None

    def _fail(self, place: str, cause: object) -> None:
        self._has_failed = True
        message = cannot_write(f"the feed {place}", getattr(cause, "strerror", None) or cause)
        message = str(cause) if isinstance(cause, CrawlError) else message
        self._closer.stop(Ending("feed_error", ExitCode.FAILED, message))
