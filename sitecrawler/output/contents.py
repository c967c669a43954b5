"""Reads the main content of a stored crawl's pages, as the crawl's own feed has it."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote

import xxhash

from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import Outline
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.output.sites import stored_scope
from sitecrawler.page.content import MainContent
from sitecrawler.page.content.learning import among_rare, boilerplate_in, is_front_page
from sitecrawler.page.content.samples import Sample
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.urls import route_in

_SAMPLE_SIZE = 250  # pages of each site
_SAFE_IN_A_FRAGMENT = "!$&'()*+,;=:@/?"


class Contents:
    """The content of each page. `given` has the selectors that replace the crawl's own."""

    def __init__(self, archive: Archive, given: Mapping[str, Any]) -> None:
        notes = archive.notes()
        self._archive, self._scope = archive, stored_scope(archive)
        crawled = ContentRules.of(notes["identity"])
        self.rules = ContentRules.of({**crawled.arguments, **given})
        # A page that `select` matched has no record of its boilerplate.
        self._has_records = crawled.select in ((), self.rules.select)
        self._learned: dict[str, set[int]] = {}  # by site
        self.matched: set[str] = set()

    def written(self, entry: Entry, page: PageTree, base: str, form: str) -> str:
        content = (
            MainContent(page, base, self.rules) if form == "html" else self.of(entry, page, base)
        )
        text = content.written(form)
        self.matched.update(content.matched)
        return text

    def sections(
        self, entry: Entry, outline: Outline, page: PageTree, base: str, max_words: int
    ) -> Iterator[tuple[Any, ...]]:
        """Yield the values of a page's rows in the table of sections."""
        content, url = self.of(entry, page, base), outline.url
        for anchor, headings, text, words in content.sections(max_words):
            section_hash = xxhash.xxh3_128_hexdigest(ascii([headings, text]).encode())
            yield _cited(url, anchor), url, outline.title, headings, text, words, section_hash
        self.matched.update(content.matched)

    def of(self, entry: Entry, page: PageTree, base: str) -> MainContent:
        if self._has_records and "boilerplate" in entry.facts:
            return MainContent(page, base, self.rules.cutting(entry.facts["boilerplate"]))
        if (site := self._scope.site_of(entry)) not in self._learned:
            self._learned[site] = self._learn(site)
        return MainContent(page, base, self.rules.cutting(self._learned[site]))

    def _learn(self, site: str) -> set[int]:
        """Return the keys of a site's boilerplate, for a crawl that did not look for it."""
        samples, trusted = defaultdict[str, list[Sample]](list), set[int]()
        for is_other, entry_id in self._picks[site]:
            if not (packed := self._archive.content(entry_id).html):
                continue
            base, html = unpack_html(packed)
            content = MainContent(PageTree(html), base, self.rules)
            if sample := content.sample():
                samples[content.template].append(sample)
                trusted |= set() if is_other else sample.keys
        findings = (boilerplate_in(name, each, trusted) for name, each in samples.items())
        keys = {key for each in findings for key in each.sure | each.texts}
        return keys | among_rare(samples.values(), trusted)

    @cached_property
    def _picks(self) -> dict[str, list[tuple[bool, str]]]:
        """Each site's front page, and the pages with the lowest ids, which are a fair pick."""
        picks = defaultdict[str, list[tuple[bool, str]]](list)
        for entry in self._archive.entries([Outcome.PAGE]):
            own = picks[self._scope.site_of(entry)]
            insort(own, (not is_front_page(entry), entry.id))
            del own[_SAMPLE_SIZE:]
        return picks


def _cited(url: str, anchor: str) -> str:
    """Return the URL of a heading. In an app with hash routes, only another route leads to one."""
    address, _, route = url.partition("#")
    if route_in("#" + anchor):
        return f"{address}#{quote(anchor, _SAFE_IN_A_FRAGMENT + '%')}"
    return f"{url}#{quote(anchor, _SAFE_IN_A_FRAGMENT)}" if anchor and not route else url
