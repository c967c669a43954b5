"""Compares URLs across two crawls whose hosts may differ."""

from sitecrawler.config.scope import name_of, site_of
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.diff import Diff
from sitecrawler.ledger.link_resolution import resolve_link
from sitecrawler.ledger.records import Entry
from sitecrawler.utils.url_keys import url_key
from sitecrawler.utils.urls import is_http, parse_url


class Hosts:
    """The hosts of the old and the new crawl. Each site is expected to name its own."""

    def __init__(self, old: StoredCrawl, new: StoredCrawl, diff: Diff) -> None:
        self._old, self._new = old, new
        self._differ = diff.by_path
        self._sites = site_of(old.home + "/"), site_of(new.home + "/")
        self.in_new, self.in_old = diff.fates.in_new, diff.fates.in_old

    def may_name_old(self, text: str) -> bool:
        return self._differ and self._sites[0][0] in text.lower()

    def is_old(self, url: str) -> bool:
        """Return whether a URL in the new crawl is on the old crawl's host, and not on its own."""
        if not (self._differ and is_http(url)):
            return False
        old, new = self._sites
        return parse_url(url).origin == self._old.home or site_of(url) == old != new

    def is_a_leak(self, url: str) -> bool:
        """Return whether a URL is that of an old page, but on a host that neither crawl is of."""
        was = self._old.find(self._old.home + parse_url(url).target)
        is_foreign = site_of(url) not in self._sites and not self._old.find(url)
        return is_foreign and self._old.is_row(was)

    def are_same(self, was: str, now: str) -> bool:
        """Return whether a URL in the new crawl stands for one in the old, which may have moved."""
        if self.is_old(now):
            return False
        there, key = self.in_new(was), url_key(now)
        # A site behind a proxy may name itself with another scheme than it was crawled by.
        old, new = map(name_of, self._sites)
        renamed = was.replace(old, new, 1) if self.is_old(was) else was
        if key in (url_key(there), url_key(renamed)):
            return True
        return is_http(there) and key == url_key(resolve_link(there, self._new.archive.entry).url)

    def was_a_page(self, now: Entry) -> bool:
        return self._old.is_row(self._old.find(self.in_old(now.url)))

    def shown_in_old(self, url: str) -> str:
        return _path_if_on(self._old.home, url)

    def shown_in_new(self, url: str) -> str:
        return _path_if_on(self._new.home, url)


def _path_if_on(origin: str, url: str) -> str:
    return url.removeprefix(origin) if url.startswith(origin + "/") else url
