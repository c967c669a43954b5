"""Gives a crawl that was blocked, or found its site gone, another try when it is resumed."""

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import Frontier
from sitecrawler.features.blocks.symptoms import (
    BOT_WALL,
    MOST_PAGES_IF_BLOCKED,
    SYMPTOMS,
    TEXT_WARNINGS,
    Symptoms,
    symptom_warnings,
)
from sitecrawler.ledger import results
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import ANY_OTHER_WAY, BLOCKED, READ, Entry, Outcome, Purpose, total

_REASONS_IF_BLOCKED = (
    Reason.GONE,
    Reason.NO_SITEMAP,
    Reason.ROBOTS,
    Reason.UNAVAILABLE,
    Reason.NOT_HTML,
)


async def withdraw_placeholders(frontier: Frontier, ledger: Ledger, notes: Notes) -> None:
    """Move each URL that may have given an interstitial or a placeholder to the group `BLOCKED`."""
    is_small = total(await frontier.tally(), Outcome.PAGE) <= MOST_PAGES_IF_BLOCKED
    async for entries in ledger.entries():
        suspects = {each.id: each for each in entries if _may_be_a_placeholder(each, is_small)}
        for original_id in {each.facts.get("original", "") for each in suspects.values()}:
            if (original := await ledger.get(original_id)) and original.outcome is Outcome.PAGE:
                suspects[original_id] = original
        await frontier.revise((each, _withdrawal_of(each)) for each in suspects.values())
    # Clear the symptoms. The URLs are fetched again, and show whether the site is still blocked.
    kept = [warning for warning in notes.get(TEXT_WARNINGS, ()) if BOT_WALL not in warning]
    await ledger.note(TEXT_WARNINGS, kept)
    for name in (name for name in notes if name.startswith(SYMPTOMS)):
        await ledger.note(name, Symptoms().dump())


async def recount_symptoms(crawl: SiteCrawl) -> None:
    """Count the symptoms of only the pages that are left, if those of all pages raised an alarm."""
    ledger, symptoms = crawl.ledger, Symptoms()
    if not symptom_warnings(notes := await ledger.notes()):
        return
    async for entries in ledger.entries():
        for entry in (each for each in entries if each.outcome in READ):
            if not ((content := await ledger.content(entry.id)) and content.html):
                return
            parsed = await crawl.parser.stored(entry.url, unpack_html(content.html)[1])
            symptoms.saw_page(entry, parsed.document, crawl.arguments.keeps_routes)
        await ledger.flush()
    for name in (name for name in notes if name.startswith(SYMPTOMS)):
        await ledger.note(name, symptoms.dump())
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
