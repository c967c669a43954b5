"""Gives a crawl that was blocked, or found its site gone, another try when it is resumed."""

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.blocks.symptoms import (
    BOT_WALL,
    MOST_PAGES_IF_BLOCKED,
    SYMPTOMS,
    TEXT_WARNINGS,
    Symptoms,
    warnings_by_site,
)
from sitecrawler.ledger import results
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.notes import notes_by_site, site_note
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import ANY_OTHER_WAY, BLOCKED, READ, Entry, Outcome, Purpose, total
from sitecrawler.output.sites import State, incomplete_sites

_REASONS_IF_BLOCKED = (
    Reason.GONE,
    Reason.NO_SITEMAP,
    Reason.ROBOTS,
    Reason.UNAVAILABLE,
    Reason.NOT_HTML,
)


async def withdraw_placeholders(crawl: SiteCrawl, notes: Notes) -> None:
    """Move each URL that may have given an interstitial or a placeholder to the group `BLOCKED`.

    Of several sites, only those that were blocked are tried again, if any were.
    """
    frontier, ledger, scope = crawl.frontier, crawl.ledger, crawl.arguments.scope
    pages = {
        each.site: each.pages for each in incomplete_sites(notes) if each.state is State.BLOCKED
    }
    pages = pages or dict.fromkeys(scope.site_names, total(await frontier.tally(), Outcome.PAGE))

    def is_suspect(entry: Entry) -> bool:
        count = pages.get(scope.site_of(entry))
        return count is not None and _may_be_a_placeholder(entry, count <= MOST_PAGES_IF_BLOCKED)

    async for entries in ledger.entries():
        suspects = {each.id: each for each in filter(is_suspect, entries)}
        for original_id in {each.facts.get("original", "") for each in suspects.values()}:
            if (original := await ledger.get(original_id)) and original.outcome is Outcome.PAGE:
                suspects[original_id] = original
        await frontier.revise((each, _withdrawal_of(each)) for each in suspects.values())
    # Clear the symptoms. The URLs are fetched again, and show whether the site is still blocked.
    kept = [warning for warning in notes.get(TEXT_WARNINGS, ()) if BOT_WALL not in warning]
    await ledger.note(TEXT_WARNINGS, kept)
    await _replace_symptoms(crawl, notes, {site: Symptoms() for site in pages})


async def recount_symptoms(crawl: SiteCrawl) -> None:
    """Count the symptoms of only the pages that are left, on each site that has raised an alarm."""
    ledger, scope = crawl.ledger, crawl.arguments.scope
    notes = await ledger.notes()
    recounts = {site: Symptoms() for site in warnings_by_site(notes)}
    if not recounts:
        return
    async for entries in ledger.entries():
        for entry in entries:
            if entry.outcome not in READ or (site := scope.site_of(entry)) not in recounts:
                continue
            if not ((content := await ledger.content(entry.id)) and content.html):
                return
            parsed = await crawl.parser.stored(entry.url, unpack_html(content.html)[1])
            recounts[site].saw_page(entry, parsed.document, crawl.arguments.keeps_routes)
        await ledger.flush()
    await _replace_symptoms(crawl, notes, recounts)


async def _replace_symptoms(crawl: SiteCrawl, notes: Notes, by_site: dict[str, Symptoms]) -> None:
    """Put these symptoms in the place of all that runs have noted of their sites."""
    own_notes, scope = notes_by_site(notes), crawl.arguments.scope
    for site, symptoms in by_site.items():
        names = [site_note(site, name) for name in own_notes[site] if name.startswith(SYMPTOMS)]
        if site == scope.first_site:
            names += (name for name in notes if name.startswith(SYMPTOMS))
        for name in names:
            await crawl.ledger.note(name, symptoms.dump())
            symptoms = Symptoms()


def _withdrawal_of(entry: Entry) -> results.Result:
    """Return the URL's new state. A mere redirect target waits until a redirect leads to it."""
    hops_to_it = len(entry.facts.get("hops", ())) - (entry.outcome is Outcome.REDIRECT)
    if entry.is_named or not hops_to_it:
        return results.Blocked(entry.reason, BLOCKED)
    entry.facts, entry.penalty = {}, ANY_OTHER_WAY
    return results.Withdrawn(Reason.UNAVAILABLE)


def _may_be_a_placeholder(entry: Entry, is_small: bool) -> bool:
    facts = entry.facts
    if entry.purpose not in (Purpose.PAGE, Purpose.SITEMAP):
        return False
    if entry.outcome is Outcome.PAGE:
        is_new = facts.get("change", "unchanged") != "unchanged"  # as a refresh has marked it
        return is_small or entry.is_start or is_new or "gate" in facts or "notice" in facts
    if entry.outcome in (Outcome.SKIPPED, Outcome.VARIANT):
        return entry.reason in _REASONS_IF_BLOCKED or entry.reason is Reason.SAME_PAGE
    return entry.outcome in (Outcome.BROKEN, Outcome.REDIRECT, Outcome.DUPLICATE)
