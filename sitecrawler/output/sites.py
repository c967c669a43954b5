"""Gives each site of a crawl its own verdict, by the rules that a crawl of it alone would have."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sitecrawler.config.scope import Scope, scope_in
from sitecrawler.ledger.ending import why_no_start_page
from sitecrawler.ledger.notes import (
    FAILED_START,
    INCOMPLETE_SITES,
    finish_reason,
    follows_links,
    notes_by_site,
)
from sitecrawler.ledger.protocols import Archive, Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import PENDING, READ, Entry, Outcome, Purpose, Tally, total
from sitecrawler.output.chains import chain_from
from sitecrawler.output.counts import Counts
from sitecrawler.output.verdict import Verdict, verdict_of
from sitecrawler.utils.url_keys import url_id
from sitecrawler.utils.urls import is_http


class State(StrEnum):
    """How a site has fared, in words that follow "3 sites"."""

    COMPLETE = "complete"
    FAILED = "failed"  # it gave no page, or went down
    BLOCKED = "blocked"  # it gave block pages or a placeholder
    NEEDS_BROWSER = "in need of a browser"
    CAPPED = "at the cap"
    INCOMPLETE = "not complete"


class SiteVerdict(NamedTuple):
    """One site's row of the table `sites`, with its state and what has caused that."""

    site: str
    is_complete: bool
    text: str
    pages: int
    left_out: int
    state: State
    cause: str = ""


@dataclass
class _Records:
    """What one pass over the ledger gathers of a site."""

    tallies: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    first: Entry | None = None  # of the URLs that the user gave
    starts: set[str] = field(default_factory=set)  # their ids
    outage: str = ""


def stored_scope(archive: Archive) -> Scope:
    """Return a stored crawl's scope, with all the sites of its list."""
    notes = archive.notes()
    scope = scope_in(notes, "")
    if "url_list" in notes["identity"] and notes.get("url list", {}).get("origins") is None:
        for entry in archive.entries():
            if "line" in entry.facts and is_http(entry.url) and entry.reason != Reason.INVALID_URL:
                scope.add(entry.first_url)
        scope.restore(notes)
    return scope


def incomplete_sites(notes: Notes) -> list[SiteVerdict]:
    """Return the verdicts that the crawl's last run has noted. There are none while it runs."""
    noted = (SiteVerdict(*each) for each in notes.get(INCOMPLETE_SITES) or ())
    return [each._replace(state=State(each.state)) for each in noted]


def site_verdicts(archive: Archive, scope: Scope) -> list[SiteVerdict]:
    """Return a verdict for each site, in the order in which they were given."""
    records = defaultdict[str, _Records](_Records)
    for entry in archive.entries():
        own = records[scope.site_of(entry)]
        own.tallies[entry.outcome.value, entry.reason.value, entry.group] += 1
        if entry.is_start:
            own.starts.add(url_id(entry.first_url))
        is_given = entry.is_start or ("line" in entry.facts and is_http(entry.url))
        if is_given and entry.purpose is Purpose.PAGE and entry.first_url == entry.url:
            own.first = own.first or entry
        if entry.reason is Reason.HOST_DOWN and entry.outcome is Outcome.DEAD:
            own.outage = entry.facts["detail"]
    notes = archive.notes()  # only now, since another worker may still have been writing its last
    by_site, verdicts = notes_by_site(notes), []
    for site in scope.site_names:
        own_notes = notes
        if scope.has_several_sites:
            names = (
                "identity",
                "keeps_variants",
                *(FAILED_START + each for each in records[site].starts),
            )
            own_notes = {name: notes[name] for name in names if name in notes} | by_site[site]
        verdicts.append(_verdict(archive, site, records[site], own_notes, finish_reason(notes)))
    return verdicts


def _verdict(archive: Archive, site: str, own: _Records, notes: Notes, reason: str) -> SiteVerdict:
    tallies = [Tally(*key, urls) for key, urls in own.tallies.items()]
    counts, is_pending = Counts(tallies, reason == "page_cap"), total(tallies, *PENDING)
    has_finished = reason in ("finished", "page_cap", "start_failed") and not is_pending
    verdict = verdict_of(counts, notes, has_finished, "The site")
    state, cause = _state_of(verdict, counts)
    failed_starts = [why for name, why in notes.items() if why and name.startswith(FAILED_START)]
    text, cause = verdict.text, cause or "".join(failed_starts[:1]) * follows_links(notes)
    if has_finished and not total(tallies, *READ) and (why := _why_no_page(archive, own, notes)):
        state, text, cause = State.FAILED, "The site is not complete: it gave no page.", why
    elif own.outage:
        state, cause = State.FAILED, f"{own.outage}. Resume when it is back."
    elif state is State.COMPLETE and not counts.pages and own.first:
        end = chain_from(archive, own.first).end
        text += f" It redirects to {end.url}" * (end.id != own.first.id)
    is_complete = state is State.COMPLETE
    text = text if is_complete else f"{text} {cause}".rstrip()
    left_out = sum(verdict.left_out.values())
    return SiteVerdict(site, is_complete, text, counts.pages, left_out, state, cause)


def _state_of(verdict: Verdict, counts: Counts) -> tuple[State, str]:
    """Return a site's state, and the words of the alarm that has caused it, if one has."""
    if verdict.is_complete:
        return State.COMPLETE, ""
    if not verdict.alarms:
        return State.CAPPED if counts.skipped[Reason.PAGE_CAP] else State.INCOMPLETE, ""
    alarm = verdict.alarms[0]
    state = State.BLOCKED if alarm.failure else State.INCOMPLETE
    cause = alarm.warnings[0] if alarm.warnings else alarm.failure
    return State.NEEDS_BROWSER if alarm.needs_browser else state, cause


def _why_no_page(archive: Archive, own: _Records, notes: Notes) -> str:
    """Return why a site gave no page, or "" if that is no fault."""
    if not own.first:
        return "" if own.tallies else "The crawl ended before any of its URLs was requested."
    end = chain_from(archive, own.first).end
    is_served = end.outcome in (*READ, Outcome.CALLBACK)  # by another site of the crawl
    is_dropped = end.reason is Reason.DROPPED and "status" in end.facts
    # In a list that is only checked, an error such as a 404 is a result.
    if is_served or is_dropped or not (follows_links(notes) or end.outcome is Outcome.DEAD):
        return ""
    return why_no_start_page(own.first.url, end, end.reason)
