"""Goes through two crawls, and gives all that differs, worst first."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Self

from sitecrawler.features.diff.changes import Change, PageChange
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.diff import Diff
from sitecrawler.features.diff.seo.content import boilerplate_deltas
from sitecrawler.features.diff.seo.deltas import Changed, Delta
from sitecrawler.features.diff.seo.hosts import Hosts
from sitecrawler.features.diff.seo.kinds import Kind, Severity
from sitecrawler.features.diff.seo.links import new_faults
from sitecrawler.features.diff.seo.pages import Pages
from sitecrawler.features.diff.seo.robots import robots_changes
from sitecrawler.features.diff.seo.sitemaps import sitemap_changes
from sitecrawler.features.diff.seo.sitewide import Examples, Sitewide
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.utils.scratch import Scratch
from sitecrawler.utils.text import counted


class Comparison(ExitStack):
    """The differences between two crawls, which are found on entering it and kept on disk.

    With `each_page`, a change that every page has is given for each of them.
    """

    def __init__(self, old: Archive, new: Archive, each_page: bool = False) -> None:
        super().__init__()
        self.old, self.new = StoredCrawl(old), StoredCrawl(new)
        self._each_page = each_page
        self._diff = Diff(self.old, self.new)
        self.hosts = Hosts(self.old, self.new, self._diff)
        self._pages = Pages(self.old, self.new, self._diff, self.hosts)
        self._found, self._faults = self._scratch(), self._scratch()  # by the new record's id
        self._sitewide = Sitewide()
        self._ranked = {severity: self._scratch() for severity in Severity}
        self.counts = Counter[Change]()  # of URLs, however they are told
        self.unasked = 0  # the moved pages whose old URL the new crawl did not ask for
        self.sitewide: list[Changed] = []
        # What changed in most menus and footers from one crawl of a host to the next. It is no row.
        self.noise: list[Changed] = []

    def __enter__(self) -> Self:
        for page_id, delta in new_faults(self.new, self.hosts, self._pages.responses):
            self._faults[page_id] = [*self._faults.get(page_id, ()), delta[2:]]
        self._read_rows()
        self._read_other_urls()
        for each in robots_changes(self.old, self.new, self.hosts):
            self._add(each.page.url, each)
        for each in sitemap_changes(self.old, self.new, self.hosts):
            self._add(f"{each.deltas[0].kind.name} {each.page.url}", each)
        self._rank()
        self._read_boilerplate()
        return self

    def __iter__(self) -> Iterator[Changed]:
        for severity, own in self._ranked.items():
            yield from (each for each in self.sitewide if each.severity is severity)
            yield from map(Changed.load, own.values())

    @property
    def without_html(self) -> int:
        """The number of pages of which only the status and the hash could be compared."""
        return self._pages.without_html

    def _scratch(self) -> Scratch:
        return self.enter_context(closing(Scratch()))

    def _read_rows(self) -> None:
        for row in self._diff.rows():
            is_new_url = row.change in (Change.ADDED, Change.CHANGED)
            was = self.old.find(self.hosts.in_old(row.url) if is_new_url else row.url)
            key, now = self._in_new(row.url if is_new_url else self.hosts.in_new(row.url))
            self._add(key, self._pages.of_a_row(row, was, now), is_page=True)
        self.counts[Change.UNCHANGED] = self._diff.unchanged
        for was in self.old.rows():
            key, now = self._in_new(self.hosts.in_new(was.url))
            if key not in self._found:
                changed = self._pages.of_another_url(was, now)
                self.counts[Change.UNCHANGED] -= self._add(key, changed, is_page=True)

    def _read_other_urls(self) -> None:
        """Compare the old crawl's copies, redirects, errors and files."""
        for was in self.old.archive.entries():
            is_own = was.purpose in (Purpose.PAGE, Purpose.CHECK) and "external" not in was.facts
            if not is_own or "status" not in was.facts or self.old.is_row(was):
                continue
            key, now = self._in_new(self.hosts.in_new(was.url))
            if key not in self._found and not was.is_only_guessed:
                page, deltas, _ = self._pages.of_another_url(was, now)
                told = self._kinds_of_the_original(was) if deltas else ()
                self._add(key, Changed(page, [each for each in deltas if each.kind not in told]))

    def _kinds_of_the_original(self, copy: Entry) -> set[Kind]:
        """Return how the page that this one repeats has changed. Its copy need not say so again."""
        original = self.old.archive.entry(copy.facts.get("original", ""))
        told = original and self._found.get(self._in_new(self.hosts.in_new(original.url))[0])
        return {each.kind for each in Changed.load(told).deltas} if told else set()

    def _in_new(self, url: str) -> tuple[str, Entry | None]:
        """Return the key of a URL's deltas, and its record in the new crawl."""
        now = self.new.find(url)
        return now.id if now else url, now

    def _add(self, key: str, changed: Changed, is_page: bool = False) -> bool:
        """Keep a URL's deltas, and return whether it has any."""
        if is_page:
            moved = self.new.find(changed.page.new_url) if changed.page.new_url else None
            page_id = moved.id if moved and not self.hosts.was_a_page(moved) else key
            for after, keys in self._faults.pop(page_id, ()):
                changed.deltas.append(Delta(Kind.BROKEN_LINK, "", after, tuple(keys)))
            self._sitewide.add(changed.deltas)
        if changed.deltas:
            self._found[key] = changed.dump()
            self.counts[changed.page.change] += 1
        return bool(changed.deltas)

    def _rank(self) -> None:
        """Set the changes that every page has apart, and sort the rest by severity."""
        shared = set() if self._each_page else self._sitewide.keys(self._pages.compared)
        examples = Examples(shared)
        for key, dumped in self._found.items():
            page, deltas, count = Changed.load(dumped)
            if own := examples.take_from(page, deltas):
                changed = Changed(page, own, count)
                self._ranked[changed.severity][key] = changed.dump()
                self.unasked += any(each.kind is Kind.UNASKED for each in own)
        for page, deltas, pages in examples:
            detail = f"on {counted(pages, 'page')}, such as {page.new_url or page.url}"
            row = self._every_page(detail)
            if deltas[0].kind is Kind.CONTENT:  # a column's values are in the row
                row = row._replace(what=page.what, before=page.before, after=page.after)
            self.sitewide.append(Changed(row, deltas, pages))

    def _read_boilerplate(self) -> None:
        has_differences = self._pages.compared and not self._diff.is_refresh
        if deltas := list(boilerplate_deltas(self._diff)) if has_differences else []:
            page = self._every_page("in the menus, header or footer of most pages")
            told = self.sitewide if self._diff.by_path else self.noise
            told.append(Changed(page, deltas, self._pages.compared))

    def _every_page(self, detail: str) -> PageChange:
        return PageChange(self.new.home + "/*", Change.CHANGED, [], "", detail=detail)
