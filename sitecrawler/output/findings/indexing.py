"""Findings that take two pages: canonicals, translations and sitemaps against their targets."""

from collections.abc import Iterator

from sitecrawler.ledger.link_resolution import ResolvedLink
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.ledger.references import Check, Kind
from sitecrawler.output.audit import in_words
from sitecrawler.output.broken_links import LinkJudge
from sitecrawler.page.metadata import Metadata
from sitecrawler.utils.url_keys import url_id, url_key
from sitecrawler.utils.urls import is_http, parse_url, resolve


class SeoFindings:
    """Collects each page's canonical, translations and noindex, and compares them across pages."""

    def __init__(self, judge: LinkJudge) -> None:
        self._judge = judge
        self._noindex: dict[str, str] = {}  # the robots directives, by a page's id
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
        """Return True if the page's canonical names another page of its site."""
        return url in self._deferring

    def are_declared(self, copy: str, original: str) -> bool:
        """Return True if a canonical or hreflang tells search engines how two pages are related."""
        translations = self._translations.get(url_id(copy), ("", {}))[1].values()
        return self.defers(copy) or self.defers(original) or original in translations

    def canonicals(self) -> Iterator[tuple[str, str, str, str]]:
        """Yield each faulty canonical with its problem, and the URL and title of its page."""
        for source, title, url in self._canonicals:
            resolved = self._judge.resolve(url)
            if not is_http(url):
                yield url, "It is no web address", source, title
            elif flaw := self._judge.flaw_of(resolved, Kind.CANONICAL):
                if (
                    flaw.is_broken and Check.ASSETS not in self._judge.checks
                ):  # or it is listed there
                    yield url, f"It is broken: {in_words(flaw)}", source, title
            elif resolved.hops and resolved.url != url:
                yield url, f"It redirects to {resolved.url}", source, title
            elif self._says_noindex(resolved):
                yield url, "It says noindex", source, title

    def one_way_translations(self) -> Iterator[tuple[str, str, str]]:
        for page_id, (source, urls) in self._translations.items():
            for language, url in urls.items() if source else ():
                resolved = self._judge.resolve(url)
                end, is_a_chooser = resolved.end, language.lower() == "x-default" and resolved.hops
                is_known = end and (
                    end.outcome in (Outcome.PAGE, Outcome.VARIANT) or end.id in self._copies
                )
                if end and is_known and end.id != page_id and not is_a_chooser:
                    back = self._translations.get(end.id, ("", {}))[1].values()
                    if source not in back and page_id not in map(self._page_at, back):
                        yield source, language, url

    def noindex_among(self, sitemap: str, locations: list[str]) -> Iterator[tuple[str, str, str]]:
        for location in locations if self._noindex else ():
            url = resolve(sitemap, location)
            if url and (says := self._noindex.pop(url_id(url), "")):
                yield url, says, sitemap

    def _page_at(self, url: str) -> str:
        end = self._judge.resolve(url).end
        if end and end.outcome is Outcome.DUPLICATE:
            return end.facts["original"]
        return end.id if end else ""

    def _says_noindex(self, resolved: ResolvedLink) -> bool:
        end = resolved.end
        return end is not None and ("noindex" in end.facts or end.id in self._noindex)
