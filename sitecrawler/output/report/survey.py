"""Gathers what the report shows, in a few passes over the crawl."""

import heapq
from itertools import chain

from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.link_resolution import ResolvedLink
from sitecrawler.ledger.notes import follows_links
from sitecrawler.ledger.packing import Outline, unpack_items, unpack_references
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Content, Entry, Outcome, Purpose
from sitecrawler.ledger.references import Kind
from sitecrawler.output.audit import in_words, topic_of
from sitecrawler.output.broken_links import Fault, LinkJudge
from sitecrawler.output.chains import chain_from, starts_a_chain
from sitecrawler.output.counts import is_capped
from sitecrawler.output.report.exemptions import ExemptCommands, ExemptionLists
from sitecrawler.output.report.left_out import LeftOut
from sitecrawler.output.report.listing import Listing
from sitecrawler.output.report.lookup import Lookup
from sitecrawler.output.report.seo import SeoFindings
from sitecrawler.output.report.shape import Shape
from sitecrawler.output.report.topics import BROKEN, PAGES, UNSURE, VARIANT_KINDS, WORTH_MENDING
from sitecrawler.output.tables import TABLES
from sitecrawler.output.verdict import Verdict
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.url_keys import url_id
from sitecrawler.utils.urls import is_http

_EXTREMES = 25


