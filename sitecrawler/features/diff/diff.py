"""Compares two crawls, and yields a row for each page that differs."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from sitecrawler.config.scope import scope_in
from sitecrawler.features.diff.changes import CONFIRMED, REFRESHES, Change, PageChange
from sitecrawler.features.diff.columns import Columns, Side
from sitecrawler.features.diff.compare import Difference, Version, compare, noisy_text
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.facts import facts_of
from sitecrawler.features.diff.fates import DISPLACED, Fate, Fates
from sitecrawler.features.diff.noise import Noise, on_most_pages
from sitecrawler.ledger.records import BLOCKED, READ, Entry, Outcome
from sitecrawler.utils.scratch import Scratch
from sitecrawler.utils.url_keys import url_id

_Versions = tuple[Version | None, Version | None]
_UNKNOWN = "it may have changed while it could not be checked"


@dataclass
class UnverifiedCounts:
    """Counts the pages that a refresh calls unchanged without being sure."""

    unfetched: int = 0  # pages whose response was a 304
    sitewide: int = 0  # pages that differ only in text that changed on most pages at once
    example: str = ""

    def count(self, entry: Entry) -> None:
        facts = facts_of(entry)
        self.unfetched += CONFIRMED in facts.get("validators", {})
        if "difference" in facts:
            self.sitewide += 1
            self.example = self.example or facts["difference"][2]


class Diff:
    """The differences between two crawls. The counts are complete once `rows` is exhausted."""

    def __init__(self, old: StoredCrawl, new: StoredCrawl) -> None:
        self._old, self._new = old, new
        # A refresh has compared each page as it came.
        self.is_refresh = new.notes.get(REFRESHES, {}).get("began", "") == old.notes.get("began")
        is_elsewhere = old.home + "/" not in scope_in(new.notes, old.home + "/")
        is_same_host = (
            old.strip_hosts(new.home) == "" and not self.is_refresh
        )  # as http and https are
        self.by_path = old.home != new.home and (is_elsewhere or is_same_host)
        if self.by_path:
            old.share_hosts_with(new)
        self.fates = Fates(old, new, self.by_path)
        self._columns = Columns(old.notes["identity"], new.notes["identity"])
        # The last pair is kept, so that whoever reads its row need not parse it again.
        self._last: tuple[tuple[str, str], _Versions] = ("", ""), (None, None)
        self.unchanged = 0
        self.unverified = UnverifiedCounts()

    def rows(self) -> Iterator[PageChange]:
        """Yield the changes. A removed page waits on disk, in case it turns up at a new URL."""
        with closing(Scratch()) as gone, closing(Scratch()) as targets:
            for row, entry in self._of_old_pages():
                if row.change is Change.REMOVED and (key := self._fingerprint(self._old, entry)):
                    if key not in gone:
                        gone[key] = row
                        continue
                elif row.change is Change.MOVED:
                    targets[row.new_url] = True
                yield row
            for entry in self._new.rows():
                if entry.url not in targets and self._is_new(entry):
                    yield self._of_a_new_page(entry, gone)
            yield from map(PageChange.load, gone.values())

    def versions(self, was: Entry, now: Entry) -> _Versions:
        """Return a page as each crawl fetched it."""
        if self._last[0] != (was.id, now.id):
            self._last = (was.id, now.id), (self._old.version(was), self._new.version(now))
        return self._last[1]

    def sample(self) -> Iterator[tuple[Version, Version]]:
        """Yield a few pages from all over the site, as each crawl fetched them."""
        for was in self._old.sample:
            now = self._new.find(self.fates.in_new(was.url))
            new = self._new.version(now) if now and now.outcome in READ else None
            if new and (old := self._old.version(was)):
                yield old, new

    def _of_old_pages(self) -> Iterator[tuple[PageChange, Entry | None]]:
        old, new = self._old, self._new
        for entry in old.rows():
            now = new.find(self.fates.in_new(entry.url))
            if now and new.is_row(now):
                what, before, after = self._difference(entry, now)
                self.unchanged += not what
                if not what:
                    self.unverified.count(now)
                if what and (now.group == BLOCKED or old.is_displaced(entry, now)):
                    yield _row_for(entry.url, old.row(entry)["title"], DISPLACED), None
                elif what:
                    title = new.row(now)["title"]
                    yield PageChange(now.url, Change.CHANGED, what, title, "", before, after), None
            elif fate := self._fate_of(entry, now):
                yield _row_for(entry.url, old.row(entry)["title"], fate), entry
            else:
                self.unchanged += 1
        # Pages that the old crawl could not check are still in the user's copy of the feed.
        for row in old.unchecked.values() if self.is_refresh else ():
            if old.is_row(old.find(row.url)):
                continue
            if (now := new.find(row.url)) and new.is_row(now):
                if now.facts.get("change") == Change.CHANGED:
                    title = new.row(now)["title"]
                    yield PageChange(now.url, Change.CHANGED, [], title, detail=_UNKNOWN), None
            else:
                yield _row_for(row.url, row.title, self.fates.of(row.url)), None

    def _fate_of(self, entry: Entry, now: Entry | None) -> Fate | None:
        """Return the fate of a page that lost its row.

        Return None if it is only by chance that the page became a duplicate or a variant.
        """
        fate = self.fates.of(entry.url)
        if fate.change is Change.UNCHECKED or not now or now.outcome not in READ:
            return fate
        other = self._new.find(fate.new_url) if fate.new_url else None
        if self._difference(entry, now if self._new.version(now) else other or now).what:
            return Fate(Change.REMOVED, now.reason.meaning)
        return None if not self.is_refresh and (not other or self._is_swap(other)) else fate

    def _is_swap(self, page: Entry) -> bool:
        """Return whether a page and its duplicate have only swapped roles."""
        was = self.fates.earlier(page)
        is_copy = was and was.outcome in READ and not self._old.is_row(was)
        original = was and is_copy and self._old.archive.entry(was.facts.get("original", ""))
        now = original and self._new.find(self.fates.in_new(original.url))
        return bool(now and not self._new.is_row(now) and now.facts.get("original") == page.id)

    def _is_new(self, entry: Entry) -> bool:
        if self.is_refresh and "change" in entry.facts:
            return entry.facts["change"] == Change.ADDED
        was = self.fates.earlier(entry)
        if was and was.outcome is Outcome.VARIANT and not self._old.is_row(was):
            return bool(self._difference(was, entry).what)
        return not self._old.is_row(was) and not self._is_swap(entry)

    def _of_a_new_page(self, entry: Entry, gone: Scratch) -> PageChange:
        title = self._new.row(entry)["title"]
        if gone and (found := gone.pop(self._fingerprint(self._new, entry), None)):
            row = PageChange.load(found)
            was = self._old.find(row.url)
            if was and not {"title", "text"} & set(self._difference(was, entry).what):
                return _row_for(
                    row.url, title, Fate(Change.MOVED, "its content is there", entry.url)
                )
            gone[row.url] = row  # under no fingerprint, so that it stays removed
        return PageChange(entry.url, Change.ADDED, [], title)

    def _difference(self, was: Entry, now: Entry) -> Difference:
        if self.is_refresh and now.facts.get("change") == Change.UNCHANGED and was.id == now.id:
            return Difference([])
        if self.is_refresh and "difference" in now.facts and was.id == now.id:
            return Difference(*facts_of(now)["difference"])
        old, new = self.versions(was, now)
        if not (old and new):
            found = self._old.by_hash(was, self._new.row(now).get("content_hash"))
        elif (found := compare(old, new, Noise())).what:
            found = compare(old, new, self.noise)
        is_same_page = self._old.is_row(was) and self._new.is_row(now)
        if found.what or not is_same_page or url_id(self.fates.in_new(was.url)) != url_id(now.url):
            return found
        sides = self._side(self._old, was, old), self._side(self._new, now, new)
        return self._columns.compare(*sides)

    def _side(self, crawl: StoredCrawl, entry: Entry, version: Version | None) -> Side:
        def noise() -> str:
            return noisy_text(version, self.noise) if version else ""

        return Side(crawl.items(entry), entry.facts.get("at", 0), crawl.strip_hosts, noise)

    @cached_property
    def noise(self) -> Noise:
        """The sitewide changes. They are all the known noise, since nothing can be refetched."""
        pairs = [(old.regions, new.regions) for old, new in self.sample()]
        return Noise(sitewide=on_most_pages(pairs))

    @staticmethod
    def _fingerprint(crawl: StoredCrawl, entry: Entry | None) -> str:
        version = crawl.version(entry) if entry else None
        return version.fingerprint if version else ""


def _row_for(url: str, title: str, fate: Fate) -> PageChange:
    return PageChange(url, fate.change, [], title, fate.new_url, detail=fate.detail)
