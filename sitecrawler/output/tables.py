"""The tables of `export`, streamed from an archive."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sitecrawler.items import FIELDS, with_variant
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import Outline, unpack_items
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason, Trait
from sitecrawler.ledger.records import Content, Entry, Outcome
from sitecrawler.output.counts import Counts, as_shown, is_capped
from sitecrawler.output.links import LINK_COLUMNS, links
from sitecrawler.output.redirects import REDIRECT_COLUMNS, redirects
from sitecrawler.output.sites import site_verdicts, stored_scope
from sitecrawler.page.fields import INLINKS, SITE, FieldSet
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.suggestions import did_you_mean
from sitecrawler.utils.text import iso_time
from sitecrawler.utils.url_families import url_family

if TYPE_CHECKING:
    from sitecrawler.output.contents import Contents
    from sitecrawler.output.inlinks import Inlinks

NO_ROBOTS_TAGS = (
    "An earlier release began this crawl and kept no X-Robots-Tag, so only meta tags count."
)

Row = dict[str, Any]
_Values = Iterator[tuple[Any, ...]]


def stored_items(
    archive: Archive, keep_variants: bool | None, *parts: Literal["html"]
) -> Iterator[tuple[str, Outline | None, list[Any], Content]]:
    """Yield each stored response's id, outline, items and content, in the feed's order."""
    if keep_variants is None:  # as in the feed
        keep_variants = archive.notes().get("keeps_variants", False)
    for entry_id, kept in archive.stored("item", *parts):
        outline, items = unpack_items(kept.item)
        entry = archive.entry(entry_id) if keep_variants and not outline else None
        if entry and (entry.outcome is Outcome.VARIANT or "was_variant" in entry.facts):
            outline, items = unpack_items(kept.item, held=True)
        if keep_variants:
            items = with_variant(items, entry.reason if entry else Reason.NONE)
        yield entry_id, outline, items, kept


def as_row(item: Any) -> Row:
    if isinstance(item, dict):
        return item
    from itemadapter import ItemAdapter  # it imports Scrapy, which standard rows do not need

    return ItemAdapter(item).asdict()


def pages(
    archive: Archive,
    fields: FieldSet | None = None,
    keep_variants: bool | None = None,
    passes: Callable[[str], bool] = lambda url: True,
    contents: "Contents | None" = None,
) -> Iterator[Row]:
    """Yield the feed's rows whose URL passes, with `fields` extracted from the stored HTML."""
    scope = stored_scope(archive) if fields and fields.has_site else None
    parts: list[Literal["html"]] = ["html"] if fields and fields.reads_the_page else []
    inlinks = _inlinks_in(archive) if fields and fields.has_inlinks else None
    for entry_id, outline, items, kept in stored_items(archive, keep_variants, *parts):
        source = outline or (archive.entry(entry_id) if items else None)
        rows = [row for row in map(as_row, items) if passes(_url_of(row, source))]
        needs_entry = fields and (fields.metadata or scope or contents)
        entry = archive.entry(entry_id) if rows and needs_entry else None
        is_read = parts and rows
        columns = _columns(fields, outline, kept, entry, contents) if fields and is_read else {}
        if scope and entry:
            columns[SITE] = scope.site_of(entry)
        if inlinks:
            columns[INLINKS] = inlinks[entry_id] if outline else None
        yield from (row | columns for row in rows)


def _inlinks_in(archive: Archive) -> "Inlinks":
    from sitecrawler.output.inlinks import Inlinks  # a crawl imports this module, for its feed

    return Inlinks(archive)


def _url_of(row: Row, source: Outline | Entry | None) -> str:
    """Return an item's own URL or, if it has none, that of the response that it came from."""
    url = row.get("url")
    return url if url and isinstance(url, str) else source.url if source else ""


def _columns(
    fields: FieldSet,
    outline: Outline | None,
    kept: Content,
    entry: Entry | None,
    contents: "Contents | None",
) -> Row:
    if outline is None:  # the response to a spider's own request
        return dict.fromkeys(fields.names)
    page, base = _page_in(kept, outline)
    content = contents.written(entry, page, base, fields.content) if contents and entry else None
    return fields.extract(page, base, entry.facts.get("headers") if entry else None, content)


