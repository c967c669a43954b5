"""A stored crawl as the checks read it. What grows with the site is kept in temporary files."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from sitecrawler.ledger.link_resolution import resolve_link
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.ledger.references import Kind
from sitecrawler.ledger.sitemaps import holds_a_list, is_a_feed, urls_listed_in
from sitecrawler.output.audit import kind_of
from sitecrawler.output.broken_links import LinkJudge
from sitecrawler.output.findings.bad_links import BadLink, problem_of
from sitecrawler.output.findings.pages import Markup, Page, read_page
from sitecrawler.output.inlinks import Inlinks
from sitecrawler.utils.scratch import ScratchList
from sitecrawler.utils.url_keys import url_id


class SitemapEntry(NamedTuple):
    """A URL that a sitemap lists, and how it answered."""

    id: str
    url: str
    sitemap: str
    problem: str  # if it is broken
    redirects_to: str
    is_forbidden: bool  # by robots.txt


class Site:
    """The pages, bad links and sitemap entries of a crawl, each of which may be read many times."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.judge = LinkJudge(archive)
        self.bad_links = defaultdict[str, ScratchList[BadLink]](ScratchList)  # by kind of finding
        self.pages = ScratchList[Page]()
        self.sitemap_entries = ScratchList[SitemapEntry]()  # each URL once, and none of a feed
        self.noindex: dict[str, str] = {}  # the robots directives, by a page's id
        self.without_html = 0  # of the pages in the feed

        for fault in self.judge.faults():
            self.bad_links[kind_of(fault)].add(BadLink.of(fault, archive))
        sitemaps = []
        for entry_id, kept in archive.stored("item", "html"):
            entry = archive.entry(entry_id)
            if entry and holds_a_list(entry):
                sitemaps += [entry] * bool(kept.html)
            elif entry and (kept.item or kept.html):
                self._add_page(read_page(entry, kept))
        met: set[int] = set()
        for entry_id, url, sitemap in self._listed(sitemaps):
            if hash(entry_id) not in met:
                met.add(hash(entry_id))
                self.sitemap_entries.add(self._sitemap_entry(entry_id, url, sitemap))

    @cached_property
    def inlinks(self) -> Inlinks:
        return Inlinks(self.archive)

    def rows(self) -> Iterator[Page]:
        """Yield the HTML pages that are in the feed."""
        return (page for page in self.pages if page.outline and not page.is_document)

    def rows_with_markup(self) -> Iterator[tuple[Page, Markup]]:
        return ((page, page.markup) for page in self.rows() if page.markup)

    def close(self) -> None:
        self.pages.close()
        self.sitemap_entries.close()
        for spool in self.bad_links.values():
            spool.close()

    def _add_page(self, page: Page) -> None:
        self.pages.add(page)
        if page.markup and page.markup.noindex:
            self.noindex[page.id] = page.markup.noindex
        self.without_html += bool(page.outline and not (page.markup or page.is_document))

    def _listed(self, sitemaps: list[Entry]) -> Iterator[tuple[str, str, str]]:
        """Yield the id and URL of all that sitemaps list, each with its sitemap."""
        keeps_routes = "render" in self.archive.notes()["identity"]
        for sitemap in sitemaps:
            if not is_a_feed(sitemap):
                for url in urls_listed_in(self.archive.content(sitemap.id), keeps_routes):
                    yield url_id(url), url, sitemap.url
        if not sitemaps:  # an early release stored no lists, but marked what it found in one
            for entry in self.archive.entries():
                if "in_sitemap" in entry.facts:
                    yield entry.id, entry.url, entry.referrer

    def _sitemap_entry(self, entry_id: str, url: str, sitemap: str) -> SitemapEntry:
        resolved = resolve_link(url, self.archive.entry, entry_id)
        flaw = self.judge.flaw_of(resolved, Kind.LINK)
        problem = problem_of(flaw) if flaw and flaw.is_broken else ""
        redirects_to = resolved.url if resolved.hops and not problem else ""
        last = resolved.end or resolved.unasked
        is_forbidden = bool(last and last.reason is Reason.ROBOTS and not resolved.hops)
        return SitemapEntry(entry_id, url, sitemap, problem, redirects_to, is_forbidden)
