"""Findings that take two pages: canonicals, translations and sitemaps against their targets."""

from collections.abc import Iterator

from sitecrawler.ledger.link_resolution import ResolvedLink
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.ledger.references import Check, Kind
from sitecrawler.output.audit import in_words
from sitecrawler.output.broken_links import Judge
from sitecrawler.page.metadata import Metadata
from sitecrawler.utils.url_keys import url_id, url_key
from sitecrawler.utils.urls import is_http, parse_url, resolve


class Signals:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._noindex: dict[str, str] = {}  # what it says, by a page's id
        self._canonicals: list[tuple[str, str, str]] = []  # page, its title, and the target
        self._translations: dict[str, tuple[str, dict[str, str]]] = {}  # by a page's id
        self._deferring: set[str] = set()  # the pages whose canonical is another of their site
        self._copies: set[str] = set()  # the duplicates whose own head is known
        self._shared: dict[str, str] = {}  # all translations of a page have the same URLs

    def add(self, entry: Entry, title: str, page: Metadata) -> None:
        if not page.indexable:
            self._noindex[entry.id] = page.robots
        canonical = page.canonical
        is_canonical = not canonical or url_key(canonical) == url_key(entry.url)
        if not is_canonical:
            self._canonicals.append((entry.url, title, canonical))
            if canonical.startswith(parse_url(entry.url).origin + "/"):
                self._deferring.add(entry.url)
        if entry.outcome is Outcome.DUPLICATE:
            self._copies.add(entry.id)
        if hreflang := page.hreflang:
            share = self._shared.setdefault
            urls = {share(name, name): share(url, url) for name, url in hreflang.items()}
            self._translations[entry.id] = entry.url * is_canonical, urls

    def defers(self, url: str) -> bool:
        return url in self._deferring

    def are_declared(self, copy: str, original: str) -> bool:
        """Whether a canonical or hreflang tells search engines how the two stand."""
        translations = self._translations.get(url_id(copy), ("", {}))[1].values()
        return self.defers(copy) or self.defers(original) or original in translations

    def canonicals(self) -> Iterator[tuple[str, str, str, str]]:
        """Each target with its problem, and the page and title that name it."""
        for source, title, url in self._canonicals:
            trail = self._judge.trail(url)
            if not is_http(url):
                yield url, "It is no web address", source, title
            elif flaw := self._judge.flaw_of(trail, Kind.CANONICAL):
                if flaw.is_broken and Check.ASSETS not in self._judge.checks:  # which lists it
                    yield url, f"It is broken: {in_words(flaw)}", source, title
            elif trail.hops and trail.url != url:
                yield url, f"It redirects to {trail.url}", source, title
            elif self._says_noindex(trail):
                yield url, "It says noindex", source, title

    def one_way_translations(self) -> Iterator[tuple[str, str, str]]:
        for page_id, (source, urls) in self._translations.items():
            for language, url in urls.items() if source else ():
                trail = self._judge.trail(url)
                end, is_a_chooser = trail.end, language.lower() == "x-default" and trail.hops
                is_known = end and (
                    end.outcome in (Outcome.PAGE, Outcome.VARIANT) or end.id in self._copies
                )
                if end and is_known and end.id != page_id and not is_a_chooser:
                    back = self._translations.get(end.id, ("", {}))[1].values()
                    if source not in back and page_id not in map(self._page_at, back):
                        yield source, language, url

    def hidden_among(self, sitemap: str, locations: list[str]) -> Iterator[tuple[str, str, str]]:
        for location in locations if self._noindex else ():
            url = resolve(sitemap, location)
            if url and (says := self._noindex.pop(url_id(url), "")):
                yield url, says, sitemap

    def _page_at(self, url: str) -> str:
        end = self._judge.trail(url).end
        if end and end.outcome is Outcome.DUPLICATE:
            return end.facts["original"]
        return end.id if end else ""

    def _says_noindex(self, trail: ResolvedLink) -> bool:
        end = trail.end
        return end is not None and ("noindex" in end.facts or end.id in self._noindex)