def _page_in(kept: Content, outline: Outline) -> tuple[PageTree, str]:
    """Return a stored page and its base URL."""
    if not kept.html:
        raise RefusedError(
            f"The HTML of {outline.url} was not stored (SITECRAWLER_STORE_HTML=False), so "
            "no new column can be taken from it, and no section. Give the arguments to a new crawl."
        )
    base, html = unpack_html(kept.html)
    return PageTree(html), base


def sections(
    archive: Archive,
    contents: "Contents",
    keep_variants: bool | None,
    passes: Callable[[str], bool],
    max_words: int,
) -> Iterator[Row]:
    """Yield the sections of the feed's pages whose URL passes."""
    for entry_id, outline, _, kept in stored_items(archive, keep_variants, "html"):
        if outline and passes(outline.url) and (entry := archive.entry(entry_id)):
            for values in contents.sections(entry, outline, *_page_in(kept, outline), max_words):
                yield dict(zip(TABLES["sections"].columns, values, strict=True))


def _urls(archive: Archive) -> _Values:
    capped = is_capped(archive)
    for entry in archive.entries():
        outcome, reason = as_shown(entry.outcome, entry.reason, capped)
        original = "original" in entry.facts and archive.entry(entry.facts["original"])
        particulars = *_particulars(entry), original.url if original else ""
        status, rendered = entry.facts.get("status"), entry.facts.get("rendered", "")
        yield entry.url, outcome, reason, status, *particulars, rendered


def _skipped(archive: Archive) -> _Values:
    for url, outcome, reason, _, *particulars, _, _ in _urls(archive):
        if outcome == Outcome.SKIPPED:
            yield url, reason, *particulars


def _particulars(entry: Entry) -> tuple[Any, ...]:
    detail = entry.facts.get("detail", "")
    if entry.outcome is Outcome.REDIRECT:
        detail = "to " + entry.facts["hops"][-1]["to"]
    return entry.depth, entry.referrer, family_of(entry), detail


def family_of(entry: Entry) -> str:
    """Return the pattern that exempts a URL which was held back, or is a variant."""
    if entry.outcome is Outcome.VARIANT:  # an earlier release stored none
        return entry.facts.get("family") or url_family(entry.url)
    return entry.group if entry.reason in TRAP_REASONS else ""


def may_be_endless(entry: Entry) -> bool:
    """Return True if URLs like this one may never end.

    A real page has only so many links, but redundant pages can keep linking to more of their kind.
    """
    is_self_made = entry.reason in TRAP_REASONS and "doubted" in entry.link_context
    return is_self_made or Trait.MULTIPLIES in entry.reason.traits


def _variants(archive: Archive) -> _Values:
    original_of = lru_cache(maxsize=1024)(archive.entry)
    for entry in archive.entries([Outcome.VARIANT]):
        outline = unpack_items(archive.content(entry.id).item, held=True)[0]
        original = "original" in entry.facts and original_of(entry.facts["original"])
        title, original_url = outline.title if outline else "", original.url if original else ""
        yield entry.url, title, entry.reason.value, original_url, family_of(entry)


def _duplicates(archive: Archive) -> _Values:
    original_of = lru_cache(maxsize=1024)(archive.entry)
    for entry in archive.entries([Outcome.PAGE, Outcome.DUPLICATE]):
        if "original" in entry.facts and (original := original_of(entry.facts["original"])):
            kind = "exact" if entry.outcome is Outcome.DUPLICATE else "near"
            yield entry.url, original.url, kind, entry.facts["similarity"]


def _faults(archive: Archive, are_broken: bool) -> _Values:
    from sitecrawler.output.broken_links import (
        LinkJudge,  # a crawl imports this module, for its feed
    )

    for fault in LinkJudge(archive).faults():
        url, _, source, text, flaw = fault
        if flaw.is_broken == are_broken:
            row = url, flaw.status, flaw.reason.value, source, text, fault.shown_kind
            yield *row, flaw.is_external, *[flaw.detail] * (not are_broken)


