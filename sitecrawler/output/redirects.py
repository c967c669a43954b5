"""The table `redirects`, with a row for each chain, and the verdicts on a redirect map."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from sitecrawler.ledger.notes import follows_links, map_in
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import BLOCKED, PENDING, Entry, Outcome, Purpose
from sitecrawler.ledger.redirect_map import stored_map
from sitecrawler.output.chains import Chain, chain_from, starts_a_chain
from sitecrawler.output.counts import as_shown, is_capped
from sitecrawler.output.link_status import doubt_about
from sitecrawler.utils.text import counted
from sitecrawler.utils.url_keys import is_same_url
from sitecrawler.utils.urls import is_http

_MOST_PRINTED = 200


class Redirect(NamedTuple):
    """A row of the table."""

    url: str
    final_url: str
    final_status: int | None
    hops: int
    chain: list[str]
    statuses: list[int]
    outcome: str
    reason: str
    referrer: str
    expected: str = ""
    matches: bool | None = None  # None if nothing is expected, or if the crawl cannot tell

    @property
    def what_happens(self) -> str:
        """What a visitor gets, in words."""
        if not self.final_url:
            return f"it reaches no page ({self.reason})"
        if self.final_status is None:
            return f"there is no answer from {self.final_url} ({self.reason or self.outcome})"
        way = f"it ends at {self.final_url}" if self.hops else "it does not redirect"
        has_failed = self.outcome in (Outcome.BROKEN, Outcome.DEAD)
        return f"{way} (HTTP {self.final_status}{f', {self.reason}' * has_failed})"


REDIRECT_COLUMNS = Redirect._fields


def redirects(archive: Archive) -> Iterator[tuple[Any, ...]]:
    """Yield a map's rows, and each other chain. If no links were followed, each given URL too."""
    notes, capped = archive.notes(), is_capped(archive)
    has_all, has_map = not follows_links(notes), map_in(notes)
    mapped_starts = set()  # the only records of a map that may lack its line's number
    for entry, row in _map_rows(archive):
        mapped_starts.update([entry.id] * entry.is_start)
        yield row
    for entry in archive.entries():
        is_mapped = has_map and ("line" in entry.facts or entry.id in mapped_starts)
        is_wanted = (has_all and _was_given(entry)) or starts_a_chain(entry)
        if is_wanted and not is_mapped and entry.purpose is not Purpose.CHECK:
            yield _row_of(entry, chain_from(archive, entry), capped)


def mismatches(archive: Archive) -> Iterator[Redirect]:
    """Yield the rows of the crawl's redirect map that do not match."""
    return (row for _, row in _map_rows(archive) if row.matches is False)


class MapCheck:
    """The counts of a redirect map's rows, with the first of those that do not pass."""

    def __init__(self, archive: Archive) -> None:
        self._counts: Counter[bool | None] = Counter()
        self._first: list[Redirect] = []
        self._without_target = 0
        for _, row in _map_rows(archive):
            if not row.expected:
                self._without_target += 1
                continue
            self._counts[row.matches] += 1
            if not row.matches and len(self._first) < _MOST_PRINTED:
                self._first.append(row)

    @property
    def has_passed(self) -> bool:
        """Whether there are rows with a new URL, and each is known to match."""
        return self._counts[True] == self._counts.total() > 0

    def summary(self) -> list[str]:
        """Return the line for the summary and `status`, or none for a crawl with no map."""
        total, wrong, unknown = self._counts.total(), self._counts[False], self._counts[None]
        parts = [
            f"{self._counts[True]:,} of {total:,} in the map match",
            f"{wrong:,} {'does' if wrong == 1 else 'do'} not" * bool(wrong),
            f"{unknown:,} not checked" * bool(unknown),
        ]
        line = "Redirects: " + ", ".join(filter(None, parts))
        if self._without_target:
            line += f" (and {counted(self._without_target, 'row')} with no new URL)"
        return [line] if total or self._without_target else []

    def lines(self) -> Iterator[str]:
        for row in self._first:
            yield f"{'Wrong' if row.matches is False else 'Unchecked'} redirect: {row.url}"
            yield f"    expected {row.expected}"
            yield f"    {row.what_happens}"
        if more := self._counts[False] + self._counts[None] - len(self._first):
            yield f"And {counted(more, 'row')} more."


def _map_rows(archive: Archive) -> Iterator[tuple[Entry, Redirect]]:
    capped = is_capped(archive)
    for entry_id, url, expected in stored_map(archive):
        entry = archive.entry(entry_id) or Entry(entry_id, url)
        chain = chain_from(archive, entry)
        row = _row_of(entry, chain, capped)
        # The end's record may have the spelling of a link, which is not where this chain went.
        final_url = row.final_url and chain.urls[-1]
        works = _works(chain.end) if is_http(expected) else None
        matches = works and is_same_url(final_url, expected)
        yield entry, row._replace(url=url, final_url=final_url, expected=expected, matches=matches)


def _works(end: Entry) -> bool | None:
    """Return whether a chain's last URL serves a visitor, or None if the crawl has not seen that.

    A URL that was not asked, gave no answer or turned the crawler away may yet redirect again.
    """
    status = end.facts.get("status")
    if end.outcome in PENDING or end.outcome is Outcome.UNDECIDED or end.group == BLOCKED:
        return None
    if doubt_about(end.reason, status, end.facts.get("wall", "")):
        return None
    if end.outcome is Outcome.BROKEN:
        return False
    if status is None or 300 <= status < 400:
        return None
    return status < 300 and end.outcome is not Outcome.DEAD


def _row_of(entry: Entry, chain: Chain, capped: bool) -> Redirect:
    end, final = chain.end, not chain.has_no_end
    return Redirect(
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