class Survey:
    """All the lists and charts of one crawl's report."""

    def __init__(
        self,
        archive: Archive,
        verdict: Verdict,
        commands: ExemptCommands,
    ) -> None:
        self._exemptions = ExemptionLists(archive, commands)
        self._archive = archive
        self._judge = LinkJudge(archive)
        self._seo = SeoFindings(self._judge)
        self._redirects: dict[str, tuple[str, int, str, int]] = {}  # working ones, by link id
        self._repeated_titles: set[int] = set()
        self._first_with: dict[int, tuple[str, str]] = {}  # URL and heading, by hash of title
        self._slowest: list[tuple[float, str]] = []
        self._largest: list[tuple[float, str]] = []
        self._sitemaps: list[bytes] = []
        self._listed: list[tuple[str, str]] = []  # as far as a page's own record tells
        topics = BROKEN | WORTH_MENDING | UNSURE | PAGES
        self.lists = {name: Listing(topic) for name, topic in topics.items()}
        self.variant_kinds = Listing(VARIANT_KINDS)
        self.left_out = LeftOut(archive, verdict)
        self.lookup = Lookup(archive, is_capped(archive))
        self.shape = Shape()
        self.without_html = 0

        for fault in self._judge.faults():
            self._add_fault(fault)
        self._read_entries()
        for entry_id, kept in archive.stored("item", "links", "html"):
            if entry := archive.entry(entry_id):
                self._read_response(entry, kept)
        self._read_tables()
        self._read_seo_findings()
        for name, heap in (("slow", self._slowest), ("large", self._largest)):
            for value, url in sorted(heap, reverse=True):
                self.lists[name].add(url, value)

    def _add_fault(self, fault: Fault) -> None:
        name, flaw = topic_of(fault), fault.flaw
        problem = in_words(flaw)
        problem = problem[:1].upper() + problem[1:]
        if flaw.resolved.hops and name not in ("dead-ends", "loops") and not flaw.resolved.is_cycle:
            problem += f", after a redirect to {flaw.resolved.url}"
        cells = self._cells_of(fault, name)
        self.lists[name].add(fault.target, *cells, problem, fault.source, fault.label)
        self.lookup.add_fault(fault)

    def _cells_of(self, fault: Fault, topic: str) -> tuple[str | int | None, ...]:
        """Return the cells between the URL and the problem, which differ from list to list."""
        match topic:
            case "dead-ends":
                return fault.flaw.resolved.url, fault.flaw.status
            case "loops":
                return (self._steps(fault.flaw.resolved),)
            case "anchors":
                return ()
            case "files" | "head":
                return fault.kind.value, fault.flaw.status
        return (fault.flaw.status,)

    def _steps(self, resolved: ResolvedLink) -> str:
        """Return a link's redirects as text, including any after the record with its verdict."""
        rest = (
            chain_from(self._archive, resolved.end).hops
            if resolved.end and not resolved.is_cycle
            else []
        )
        hops = resolved.hops + rest
        return " → ".join(
            [*(hop["url"] for hop in hops), hops[-1]["to"] or "nowhere"] if hops else []
        )

    def _read_entries(self) -> None:
        may_have_orphans = follows_links(self._archive.notes())
        redirected_to = {
            entry.facts["target"]
            for entry in self._archive.entries([Outcome.REDIRECT])
            if entry.linked or "in_sitemap" not in entry.facts
        }
        for entry in self._archive.entries():
            facts = entry.facts
            self.left_out.add(entry)
            self._exemptions.add(entry)
            if "status" not in facts or "at" not in facts or entry.purpose is not Purpose.PAGE:
                continue
            self.shape.add_response(entry)
            if entry.outcome is Outcome.REDIRECT and starts_a_chain(entry):
                self._add_redirect(entry)
            if entry.outcome is Outcome.PAGE:
                _keep_largest(self._slowest, (facts["seconds"], entry.url))
                is_unlinked = not entry.linked and entry.id not in redirected_to
                if may_have_orphans and "in_sitemap" in facts and is_unlinked:
                    self.lists["orphans"].add(entry.url, entry.referrer)

    def _add_redirect(self, entry: Entry) -> None:
        resolved = self._judge.resolve(entry.url, entry.id)
        if not resolved.hops or self._judge.flaw_of(resolved, Kind.LINK):
            return
        if entry.linked:
            self._redirects[entry.id] = _redirect(resolved)
        elif not entry.is_start:
            self.lists["redirects"].add(*_redirect(resolved), entry.referrer, "")

    def _read_response(self, entry: Entry, kept: Content) -> None:
        source, links, references = unpack_references(kept.links)
        files = (
            (each for each in references.found if each.kind is not Kind.LINK) if references else ()
        )
        self.lookup.link(source, [*(link.id for link in links), *(url_id(f.url) for f in files)])
        for link in {link.id: link for link in links[::-1] if link.id in self._redirects}.values():
            self.lists["redirects"].add(*self._redirects[link.id], source, link.text)
        if entry.outcome is Outcome.SITEMAP:
            self._sitemaps += filter(None, [kept.html])
            return
        in_feed = unpack_items(kept.item)[0]
        outline = in_feed or unpack_items(kept.item, held=True)[0]
        title, page = outline.title if outline else "", None
        if kept.html:
            base, html = unpack_html(kept.html)
            page = Metadata(PageTree(html), base, entry.facts.get("headers", {}))
            title = title if outline else page.title
            self._seo.add(entry, title, page)
            if "in_sitemap" in entry.facts and not page.indexable:
                self._listed.append((entry.referrer, entry.url))
        if title:
            self.lookup.name(entry.url, title)
        if in_feed and is_http(in_feed.url):
            self._add_page(in_feed, page, is_document="document" in entry.facts)

    def _add_page(self, outline: Outline, page: Metadata | None, is_document: bool) -> None:
        url, title, lists = outline.url, outline.title, self.lists
        lists["pages"].add(*outline)
        self.shape.add_page(outline)
        if is_document:  # the findings are about HTML
            return
        _keep_largest(self._largest, (outline.size, url))
        heading, key = page.h1 if page else "", hash(title)
        if not title:
            lists["untitled"].add(url)
        elif self._seo.defers(url):
            pass
        elif key not in self._first_with:
            self._first_with[key] = url, heading[:100]
        else:
            if key not in self._repeated_titles:
                lists["titles"].add(title, *self._first_with[key])
            self._repeated_titles.add(key)
            lists["titles"].add(title, url, heading[:100])
        self.without_html += not page
        if page and not heading:
            lists["no-h1"].add(url, title)
        if page and not page.description:
            lists["no-description"].add(url, title)
        if page and not page.indexable:
            lists["noindex"].add(url, title, page.robots)

    def _read_tables(self) -> None:
        for row in TABLES["duplicates"].rows(self._archive):
            likeness = "the same" if row["kind"] == "exact" else "nearly the same"
            likeness += ", as declared" * self._seo.are_declared(row["url"], row["original"])
            self.lists["duplicates"].add(row["original"], row["url"], likeness)
        self.left_out.add_variants()
        self._exemptions.fill(self.lists["traps"], self.variant_kinds)

    def _read_seo_findings(self) -> None:
        seo, lists = self._seo, self.lists
        for found in seo.canonicals():
            lists["canonicals"].add(*found)
        for translation in seo.one_way_translations():
            lists["hreflang"].add(*translation)
        stored = (unpack_html(packed) for packed in self._sitemaps)
        for sitemap, locations in chain(self._listed, stored):
            for hidden in seo.noindex_among(sitemap, locations.split("\n")):
                lists["sitemap-noindex"].add(*hidden)


def _redirect(resolved: ResolvedLink) -> tuple[str, int, str, int]:
    return resolved.hops[0]["url"], resolved.hops[0]["status"], resolved.url, len(resolved.hops)


def _keep_largest(heap: list[tuple[float, str]], item: tuple[float, str]) -> None:
    (heapq.heappush if len(heap) < _EXTREMES else heapq.heappushpop)(heap, item)
