"""Finds the references that are broken or could not be verified, and the pages that have them."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.link_resolution import ResolvedLink, resolve_link
from sitecrawler.ledger.notes import HAS_SOFT_404S
from sitecrawler.ledger.packing import unpack_references
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import READ, Entry, Outcome, Purpose
from sitecrawler.ledger.references import CHECKS, Check, Kind, Need, Reference, checks_in
from sitecrawler.output.chains import starts_a_chain
from sitecrawler.output.link_status import doubt_about, links_besides, names_an_anchor, spellings_of
from sitecrawler.output.links import hyperlinks_in
from sitecrawler.output.reporter import reporters_of
from sitecrawler.output.sites import stored_scope
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.url_keys import spelling_id
from sitecrawler.utils.urls import parse_url

if TYPE_CHECKING:
    from sitecrawler.page.hyperlinks import Hyperlinks

_MAY_FAIL = (Outcome.BROKEN, Outcome.DEAD, Outcome.REDIRECT, Outcome.SKIPPED)
_SKIPPED_FAULTS = (Reason.INVALID_URL, Reason.SIGN_IN, Reason.GONE, Reason.WRONG_GUESS)
_REMEMBERED = 20_000


class Flaw(NamedTuple):
    """What is wrong with a link's target."""

    is_broken: bool  # or else unverified
    reason: Reason
    resolved: ResolvedLink

    @property
    def status(self) -> int | None:
        last = self.resolved.end or next(reversed(self.resolved.passed), None)
        return last.facts.get("status") if last else None

    @property
    def detail(self) -> str:
        is_the_ends = self.resolved.end and self.resolved.end.outcome not in (
            *READ,
            Outcome.CHECKED,
        )
        return (
            self.resolved.end.facts.get("detail", "") if self.resolved.end and is_the_ends else ""
        )

    @property
    def is_external(self) -> bool:
        first = next(iter(self.resolved.passed), self.resolved.end)
        return bool(first and "external" in first.facts)


class Fault(NamedTuple):
    """A reference on one page, together with the flaw of its target."""

    url: str
    kind: Kind
    source: str
    text: str
    flaw: Flaw

    @property
    def target(self) -> str:
        """The URL that fails."""
        return self.url if self.kind is Kind.FRAGMENT else parse_url(self.url).without_fragment

    @property
    def label(self) -> str:
        """The link's text, with any fragment that tells it from other links to its target."""
        fragment = self.url.removeprefix(self.target)
        return f"{self.text} ({fragment})".lstrip() if fragment else self.text

    @property
    def shown_kind(self) -> str:
        return {Kind.FONT: Kind.STYLE, Kind.MODULE: Kind.SCRIPT}.get(self.kind, self.kind).value


def finding_of(target: str, source: str) -> str:
    """Return the name under which links to a target are grouped.

    A template's link to "#main" is one finding, though each page gives it another URL.
    """
    return target.removeprefix(source) if source and target.startswith(source + "#") else target


