"""Compares the translations (hreflang) that pages name."""

from collections.abc import Collection, Iterator

from sitecrawler.ledger.records import Outcome
from sitecrawler.output.findings.site import Site
from sitecrawler.utils.url_keys import url_id


class Translations:
    """The URLs that each page names as its translations."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._named: dict[str, tuple[str, ...]] = {}  # by a page's id
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # a page's translations name the same
        for page in site.pages:
            if page.markup and (urls := tuple(page.markup.hreflang.values())):
                self._named[page.id] = shared.setdefault(urls, urls)

    def of(self, url: str) -> Collection[str]:
        return self._named.get(url_id(url), ())

    def one_way(self) -> Iterator[tuple[str, str, str]]:
        """Yield each page with the language and URL of a translation that does not name it."""
        for page in self._site.pages if self._named else ():
            if page.markup and not page.markup.canonical:
                for language, url in page.markup.hreflang.items():
                    if self._lacks_a_link_back(page.id, page.url, language, url):
                        yield page.url, language, url

    def _lacks_a_link_back(self, page_id: str, source: str, language: str, url: str) -> bool:
        resolved = self._site.judge.resolve(url)
        end, is_a_chooser = resolved.end, language.lower() == "x-default" and resolved.hops
        if end is None or end.id == page_id or is_a_chooser:
            return False
        if end.outcome is Outcome.DUPLICATE:
            is_known = bool(self._site.archive.content(end.id).html)
        else:
            is_known = end.outcome in (Outcome.PAGE, Outcome.VARIANT)
        back = self._named.get(end.id, ())
        return is_known and source not in back and page_id not in map(self._page_at, back)

    def _page_at(self, url: str) -> str:
        end = self._site.judge.resolve(url).end
        if end and end.outcome is Outcome.DUPLICATE:
            return end.facts["original"]
        return end.id if end else ""
