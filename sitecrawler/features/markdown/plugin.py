"""Keeps the folder in step with the crawl: a file for each row of the feed."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler import __version__
from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.rows import Row
from sitecrawler.core.visit import Visit
from sitecrawler.features.diff.changes import Change
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.diff import Diff
from sitecrawler.features.markdown.facts import facts_of
from sitecrawler.features.markdown.folder import File, Folder
from sitecrawler.features.markdown.front_matter import Head, PageText
from sitecrawler.features.markdown.links import RelativeLinks
from sitecrawler.ledger.lifecycle import is_set_aside
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import BLOCKED, READ, Entry
from sitecrawler.net.failures import ends_the_run
from sitecrawler.output.contents import Contents
from sitecrawler.page.article import Article, article_of
from sitecrawler.page.content import MainContent
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.job import PageTask, from_content
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.errors import CrawlError, RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.scratch import Scratch, ScratchError
from sitecrawler.utils.text import counted, iso_time
from sitecrawler.utils.url_keys import digest

ARTICLE = "article"  # the name of the page task


class MarkdownPlugin(Plugin):
    """Writes each row's file: at once in a first crawl, or else when the run has succeeded."""

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        name = arguments.get("markdown_dir")
        path = Path(name).expanduser().absolute()
        nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
        if not nearest.is_dir():
            raise RefusedError(f"markdown_dir={name} needs a folder, and {nearest} is none.")
        with _writing(name):
            tempfile.TemporaryFile(dir=nearest).close()

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        arguments, refresh = crawl.arguments, crawl.plugins.get("refresh")
        self._name: str = arguments.get("markdown_dir")
        self._folder = Folder(Path(self._name).expanduser(), arguments.start_url)
        self._rows_have_markdown = (
            crawl.has_standard_rows and arguments.fields.content == "markdown"
        )
        self._rules = arguments.fields.rules
        self._earlier: StoredCrawl | None = refresh.earlier if refresh else None
        self._began = ""
        self._is_first = False  # whether no other crawl has written files here
        self._to_write = Scratch()  # by URL: when the page was fetched, and its text
        self._held = Scratch()  # by id: a held page's article, with what was cut from it
        self._to_remove = Scratch()  # by name: the file's URL
        # Relative links need all pages, so with them each text waits here for the crawl's end.
        self._to_link = Scratch() if arguments.get("relative_links") else None
        self._counts: Counter[str] = Counter()
        self._an_edited_file = ""
        crawl.crawler.signals.connect(self._on_engine_stopped, signals.engine_stopped)

    def summary(self) -> Iterable[str]:
        counts = ", ".join(f"{count:,} {name}" for name, count in self._counts.items())
        counts += f", such as {self._an_edited_file}" * bool(self._an_edited_file)
        return [f"Markdown: {self._name} ({counts or 'no file has changed'})"]

    async def open(self, notes: Notes) -> None:
        self._began = iso_time(notes.get("began", time.time()))
        with _writing(self._name):
            self._folder.open(is_alone=self.crawl.ledger.fleet is None)
            times = (file.head.fetched_at for file in self._folder.files())
            self._is_first = all(each >= self._began for each in times)

    def page_tasks(self) -> Mapping[str, PageTask]:
        if self._earlier:  # most pages of a refresh keep their files, and need no text
            return {}
        reader = partial(article_of, with_markdown=not self._rows_have_markdown)
        return {ARTICLE: partial(from_content, reader)}

    async def before_hold(self, visit: Visit) -> None:
        """Keep the article of a page that has to wait, which spares parsing it again."""
        if visit.holds and visit.page and (article := visit.page.results.get(ARTICLE)):
            with _writing(self._name):
                self._held[visit.entry.id] = visit.entry.facts.get("boilerplate", []), article

    async def on_row(self, row: Row, items: Sequence[Any]) -> None:
        """Write or defer the page's text before its commit, so that no kill can lose the text."""
        entry, base, html = row.entry, row.base, row.html
        item = items[0] if self._rows_have_markdown and items else {}
        facts_of(entry).pop("checksum", None)
        facts_of(entry).pop("markdown", None)
        # The hash covers every input of a file's text, so an equal hash means the same text.
        cut = entry.facts.get("boilerplate", [])
        inputs = __version__, entry.url, base, html, f"{self._rules.arguments} {cut}"
        entry.forget("source")
        if self._to_link is None:
            facts_of(entry)["source"] = digest("\n".join(inputs))
            with _writing(self._name):
                if self._keep_earlier_file(entry):
                    return
        article: Article | None = row.results.get(ARTICLE)
        with _writing(self._name):
            held = self._held.pop(entry.id, None)
        if held and not row.results and held[0] == cut:
            article = Article(*held[1])
        if article is None or (self._rows_have_markdown and "content" not in item):
            reader = partial(article_of, with_markdown=not item.get("content"))
            try:
                article = await self.crawl.parser.read_content(html, base, cut, reader)
            except BaseException as error:
                self._count_failure(entry, error)
                return
        text = _text_of(entry, article, item)
        with _writing(self._name):
            if self._to_link is None:
                self._write_or_defer(entry, text)
            else:
                self._to_link[entry.url] = text
        waits = self._to_link is not None or entry.url in self._to_write
        if waits and not self.crawl.config.store_html:
            facts_of(entry)["markdown"] = list(text)

    async def close(self) -> None:
        crawl = self.crawl
        if await crawl.verdict.settle():
            async with crawl.archive() as archive:
                self._complete(StoredCrawl(archive), self._earlier)

    def _complete(self, current: StoredCrawl, earlier: StoredCrawl | None) -> None:
        """Add the pages of other runs and workers, and find the files that have no page."""
        with _writing(self._name):
            for url in [url for url in self._to_write if not current.is_row(current.find(url))]:
                del self._to_write[url]
            links = None if self._to_link is None else RelativeLinks(current, self._folder)
            contents = Contents(current.archive, {})
            for page in current.rows():
                if page.group == BLOCKED:  # a block page does not replace the page's text
                    self._to_write.pop(page.url, None)
                    continue
                if not links and (page.url in self._to_write or self._is_current(page)):
                    continue
                made = self._to_link.get(page.url) if self._to_link is not None else None
                if text := PageText(*made) if made else self._stored_text(current, page, contents):
                    if links:
                        text = text._replace(markdown=links.rewritten(text.markdown, page.url))
                    self._write_or_defer(page, text)
                elif not current.version(page):
                    self._counts["not written, as their HTML was not stored"] += 1
            fates = Diff(earlier, current).fates if earlier else None
            for file in self._folder.files():
                url, entry = file.head.url, current.find(file.head.url)
                was = earlier.find(url) if earlier else None
                is_gone = False
                if not current.is_row(entry):
                    # A page that was written just before a kill may be a duplicate after it.
                    is_new = file.head.fetched_at >= self._began
                    is_gone = bool(is_new and entry and entry.outcome in READ)
                    is_gone |= is_set_aside(entry) and (is_new or not earlier)
                    if fates and earlier and (entry or earlier.is_row(was)):
                        is_gone |= fates.of(url).change is not Change.UNCHECKED
                if is_gone:
                    self._to_remove[file.name] = url
                if (
                    not file.head.checksum
                    and earlier
                    and was
                    and (is_gone or url in self._to_write)
                ):
                    self._mark_if_unedited(file, self._stored_text(earlier, was))
        if failed := self._counts.get("failed"):
            logger.warning("%s could not be written as Markdown.", counted(failed, "page"))

    def _commit(self) -> None:
        """Apply the deferred changes. Removals come first, as a moved page may need the name."""
        kept: list[str] = []
        with _writing(self._name):
            for name, url in self._to_remove.items():
                for file in (each for each in self._folder.files_of(url) if each.name == name):
                    if self._folder.is_unedited(file):
                        self._folder.remove(name)
                        self._counts["removed"] += 1
            for url, (fetched_at, values) in self._to_write.items():
                self._folder.write(url, PageText(*values).as_file(fetched_at))
                self._counts["written"] += 1
            if not self._is_first or self._to_write or self._to_remove:
                kept = [each.name for each in self._folder.files() if self._is_kept(each)]
        self._to_write.clear()
        self._to_remove.clear()
        if kept:
            self._counts["left alone as you may have edited them"] = len(kept)
            self._an_edited_file = min(kept)

    def _on_engine_stopped(self) -> None:
        self.crawl.closer.if_succeeded(self._commit)
        if waiting := len(self._to_write) + len(self._to_remove):
            self._counts["not changed until a run succeeds"] = waiting
        for each in (self._folder, self._held, self._to_write, self._to_remove, self._to_link):
            if each is not None:
                each.close()

    def _keep_earlier_file(self, entry: Entry) -> bool:
        """Keep the page's file and return True, if the earlier crawl made it from the same HTML."""
        was = self._earlier.find(entry.url) if self._earlier else None
        if not was or facts_of(was).get("source") != facts_of(entry)["source"]:
            return False
        files = self._in_use(self._folder.files_of(entry.url))
        if facts_of(was).get("checksum") not in [file.head.checksum for file in files]:
            return False
        facts_of(entry)["checksum"] = facts_of(was)["checksum"]
        self._to_write.pop(entry.url, None)
        return True

    def _in_use(self, files: list[File]) -> list[File]:
        """Return the page's unedited file if it has one, or else its edited files."""
        return list(filter(self._folder.is_unedited, files))[:1] or files

    def _is_kept(self, file: File) -> bool:
        """Return whether to report a file as edited.

        A file without a checksum is reported only if this run would rewrite or remove it.
        """
        was_due = file.head.url in self._to_write or file.name in self._to_remove
        return not self._folder.is_unedited(file) and bool(file.head.checksum or was_due)

    def _write_or_defer(self, entry: Entry, text: PageText) -> None:
        """Write the text or defer it, unless the page's file has it already."""
        fetched_at = max(iso_time(entry.facts.get("at", 0)), self._began)
        files = self._folder.files_of(entry.url)
        self._to_write.pop(entry.url, None)
        for file in files:
            self._mark_if_unedited(file, text)
        for file in self._in_use(files):
            if file.head.checksum == text.checksum_as(file.head):
                facts_of(entry)["checksum"] = file.head.checksum
                return
        facts_of(entry)["checksum"] = text.checksum_as(
            Head(text.url, fetched_at, text.last_modified)
        )
        if self._is_first and not files:
            self._folder.write(entry.url, text.as_file(fetched_at))
            self._counts["written"] += 1
        else:
            self._to_write[entry.url] = fetched_at, text

    def _mark_if_unedited(self, file: File, text: PageText | None) -> None:
        if (
            text
            and not file.head.checksum
            and text.checksum_as(file.head) == file.head.actual_checksum
        ):
            self._folder.mark_unedited(file)

    def _is_current(self, entry: Entry) -> bool:
        """Return whether the page's file has its text, or is from this fetch or a later one."""
        fetched_at = max(iso_time(entry.facts.get("at", 0)), self._began)
        return any(
            head.checksum == entry.facts.get("checksum") or head.fetched_at >= fetched_at
            for _, head in self._folder.files_of(entry.url)
        )

    def _stored_text(
        self, crawl: StoredCrawl, page: Entry, contents: Contents | None = None
    ) -> PageText | None:
        """Return a page's text. Without `contents`, it is as a release with no checksums had it."""
        if "markdown" in page.facts:
            return PageText(*facts_of(page)["markdown"])
        if not (version := crawl.version(page)):
            return None
        row = crawl.row(page) if self._rows_have_markdown else {}
        tree, base = PageTree(version.html), version.base
        try:
            if contents:
                content = contents.of(page, tree, base)
            else:
                content = MainContent(tree, base, ContentRules())
            article = article_of(content, not row.get("content"))
        except BaseException as error:
            self._count_failure(page, error)
            return None
        return _text_of(page, article, row)

    def _count_failure(self, entry: Entry, error: BaseException) -> None:
        """Report a page that gave no text. A native library's panic is no Exception."""
        if ends_the_run(error):
            raise error
        logger.warning("No Markdown file for %s: %r", entry.url, error)
        self._counts["failed"] += 1


def _text_of(entry: Entry, article: Article, row: Any) -> PageText:
    head = article.title, article.published, article.modified, _modified(entry)
    return PageText(entry.url, *head, row.get("content") or article.markdown)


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
    except ScratchError as error:
        raise CrawlError(
            f"Cannot write the Markdown in {name}, as it cannot wait in the temporary folder: "
            f"{error}. Make room there, or name another in TMPDIR, and resume."
        ) from None
