"""Scrapy's feed exports, made to hold the whole crawl once, or to say why they cannot."""

import codecs
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import urlparse

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FileFeedStorage, apply_uri_params
from scrapy.settings import BaseSettings
from scrapy.utils.conf import feed_complete_default_values_from_settings
from w3lib.url import file_uri_to_path

from sitecrawler.crawl.ending import Ending
from sitecrawler.crawl.run import run_of
from sitecrawler.errors import CrawlError, ExitCode, RefusedError
from sitecrawler.state.entry import unpack_item
from sitecrawler.state.sqlite.archive import SqliteArchive
from sitecrawler.state.stores import is_shared


def check_feeds(settings: BaseSettings, spider_attributes: Mapping[str, Any]) -> None:
    """Refuse a feed that cannot be written or would be corrupted. Touches no file."""
    try:
        feeds = settings.getdict("FEEDS")
        complete = {
            str(uri): feed_complete_default_values_from_settings(feed, settings, str(uri))
            for uri, feed in feeds.items()
        }
    except (ValueError, TypeError, AttributeError):
        raise RefusedError('FEEDS must be JSON such as {"pages.csv": {"format": "csv"}}.') from None
    files: set[Path] = set()
    for (uri, options), feed in zip(complete.items(), feeds.values(), strict=True):
        _check_options(uri, options, settings)
        path = _local_path(uri if options["uri_params"] else _filled_in(uri, spider_attributes))
        if path is None:
            continue
        check_writable(path)
        if path.resolve() in files:
            raise RefusedError(f"Two feeds would write to {path}. Give it once.")
        files.add(path.resolve())
        if "_job" in spider_attributes:
            # scrapyd names the file after the job. A worker's share cannot be written again.
            feed["overwrite"] = not is_shared(settings)
        elif not feed.get("overwrite") and path.is_file() and path.stat().st_size:
            raise RefusedError(
                f"{path} is not empty, and adding to it would double rows or break its format. "
                "Use -O to write it afresh: after a resume it holds the whole crawl."
            )
    settings.set("FEEDS", feeds, settings.getpriority("FEEDS") or "project")


def _check_options(uri: str, options: Mapping[str, Any], settings: BaseSettings) -> None:
    formats = settings.getwithbase("FEED_EXPORTERS")
    if not formats.get(options["format"]):
        known = ", ".join(map(str, formats))
        raise RefusedError(f"The feed {uri} has no known format. Use one of: {known}.")
    if not _local_path(uri) and urlparse(uri).scheme not in settings.getwithbase("FEED_STORAGES"):
        raise RefusedError(f"The feed {uri} names a storage that Scrapy does not have.")
    if options["batch_item_count"] and "%(batch_" not in uri:
        raise RefusedError(f"A feed in batches needs %(batch_id)d in its name, which {uri} lacks.")
    try:
        codecs.lookup(options["encoding"] or "utf-8")
    except LookupError:
        raise RefusedError(f"The feed's encoding {options['encoding']!r} is unknown.") from None


def _filled_in(uri: str, spider_attributes: Mapping[str, Any]) -> str:
    now = time.time()
    try:
        return apply_uri_params(
            uri, {**spider_attributes, "time": now, "batch_time": now, "batch_id": 1}
        )
    except (KeyError, TypeError, ValueError) as error:
        raise RefusedError(
            f"The feed's name {uri} has a parameter with no value: {error}."
        ) from None


def _local_path(uri: str) -> Path | None:
    if uri.startswith("file:"):
        return Path(file_uri_to_path(uri))
    return Path(uri) if not urlparse(uri).scheme or PureWindowsPath(uri).drive else None


def check_writable(path: Path) -> None:
    try:
        nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
        if path.is_dir():
            cause = "it is a folder"
        elif nearest != path and not nearest.is_dir():
            cause = f"{nearest} is not a folder"
        elif not os.access(nearest, os.W_OK):
            cause = "permission denied"
        else:
            return
    except OSError as error:
        cause = error.strerror or str(error)
    raise CrawlError(cannot_write(path, cause))


def cannot_write(place: object, cause: object) -> str:
    return f"Cannot write {place}: {cause}. Name a writable place with -O."


class WholeCrawlFeeds(FeedExporter):
    """A resumed crawl's feed begins with the stored pages, since a kill loses buffered rows."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = run_of(crawler)
        self._has_failed = False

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
        path = _local_path(slot.uri)
        if slot.file is None and (
            has_failed or (self._run.ledger.fleet and path and path.is_file())
        ):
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
        if not self._run.ledger.fleet and not self._run.ending:
            with closing(SqliteArchive(self._run.ledger.name)) as archive:
                yield from (
                    unpack_item(kept.item) for _, kept in archive.stored("item") if kept.item
                )

    def _fail(self, place: str, cause: object) -> None:
        self._has_failed = True
        message = cannot_write(f"the feed {place}", getattr(cause, "strerror", None) or cause)
        self._run.stop(Ending("feed_error", ExitCode.FAILED, message))
