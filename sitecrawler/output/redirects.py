"""The table `redirects`, with a row for each chain."""

from collections.abc import Iterator
from typing import Any

from sitecrawler.ledger.notes import follows_links
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Entry, Outcome, Purpose
from sitecrawler.output.chains import chain_from, starts_a_chain
from sitecrawler.output.counts import as_shown, is_capped

REDIRECT_COLUMNS = (
    *("url", "final_url", "final_status", "hops", "chain", "statuses"),
    *("outcome", "reason", "referrer"),
)


def redirects(archive: Archive) -> Iterator[tuple[Any, ...]]:
    """Yield each redirect chain. If no links were followed, every given URL gets a row."""
    capped, has_all = is_capped(archive), not follows_links(archive.notes())
    for entry in archive.entries():
        is_given = has_all and _was_given(entry)
        if entry.purpose is Purpose.CHECK or not (is_given or starts_a_chain(entry)):
            continue
        chain = chain_from(archive, entry)
        end, final = chain.end, not chain.has_no_end
        yield (
            entry.url,
            end.url if final else "",
            end.facts.get("status") if final else None,
            len(chain.hops),
            chain.urls,
            [hop["status"] for hop in chain.hops],
            *as_shown(end.outcome, end.reason, capped),
            entry.referrer,
        )


def _was_given(entry: Entry) -> bool:
    is_start = entry.is_start and "hops" not in entry.facts and entry.outcome is not Outcome.SITEMAP
    return is_start or "line" in entry.facts or "in_sitemap" in entry.facts