def _findings(archive: Archive) -> _Values:
    from sitecrawler.output.findings.checks import findings  # only paid for when asked

    return findings(archive)


def _dead(archive: Archive) -> _Values:
    for entry in archive.entries([Outcome.DEAD]):
        attempts = entry.facts["attempts"]
        times = iso_time(attempts[0]["at"]), iso_time(attempts[-1]["at"])
        error = entry.facts["detail"]
        status = entry.facts.get("status")
        yield entry.url, entry.reason.value, status, error, len(attempts), *times, entry.referrer


def _traps(archive: Archive) -> _Values:
    notes, tallies = archive.notes(), archive.tally()
    # Each URL keeps the reason that applied at its turn. A trap is shown with the most common one.
    reasons = {each.group: each.reason for each in sorted(tallies, key=lambda each: each.urls)}
    for pattern, held in Counts(tallies).held.most_common():
        note, examples = notes.get("trap " + pattern, {}), archive.in_group(pattern, 3)
        yield (
            pattern,
            str(reasons[pattern]),
            note.get("evidence", ""),
            [entry.url for entry in examples],
            note.get("requests", 0),
            held,
            note.get("about", ""),
            "".join(entry.referrer for entry in examples[:1]),
        )


def _sites(archive: Archive) -> _Values:
    for each in site_verdicts(archive, stored_scope(archive)):
        yield each.site, each.is_complete, each.text, each.pages, each.left_out


class Table(NamedTuple):
    """One table of `export`, with its columns and the function that yields their values."""

    about: str
    columns: tuple[str, ...]
    values: Callable[[Archive], _Values] | None

    def rows(self, archive: Archive) -> Iterator[Row]:
        if self.values is None:
            return pages(archive)
        return (dict(zip(self.columns, row, strict=True)) for row in self.values(archive))


_PARTICULARS = ("depth", "referrer", "family", "detail")
_FAULT = ("url", "status", "reason", "source", "text", "kind", "external")
TABLES = {
    "pages": Table("the feed", FIELDS, None),
    "sections": Table(
        "each page's content, split at its headings",
        ("url", "page", "title", "headings", "text", "word_count", "section_hash"),
        None,
    ),
    "urls": Table(
        "every URL met",
        ("url", "outcome", "reason", "status", *_PARTICULARS, "original", "rendered"),
        _urls,
    ),
    "links": Table("every link", LINK_COLUMNS, links),
    "redirects": Table("whole redirect chains", REDIRECT_COLUMNS, redirects),
    "duplicates": Table(
        "exact and near, with originals", ("url", "original", "kind", "similarity"), _duplicates
    ),
    "variants": Table(
        "fetched pages that are left out of the feed",
        ("url", "title", "reason", "original", "family"),
        _variants,
    ),
    "broken": Table("each link to a broken URL", _FAULT, partial(_faults, are_broken=True)),
    "unverified": Table(
        "each link that could not be judged",
        (*_FAULT, "detail"),
        partial(_faults, are_broken=False),
    ),
    "findings": Table(
        "every finding of the report", ("kind", "url", "detail", "source"), _findings
    ),
    "dead": Table(
        "URLs that failed every attempt",
        (
            "url",
            "reason",
            "status",
            "error",
            "attempts",
            "first_attempt_at",
            "last_attempt_at",
            "referrer",
        ),
        _dead,
    ),
    "skipped": Table("URLs left out, and why", ("url", "reason", *_PARTICULARS), _skipped),
    "traps": Table(
        "what was held back",
        (
            "pattern",
            "reason",
            "evidence",
            "examples",
            "requests",
            "held_back",
            "description",
            "linked_from",
        ),
        _traps,
    ),
    "sites": Table(
        "each site's verdict", ("site", "complete", "verdict", "pages", "left_out"), _sites
    ),
}


def table_named(text: str) -> Table:
    name = text.strip().lower()
    if name not in TABLES:
        raise RefusedError(
            f"There is no table {text!r}. {did_you_mean(name, TABLES)}"
            f"The tables are {', '.join(TABLES)}."
        )
    return TABLES[name]
