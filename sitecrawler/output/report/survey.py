"""Gathers what the report shows, in a few passes over the crawl."""

import heapq
from contextlib import closing
from itertools import chain

from sitecrawler.ledger.packing import unpack_references
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Outcome, Purpose
from sitecrawler.ledger.references import Kind
from sitecrawler.output.counts import is_capped
from sitecrawler.output.findings.check import Check, Severity
from sitecrawler.output.findings.checks import CHECKS
from sitecrawler.output.findings.site import Site
from sitecrawler.output.report.exemptions import ExemptCommands, ExemptionLists
from sitecrawler.output.report.left_out import LeftOut
from sitecrawler.output.report.listing import Listing
from sitecrawler.output.report.lookup import Lookup
from sitecrawler.output.report.shape import Shape
from sitecrawler.output.report.topics import PAGES
from sitecrawler.output.verdict import Verdict
from sitecrawler.utils.url_keys import url_id

_EXTREMES = 25


class Survey:
    """All the lists and charts of one crawl's report."""

    def __init__(
        self,
        archive: Archive,
        verdict: Verdict,
        commands: ExemptCommands,
    ) -> None:
        self._exemptions = ExemptionLists(commands)
        self._archive = archive
        self._slowest: list[tuple[float, str]] = []
        self._largest: list[tuple[float, str]] = []
        self.findings: dict[Severity, dict[str, Listing]] = {each: {} for each in Severity}
        self.pages = {name: Listing(topic) for name, topic in PAGES.items()}
        self.left_out = LeftOut(archive, verdict)
        self.shape = Shape()

        self._read_entries()
        self.variant_kinds = self._exemptions.variant_kinds()
        with closing(Site(archive)) as site:
            # The lookup takes the most memory, so it is packed before the lists are filled.
            self.packed_lookup, self.left_off_lookup = _packed_lookup(site)
            self.left_out.add_variants()
            for check in CHECKS:
                self.findings[check.severity][check.html_id] = self._listing_of(check, site)
            self._read_pages(site)
            self.without_html = site.without_html

    def _listing_of(self, check: Check, site: Site) -> Listing:
        rows = map(check.cells_of, check.find(site))
        if check.kind == "crawl_trap":
            return self._exemptions.traps(check.topic, rows)
        listing = Listing(check.topic)
        for cells in rows:
            listing.add(*cells)
        return listing

    def _read_entries(self) -> None:
        for entry in self._archive.entries():
            facts = entry.facts
            self.left_out.add(entry)
            self._exemptions.add(entry)
            if "status" not in facts or "at" not in facts or entry.purpose is not Purpose.PAGE:
                continue
            self.shape.add_response(entry)
            if entry.outcome is Outcome.PAGE:
                _keep_largest(self._slowest, (facts["seconds"], entry.url))

    def _read_pages(self, site: Site) -> None:
        for page in site.pages:
            if outline := page.outline:
                self.pages["pages"].add(*outline, site.inlinks[page.id])
                self.shape.add_page(outline)
                if not page.is_document:
                    _keep_largest(self._largest, (outline.size, outline.url))
        for name, heap in (("slow", self._slowest), ("large", self._largest)):
            for value, url in sorted(heap, reverse=True):
                self.pages[name].add(url, value)


def _packed_lookup(site: Site) -> tuple[str, int]:
    """Return the data of the report's search box, and the number of URLs that it lacks."""
    lookup = Lookup(site.archive, is_capped(site.archive))
    for page in site.pages:
        if page.title:
            lookup.name(page.url, page.title)
    for link in chain.from_iterable(site.bad_links.values()):
        if link.used_as != Kind.FRAGMENT:
            lookup.add_text(link.url, link.source, link.text)
    for _, kept in site.archive.stored("links"):
        source, links, references = unpack_references(kept.links)
        files = (
            (each for each in references.found if each.kind is not Kind.LINK) if references else ()
        )
        lookup.link(source, [*(link.id for link in links), *(url_id(f.url) for f in files)])
    return lookup.packed(), lookup.left_off


def _keep_largest(heap: list[tuple[float, str]], item: tuple[float, str]) -> None:
    (heapq.heappush if len(heap) < _EXTREMES else heapq.heappushpop)(heap, item)
