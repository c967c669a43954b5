"""Keeps the folder in step with the crawl: a file for each row of the feed."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any

from sitecrawler.changes.crawls import StoredCrawl
from sitecrawler.changes.diff import Diff
from sitecrawler.config.arguments import Arguments
from sitecrawler.fetch.failures import ends_the_run
from sitecrawler.markdown.article import Article, article_of
from sitecrawler.markdown.folder import Folder
from sitecrawler.markdown.front_matter import Head, front_matter
from sitecrawler.model.changes import Change
from sitecrawler.model.errors import CrawlError, RefusedError
from sitecrawler.model.records import READ, Entry
from sitecrawler.store.protocols import Notes
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted, iso_time

# Takes a size and the work. Gives None if the pool has not done it.
InPool = Callable[[int, Callable[[], Article]], Awaitable[Article | None]]


def check_folder(name: str) -> None:
    path = Path(name).expanduser().absolute()
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise RefusedError(f"markdown_dir={name} needs a folder, and {nearest} is none.")
    with _writing(name):
        tempfile.TemporaryFile(dir=nearest).close()


class MarkdownPages:
    def __init__(self, arguments: Arguments, has_standard_rows: bool, is_shared: bool) -> None:
        assert arguments.markdown_dir
        self._name = arguments.markdown_dir
        self._folder = Folder(Path(self._name).expanduser(), arguments.start_url)
        self._rows_have_it = has_standard_rows and arguments.fields.content == "markdown"
        self._is_shared = is_shared
        self._began = 0.0
        self._counts: Counter[str] = Counter()

    @property
    def summary(self) -> str:
        told = ", ".join(f"{count:,} {name}" for name, count in self._counts.items())
        return f"Markdown: {self._name} ({told or 'no file has changed'})"

    async def open(self, notes: Notes) -> None:
        self._began = notes.get("began", time.time())
        with _writing(self._name):
            self._folder.open(is_alone=not self._is_shared)

    async def publish(
        self, in_pool: InPool, entry: Entry, base: str, html: str, items: Sequence[Any]
    ) -> None:
        """Called before the commit, so that no kill leaves a stored page without its file."""
        with _writing(self._name):
            if "unchanged_since" in entry.facts and self._is_current(entry):
                return
            row = items[0] if self._rows_have_it and items else {}
            work = partial(article_of, html, base, not row.get("content"))
            self._write(entry, base, html, row, await in_pool(2 * len(html), work))

    def complete(self, own: StoredCrawl, earlier: StoredCrawl | None) -> None:
        """Adds the pages of other runs and workers, and removes files that have no page."""
        with _writing(self._name):
            for page in own.rows():
                if self._is_current(page):
                    continue
                if version := own.version(page):
                    row = own.row(page) if self._rows_have_it else {}
                    self._write(page, version.base, version.html, row)
                else:
                    self._counts["missing, as their HTML was not stored"] += 1
            fates = Diff(earlier, own).fates if earlier else None
            for name, head in self._folder.files():
                entry = own.find(head.url)
                if own.is_row(entry):
                    continue
                # A page that was written just before a kill may be a duplicate after it.
                is_stray = (
                    entry and entry.outcome in READ and head.fetched_at >= iso_time(self._began)
                )
                was_ours = fates and earlier and (entry or earlier.is_row(earlier.find(head.url)))
                if is_stray or (
                    fates and was_ours and fates.of(head.url).change is not Change.UNCHECKED
                ):
                    self._folder.remove(name)
                    self._counts["removed"] += 1
            # As when /a.html has moved to /a, and its file was in the way.
            for name, head in self._folder.files() if self._counts.get("removed") else ():
                if head.fetched_at >= iso_time(self._began):
                    self._folder.settle(name, head.url)
        if failed := self._counts.get("failed"):
            logger.warning("%s could not be written as Markdown.", counted(failed, "page"))

    def close(self) -> None:
        self._folder.close()

    def _is_current(self, entry: Entry) -> bool:
        """A file may be from before or after the earlier crawl, and so of another version."""
        if not (found := self._folder.find(entry.url)):
            return False
        since, until = entry.facts.get("unchanged_since", 0), entry.facts.get("earlier_at", 0)
        written = found[1].fetched_at
        return written >= iso_time(self._began) or iso_time(since) <= written <= iso_time(until)

    def _write(
        self, entry: Entry, base: str, html: str, row: Any, page: Article | None = None
    ) -> None:
        try:
            page = page or article_of(html, base, not row.get("content"))
        except BaseException as error:  # a native library's panic is no Exception
            if ends_the_run(error):
                raise
            logger.warning("No Markdown file for %s: %r", entry.url, error)
            self._counts["failed"] += 1
            return
        dates = {"published": page.published, "modified": page.modified or _modified(entry)}
        stated = {"title": page.title} | {name: each for name, each in dates.items() if each}
        markdown = row.get("content") or page.markdown
        found = self._folder.find(entry.url) if "unchanged_since" in entry.facts else None
        if found and self._folder.has(found[0], f"{front_matter(found[1], stated)}{markdown}\n"):
            return
        head = Head(entry.url, iso_time(max(entry.facts.get("at", 0), self._began)))
        self._folder.write(entry.url, f"{front_matter(head, stated)}{markdown}\n")
        self._counts["written"] += 1


def _modified(entry: Entry) -> str:
    try:
        stated = entry.facts.get("validators", {})["Last-Modified"]
        return iso_time(parsedate_to_datetime(stated).timestamp())
    except (KeyError, ValueError, OverflowError):
        return ""


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CrawlError(
            f"Cannot write the Markdown in {name}: {error.strerror or error}. "
            "Name a writable folder with -a markdown_dir."
        ) from None
