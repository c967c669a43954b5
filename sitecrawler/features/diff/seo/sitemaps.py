"""Finds the sitemaps that have stopped working, or that list the old host."""

from collections.abc import Iterator

from sitecrawler.features.diff.changes import Change, PageChange
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.seo.deltas import Changed, Delta
from sitecrawler.features.diff.seo.hosts import Hosts
from sitecrawler.features.diff.seo.kinds import Kind
from sitecrawler.features.diff.seo.responses import status_in_words
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Outcome
from sitecrawler.ledger.sitemaps import urls_listed_in
from sitecrawler.output.chains import chain_from
from sitecrawler.utils.text import counted
from sitecrawler.utils.url_keys import sitemap_id


def sitemap_changes(old: StoredCrawl, new: StoredCrawl, hosts: Hosts) -> Iterator[Changed]:
    for was in old.archive.entries([Outcome.SITEMAP]):
        if now := new.archive.entry(sitemap_id(hosts.in_new(was.url))):
            end = chain_from(new.archive, now).end
            if end.outcome in (Outcome.BROKEN, Outcome.DEAD) or end.reason is Reason.NO_SITEMAP:
                yield _changed(now.url, Delta(Kind.SITEMAP_FAILS, "200", status_in_words(end)))
    for now in new.archive.entries([Outcome.SITEMAP]):
        listed = () if hosts.is_old(now.url) else urls_listed_in(new.archive.content(now.id), False)
        if wrong := list(filter(hosts.is_old, listed)):
            detail = f"it lists {counted(len(wrong), 'URL')} of the old host"
            yield _changed(now.url, Delta(Kind.LINK_TO_OLD_HOST, "", wrong[0]), detail)


def _changed(url: str, delta: Delta, detail: str = "") -> Changed:
    return Changed(PageChange(url, Change.CHANGED, [], "", detail=detail), [delta])