class LinkJudge:
    """Follows each reference through the stored records, and decides whether it is broken."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        notes = archive.notes()
        self.checks = checks_in(notes)
        self._may_fail = (*_MAY_FAIL, *READ) if HAS_SOFT_404S in notes else _MAY_FAIL
        self._max_hops = notes[CHECKS]["hops"] if self.checks else 0
        self._refusing = {site for each in reporters_of(notes) for site in each.sites_that_refuse()}
        self._scope = stored_scope(archive) if self._refusing else None
        self.resolve = lru_cache(_REMEMBERED)(self._resolve)
        self._anchors = lru_cache(_REMEMBERED)(self._read_anchors)

    def faults(self) -> Iterator[Fault]:
        failing: set[str] = set()
        for entry in self._archive.entries(self._may_fail):
            may_fail = entry.outcome is not Outcome.SKIPPED or entry.reason in _SKIPPED_FAULTS
            if entry.purpose is Purpose.CHECK or not (may_fail or "target" in entry.facts):
                continue
            if flaw := self.flaw_of(self._resolve(entry.url, entry.id), Kind.LINK):
                failing.update([entry.id] * entry.linked)
                if _is_wanted_without_a_link(entry):
                    yield Fault(entry.url, Kind.LINK, entry.referrer, "", flaw)
        if self.checks or failing:
            for page_id, kept in self._archive.stored("links"):
                yield from self._faults_on_page(page_id, kept.links, failing)

    def flaw_of(self, resolved: ResolvedLink, kind: Kind) -> Flaw | None:
        flaw = self._flaw_at_the_end(resolved, kind)
        is_missing = flaw and flaw.is_broken and flaw.reason is Reason.HTTP_ERROR
        if not is_missing and any("wall" in each.facts for each in resolved.passed):
            return Flaw(False, Reason.SIGN_IN, resolved)
        return flaw

    def _flaw_at_the_end(self, resolved: ResolvedLink, kind: Kind) -> Flaw | None:
        end = resolved.end
        if any(each.purpose is Purpose.CHECK for each in resolved.passed):
            # A check sends another site no cookie, and a browser would.
            is_sure = not any(hop["sets_cookie"] for hop in resolved.hops)
            if resolved.is_cycle or len(resolved.hops) > self._max_hops:
                endless = Reason.REDIRECT_LOOP if resolved.is_cycle else Reason.REDIRECT_LIMIT
                return Flaw(is_sure, endless, resolved)
        if end is None:
            return None
        if end.purpose is Purpose.CHECK and end.outcome in (Outcome.BROKEN, Outcome.UNVERIFIED):
            return Flaw(end.outcome is Outcome.BROKEN, end.reason, resolved)
        if end.outcome in (Outcome.BROKEN, Outcome.DEAD) or end.reason in _SKIPPED_FAULTS:
            status = end.facts.get("status")
            is_refused = (
                status == 403 and self._scope and self._scope.site_of(end) in self._refusing
            )
            blocked_by = end.facts.get("wall", Reason.BLOCKED * bool(is_refused))
            doubt = doubt_about(end.reason, status, blocked_by)
            return Flaw(not doubt, doubt or end.reason, resolved)
        if any("soft_404" in each.facts for each in (*resolved.passed, end)):
            # What missing URLs lead to may be a real page or a gate, with old names of its own.
            page = self._archive.entry(end.facts.get("original", "")) or end
            return Flaw("soft_404" in page.facts, Reason.SOFT_404, resolved)
        if kind.is_file and (end.outcome in READ or "is_page" in end.facts):
            return Flaw(True, Reason.WRONG_TYPE, resolved)
        return None

    def anchor_flaw(self, resolved: ResolvedLink, fragment: str) -> Flaw | None:
        """Return what is wrong with the fragment of a link whose URL has no flaw."""
        if not (resolved.end and names_an_anchor(fragment)):
            return None
        end = resolved.end
        fragment = next(
            (hop["fragment"] for hop in resolved.hops[::-1] if "fragment" in hop), fragment
        )
        is_read = "is_page" in end.facts and end.facts["need"] >= Need.PAGE
        is_unread = end.reason in (Reason.TOO_LARGE, Reason.TOO_NESTED)
        if "document" in end.facts:  # a PDF's fragments, such as #page=2, are for its viewer
            return None
        if not (end.outcome in READ or is_read or is_unread) or not names_an_anchor(fragment):
            return None
        anchors, is_sure = (
            self._anchors(end.id),
            end.outcome in READ or "has_all_anchors" in end.facts,
        )
        if anchors is None and end.outcome is Outcome.DUPLICATE:  # format 1 kept no HTML of it
            anchors, is_sure = self._anchors(end.facts["original"]), False
        if anchors is None:
            return None if end.outcome in READ else Flaw(False, Reason.UNKNOWN_ANCHOR, resolved)
        if any(_has(anchors, hash(each)) for each in spellings_of(fragment)):
            return None
        return Flaw(is_sure, Reason.MISSING_ANCHOR if is_sure else Reason.UNKNOWN_ANCHOR, resolved)

    def has_anchors(self, entry: Entry) -> bool:
        return self._anchors(entry.id) is not None

    def _resolve(self, url: str, page_id: str = "") -> ResolvedLink:
        return resolve_link(url, self._archive.entry, page_id)

    def _read_anchors(self, entry_id: str) -> "array[int] | None":
        packed = self._archive.links(entry_id)
        references = unpack_references(packed)[2] if packed else None
        anchors = references.anchors if references else None
        return None if anchors is None else array("q", sorted(map(hash, anchors)))

    def _faults_on_page(self, page_id: str, packed: bytes, failing: set[str]) -> Iterator[Fault]:
        source, links, references = unpack_references(packed)
        # Only a page that has a fault is parsed.
        html = cache(lambda: self._archive.content(page_id).html)
        written = cache(lambda: hyperlinks_in(self._archive, page_id, html()))
        if references and self.checks:
            judged = [each for each in references.found if self._is_checked(each.kind)]
            for fault in filter(None, (self._fault(source, each) for each in judged)):
                is_link = fault.kind in (Kind.LINK, Kind.FRAGMENT)
                yield from _each_link(fault, written(), has_fragment=True) if is_link else [fault]
            links = links_besides(judged, links)
        if not self.checks:
            links = [link for link in links if link.id in failing]
        translations = cache(lambda: _only_translations(html()))
        for link in {link.url: link for link in reversed(links) if not link.is_guess}.values():
            if flaw := self.flaw_of(self.resolve(link.url, link.id), Kind.LINK):
                kind = Kind.HREFLANG if not link.text and link.url in translations() else Kind.LINK
                fault = Fault(link.url, kind, source, link.text, flaw)
                yield from _each_link(fault, written(), has_fragment="#" in link.url)

    def _is_checked(self, kind: Kind) -> bool:
        if kind in (Kind.LINK, Kind.HREFLANG):
            return True
        return Check.ASSETS in self.checks and kind is not Kind.POSSIBLE_MODULE

    def _fault(self, source: str, reference: Reference) -> Fault | None:
        kind, url, text = reference[:3]
        if reference.is_malformed:
            return Fault(
                url,
                kind,
                source,
                text,
                Flaw(True, Reason.INVALID_URL, ResolvedLink(url, None, [], [])),
            )
        address, _, fragment = url.partition("#")
        resolved = self.resolve(url if fragment.startswith(("/", "!")) else address)
        if flaw := self.flaw_of(resolved, kind):
            return Fault(url, kind, source, text, flaw)
        if fragment and Check.FRAGMENTS in self.checks:
            is_own = address == parse_url(source).without_fragment
            # The page may be stored under a route, or in a list's spelling.
            if is_own and not (resolved.end and resolved.end.url == source):
                resolved = self.resolve(source, spelling_id(source) if "#" not in source else "")
            if flaw := self.anchor_flaw(resolved, fragment):
                return Fault(url, Kind.FRAGMENT, source, text, flaw)
        return None


def _each_link(fault: Fault, written: "Hyperlinks | None", has_fragment: bool) -> Iterable[Fault]:
    """Return a fault for each of the page's links to the URL, which the crawl has stored once.

    With `has_fragment`, the URL was stored for each fragment, and other fragments do not count.
    """
    address = parse_url(fault.url).without_fragment
    faults = [
        fault._replace(url=address + link.fragment, text=link.text)
        for link in (written.to(address) if written else ())
    ]
    return [each for each in faults if each.url == fault.url or not has_fragment] or [fault]


def _is_wanted_without_a_link(entry: Entry) -> bool:
    if entry.is_guess:
        return False
    is_origin = "hops" not in entry.facts or starts_a_chain(entry)
    is_asked_for = entry.purpose is not Purpose.PAGE or bool(entry.callback and not entry.linked)
    is_listed = "in_sitemap" in entry.facts or "line" in entry.facts
    return is_listed or (is_origin and (entry.is_start or is_asked_for))


def _only_translations(packed_html: bytes) -> set[str]:
    """Return the URLs that a page names only as its translations.

    A crawl with no checks stores them as links with no text.
    """
    base, html = unpack_html(packed_html) if packed_html else ("", "")
    if "hreflang" not in html:
        return set()
    from sitecrawler.page.references import page_references

    found = page_references(PageTree(html), base, {}).found
    translations = {
        parse_url(each.url).without_fragment for each in found if each.kind is Kind.HREFLANG
    }
    return translations - {
        parse_url(each.url).without_fragment for each in found if each.kind is Kind.LINK
    }


def _has(values: "array[int]", value: int) -> bool:
    place = bisect_left(values, value)
    return place < len(values) and values[place] == value
