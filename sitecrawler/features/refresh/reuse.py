"""Reuses the stored row and links of a page that got a 304, so that it is not parsed again.

The trap learner never sees such a page. So a page is parsed from its stored HTML if it had any part
in a trap or a variant, or if one of its links may be an action. So are all pages if a subclass, a
component or another release made the rows.
"""

from functools import cached_property, lru_cache

from sitecrawler import __version__
from sitecrawler.config.scope import Site, site_of
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.visit import Visit
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.refresh.validation import StoredPage
from sitecrawler.items import FIELDS, Item, Page
from sitecrawler.ledger.notes import STANDARD_ROWS
from sitecrawler.ledger.packing import unpack_items, unpack_references
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Link, Outcome
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.document import Document
from sitecrawler.utils.headers import header

_CARRIED = ("fruitful", "original", "similarity", "codec", "noindex")
_LANGUAGE = "Content-Language"
_REUSABLE_REASONS = (Reason.NONE, Reason.NEAR_DUPLICATE)


class PageReuse:
    """Supplies an unchanged page's row and links from the earlier crawl."""

    def __init__(self, earlier: StoredCrawl, crawl: SiteCrawl) -> None:
        arguments = crawl.arguments
        self._archive = earlier.archive
        self._admission = crawl.admission
        self._seen = crawl.seen
        identity = earlier.notes["identity"]
        self._is_possible = (
            crawl.has_standard_rows
            and earlier.notes.get(STANDARD_ROWS) == __version__
            and not (
                arguments.get("render") or arguments.get("next_selector") or "render" in identity
            )
        )
        fields = arguments.fields
        self._has_same_content = (
            identity.get("content", "") == fields.content
            and ContentRules.of(identity) == fields.rules
        )
        self._is_cut = fields.content in ("text", "markdown")
        self._sites: set[Site] = set()
        self._was_plain = lru_cache(maxsize=8192)(self._look_up)

    def supply(self, visit: Visit, stored: StoredPage) -> None:
        """Give the visit its page and links, unless the page has to be parsed."""
        entry, response = visit.entry, visit.response
        was, content = stored.entry, stored.content
        # A site's first page may name a sitemap, which is not among its stored links.
        is_first = entry.is_start or site_of(entry.url) not in self._sites
        self._sites.add(site_of(entry.url))
        if is_first or not self._is_possible or response.body is not stored.body:
            return
        if (
            was.outcome is not Outcome.PAGE
            or was.reason not in _REUSABLE_REASONS
            or was.id in self._originals
        ):
            return
        rows, (_, links, references) = (
            unpack_items(content.item)[1],
            unpack_references(content.links),
        )
        fresh = self._seen.fresh(links, entry.depth + 1)
        refusals = self._refusals(fresh)
        if refusals is None or len(rows) != 1 or not rows[0].keys() >= set(FIELDS):
            return
        if header(response.headers, _LANGUAGE) != was.facts["validators"].get(_LANGUAGE, ""):
            return  # the row may have its language from that header
        # Content that was not searched for boilerplate is extracted again.
        is_current = self._has_same_content and ("boilerplate" in was.facts or not self._is_cut)
        row = rows[0] if is_current else {name: rows[0][name] for name in FIELDS}
        document = _document_of(row, stored, links)
        document.references = references
        entry.copy_facts(was, _CARRIED)
        visit.page = Page(entry, response, document, content.html, stored_row=row)
        visit.links, visit.linked = links, self._admission.entries_for(entry, fresh, refusals)

    def _refusals(self, links: list[Link]) -> dict[str, Reason] | None:
        """Return the refused links, or None if a link needs the markup or the trap learner."""
        refusals: dict[str, Reason] = {}
        for link in links:
            link_id, _, refusal = self._admission.check(link.url)
            is_plain, reason = self._was_plain(link.id)
            if reason is Reason.INVALID_URL:
                refusal = reason
            elif (
                link_id != link.id
                or refusal is Reason.ACTION
                or (self._admission.follows_links and not (refusal or is_plain))
            ):
                return None
            if refusal:
                refusals[link.url] = refusal
        return refusals

    def _look_up(self, link_id: str) -> tuple[bool, Reason]:
        """Return whether the earlier crawl fetched a link as an ordinary URL, and its reason."""
        was = self._archive.entry(link_id)
        if was is None:
            return False, Reason.NONE
        was_fetched = not {"status", "hops", "attempts"}.isdisjoint(was.facts)
        is_unsure = was.outcome in (Outcome.VARIANT, Outcome.UNDECIDED)
        is_unsure |= "as_guest" in was.facts or "guessed" in was.facts
        return was_fetched and not is_unsure and was.reason is not Reason.ACTION, was.reason

    @cached_property
    def _originals(self) -> set[str]:
        if not any(each.outcome == Outcome.VARIANT for each in self._archive.tally()):
            return set()
        return {each.facts.get("original", "") for each in self._archive.entries([Outcome.VARIANT])}


def _document_of(row: Item, stored: StoredPage, links: list[Link]) -> Document:
    """Rebuild a page's document from its row, without what only the trap learner reads."""
    return Document(
        html=stored.html,
        base=stored.base,
        links={link.url: link.text for link in links},
        malformed_links={},
        pictures={},
        blocks=[],
        beacons=set(),
        translations=set(),
        acting=set(),
        noindex="noindex" in stored.entry.facts,
        has_form=False,
        title=row["title"],
        description=row["description"],
        canonical=row["canonical"],
        sitemap="",
        language=row["language"],
        word_count=row["word_count"],
        content_hash=row["content_hash"],
        has_scripts=False,
        refresh_to=None,
        next_url=None,
    )
