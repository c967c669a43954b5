"""Finds the sitemaps that have stopped working, have lost pages, or list the wrong host."""

from collections.abc import Iterator

from sitecrawler.features.diff.changes import Change, PageChange
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.seo.deltas import Changed, Delta
from sitecrawler.features.diff.seo.hosts import Hosts
from sitecrawler.features.diff.seo.kinds import Kind
from sitecrawler.features.diff.seo.responses import status_in_words
from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.ledger.sitemaps import is_a_feed, urls_listed_in
from sitecrawler.output.chains import chain_from
from sitecrawler.utils.text import counted
from sitecrawler.utils.url_keys import sitemap_id, url_key
from sitecrawler.utils.urls import parse_url

_FAILED = (Outcome.BROKEN, Outcome.DEAD)


def sitemap_changes(old: StoredCrawl, new: StoredCrawl, hosts: Hosts) -> Iterator[Changed]:
    listed: set[int] = set()
    for now in new.archive.entries([Outcome.SITEMAP]):
        urls = [] if hosts.is_old(now.url) else _listed_in(new, now)
        listed.update(hash(url_key(new.home + parse_url(url).target)) for url in urls)
        yield from _on_the_wrong_host(now, urls, new, hosts)
    has_read_all = new.notes["identity"].get("sitemaps") and finish_reason(new.notes) == "finished"
    for was in old.archive.entries([Outcome.SITEMAP]):
        url = hosts.in_new(was.url)
        counterpart = new.archive.entry(sitemap_id(url))
        end = counterpart and chain_from(new.archive, counterpart).end
        if end and (end.outcome in _FAILED or end.reason is Reason.NO_SITEMAP):
            if parse_url(url).path != "/robots.txt":
                yield _changed(url, Delta(Kind.SITEMAP_FAILS, "200", status_in_words(end)))
        elif has_read_all and not is_a_feed(was):
            earlier = (hosts.in_new(each) for each in _listed_in(old, was))
            unlisted = (
                x for x in earlier if x.startswith(new.home) and hash(url_key(x)) not in listed
            )
            if lost := [each for each in unlisted if new.is_row(new.find(each))]:
                detail = f"no sitemap lists {counted(len(lost), 'page')} that it had"
                yield _changed(url, Delta(Kind.UNLISTED, hosts.shown_in_new(lost[0])), detail)


def _on_the_wrong_host(
    sitemap: Entry, urls: list[str], new: StoredCrawl, hosts: Hosts
) -> Iterator[Changed]:
    """Yield a change if a sitemap lists the site's pages under a host that it did not name."""
    elsewhere = [url for url in urls if not url.startswith(new.home + "/")]
    if wrong := list(filter(hosts.is_old, elsewhere)):
        kind = Kind.LINK_TO_OLD_HOST
    else:
        kind, wrong = Kind.LINK_ELSEWHERE, list(filter(hosts.is_a_leak, elsewhere))
    if wrong:
        detail = f"it lists {counted(len(wrong), 'URL')} on the wrong host"
        yield _changed(sitemap.url, Delta(kind, "", wrong[0]), detail)


def _listed_in(crawl: StoredCrawl, sitemap: Entry) -> list[str]:
    return list(urls_listed_in(crawl.archive.content(sitemap.id), keeps_routes=False))


def _changed(url: str, delta: Delta, detail: str = "") -> Changed:
    return Changed(PageChange(url, Change.CHANGED, [], "", detail=detail), [delta])
