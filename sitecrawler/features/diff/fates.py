"""Decides what became of an earlier page that has no row in a later crawl.

A page counts as removed only if the site shows that. A page that the crawl could not reach is
unchecked.
"""

from typing import NamedTuple

from sitecrawler.features.blocks.symptoms import warnings_by_site
from sitecrawler.features.blocks.withheld import WITHHELD, page_in_place_of
from sitecrawler.features.diff.changes import ACCEPTS_REMOVAL, MOSTLY_GONE, Change
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.ledger.notes import notes_by_site
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import BLOCKED, READ, REFUSED, Entry, Outcome, Purpose
from sitecrawler.output.chains import chain_from
from sitecrawler.output.counts import as_shown, is_capped
from sitecrawler.output.sites import stored_scope
from sitecrawler.output.status import status_of
from sitecrawler.page.interstitials import interstitial_named_by
from sitecrawler.utils.url_keys import sitemap_id

_GONE = (404, 410)
_LONGEST_PATH = 10_000
# Crawls that differ in these arguments do not discover the same pages.
_DISCOVERY_ARGUMENTS = (
    "sitemaps",
    "follow",
    "next_selector",
    "render",
    "url_list",
    "further start_url",
)


class Fate(NamedTuple):
    """What became of a missing page, and why."""

    change: Change
    detail: str
    new_url: str = ""


DISPLACED = Fate(Change.UNCHECKED, "a block page or a notice is served in its place")
_WITHHELD = Fate(Change.UNCHECKED, "the site still lists it, but gives one page for it and others")


class Fates:
    """Finds the fate of each missing page. With `by_path`, the two crawls have different hosts."""

    def __init__(self, old: StoredCrawl, new: StoredCrawl, by_path: bool) -> None:
        self._old, self._new, self._by_path = old, new, by_path
        status = status_of(new.archive)
        self._is_capped = is_capped(new.archive)
        self._has_pages = status.counts.pages > 0
        self._scope = stored_scope(new.archive)
        self._blocked_sites = warnings_by_site(new.notes)
        self._replaced_sites = {
            site for site, own in notes_by_site(new.notes).items() if own.get(MOSTLY_GONE)
        }
        self._block_pages = {} if new.notes.get(ACCEPTS_REMOVAL) else new.notes.get(WITHHELD, {})
        self._checked_paths: dict[str, bool] = {}
        was, now = old.notes["identity"], new.notes["identity"]
        has_same_discovery = all(was.get(name) == now.get(name) for name in _DISCOVERY_ARGUMENTS)
        has_same_discovery &= old.strip_hosts(was["start_url"]) == new.strip_hosts(now["start_url"])
        has_same_discovery &= "credentials" in new.notes or "credentials" not in old.notes
        self._is_thorough = status.verdict.is_complete and has_same_discovery

    def in_new(self, url: str) -> str:
        """Return an old crawl's URL as the new crawl would spell it."""
        return _moved(url, self._old.home, self._new.home) if self._by_path else url

    def in_old(self, url: str) -> str:
        return _moved(url, self._new.home, self._old.home) if self._by_path else url

    def earlier(self, entry: Entry) -> Entry | None:
        """Return the old crawl's record for a record of the new crawl."""
        return self._old.find(self.in_old(entry.url))

    def of(self, url: str) -> Fate:
        """Return the fate of a URL of the old crawl."""
        if not self._has_pages:
            return Fate(Change.UNCHECKED, "the crawl got no page")
        if self._scope.site_at(url) in self._replaced_sites:
            return Fate(Change.UNCHECKED, "most of its site's pages are gone, which may be a fault")
        if entry := self._new.find(self.in_new(url)):
            return self._from_record(entry)
        if self._is_thorough and self._path_was_checked(url):
            return Fate(Change.REMOVED, "nothing links to it any more")
        return Fate(Change.UNCHECKED, "the crawl did not reach it")

    def _from_record(self, entry: Entry) -> Fate:
        chain = chain_from(self._new.archive, entry)
        end, status = chain.end, chain.end.facts.get("status")
        outcome, reason = as_shown(end.outcome, end.reason, self._is_capped)
        unchecked = Fate(Change.UNCHECKED, end.facts.get("detail") or Reason(reason).meaning)
        if outcome == Outcome.QUEUED:
            return Fate(Change.UNCHECKED, "the crawl did not reach it")
        if status in _GONE and (end.outcome is Outcome.BROKEN or end.reason is Reason.GONE):
            return Fate(Change.REMOVED, f"it {'leads to' if chain.hops else 'answers'} {status}")
        if end.reason is Reason.SOFT_404:
            return Fate(Change.REMOVED, "it gives the site's page for missing URLs")
        is_blocked = self._scope.site_of(entry) in self._blocked_sites or (
            chain.hops and interstitial_named_by(chain.urls[-1])
        )
        is_notice = "notice" in end.facts and self._old.is_displaced(self.earlier(entry), end)
        if (is_blocked or is_notice) and (chain.hops or end.outcome in READ):
            return DISPLACED
        if entry.group == BLOCKED:
            return DISPLACED if chain.hops or end.outcome in READ else unchecked
        if self._block_pages and page_in_place_of(self._new.archive, entry) in self._block_pages:
            return _WITHHELD
        if end.outcome in READ:
            return self._read_elsewhere(entry, end, bool(chain.hops))
        if chain.hops and end.reason in (Reason.REDIRECTED, Reason.OFF_SITE, Reason.NOT_HTML):
            return Fate(Change.MOVED, "it redirects", chain.urls[-1])
        return unchecked

    def _read_elsewhere(self, entry: Entry, end: Entry, redirects: bool) -> Fate:
        new = self._new
        is_copy = not new.is_row(end) and "original" in end.facts
        page = (new.archive.entry(end.facts["original"]) if is_copy else None) or end
        if page.id == entry.id:
            return Fate(Change.REMOVED, entry.reason.meaning)
        return Fate(Change.MOVED, "it redirects" if redirects else "it repeats a page", page.url)

    def _sitemap_in(self, crawl: StoredCrawl, url: str, listed: Entry) -> Entry | None:
        """Return the record of the sitemap at the URL, preferring that of the listed URL's site."""
        is_listed = "in_sitemap" in listed.facts or listed.purpose is Purpose.SITEMAP
        sites = (self._scope.site_of(listed), "", *(self._scope.site_names if is_listed else ()))
        return next(filter(None, (crawl.archive.entry(sitemap_id(url, s)) for s in sites)), None)

    def _path_was_checked(self, url: str) -> bool:
        """Return whether the new crawl read the URL's nearest old referrer, or found it gone."""
        path, is_checked = list[str](), not self._old.follows_links
        entry = self._old.find(url)
        while entry and (url := entry.referrer) and len(path) < _LONGEST_PATH:
            if url in self._checked_paths:
                is_checked = self._checked_paths[url]
                break
            path.append(url)
            there = self.in_new(url)
            if sitemap := self._sitemap_in(self._new, there, entry):
                is_checked = (
                    sitemap.outcome is Outcome.SITEMAP or sitemap.facts.get("status") in _GONE
                )
                break
            if known := self._new.find(there):
                is_checked = self._from_record(known).change is not Change.UNCHECKED
                break
            entry = self._old.find(url) or self._sitemap_in(self._old, url, entry)
        else:
            is_checked = is_checked or not self._new.archive.in_group(REFUSED, 1)
        self._checked_paths.update(dict.fromkeys(path, is_checked))
        return is_checked


def _moved(url: str, origin: str, to: str) -> str:
    return to + url[len(origin) :] if url.startswith(origin + "/") else url
