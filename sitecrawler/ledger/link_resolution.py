"""Resolves a link to its final URL, through the stored records of pages and link checks."""

from collections.abc import Awaitable, Callable, Generator
from typing import NamedTuple

from sitecrawler.ledger.reasons import Reason, Trait
from sitecrawler.ledger.records import PENDING, Entry, Outcome, Purpose
from sitecrawler.net.redirects import Hop
from sitecrawler.utils.hash_routes import route_in, without_route
from sitecrawler.utils.url_keys import check_id, url_id, url_key

_LONGEST_CHAIN = 100
# A URL that was skipped for one of these needs no request to tell how it responds.
_SETTLED = (Reason.INVALID_URL, Reason.TOO_LARGE, Reason.SIGN_IN, Reason.SIGN_IN_PAGE)


class ResolvedLink(NamedTuple):
    """Where a link ends, and the redirects that lead there."""

    url: str  # the final URL
    end: Entry | None  # that URL's record, if it has responded or has a link check
    passed: list[Entry]  # the records that redirected
    hops: list[Hop]
    unasked: Entry | None = None  # if there is no `end`: the URL's record as a page, if any

    @property
    def is_cycle(self) -> bool:
        return any(self.end and each.id == self.end.id for each in self.passed)


_Steps = Generator[str, Entry | None, ResolvedLink]


def own_hops(entry: Entry) -> list[Hop]:
    """Return the hops made from this URL on, without those that led to it."""
    hops, key_of = entry.facts.get("hops", []), str if "verbatim" in entry.facts else url_key
    key = key_of(entry.url)
    first = next((place for place, hop in enumerate(hops) if key_of(hop["url"]) == key), len(hops))
    return hops[first:]


def resolve_link(url: str, get: Callable[[str], Entry | None], page_id: str = "") -> ResolvedLink:
    """Follow a link through the records, which `get` returns by id."""
    steps = _steps(url, page_id)
    try:
        wanted = next(steps)
        while True:
            wanted = steps.send(get(wanted))
    except StopIteration as end:
        resolved: ResolvedLink = end.value
        return resolved


async def resolve_link_async(
    url: str, get: Callable[[str], Awaitable[Entry | None]]
) -> ResolvedLink:
    """Do the same as `resolve_link`, with the records of a running crawl."""
    steps = _steps(url, "")
    try:
        wanted = next(steps)
        while True:
            wanted = steps.send(await get(wanted))
    except StopIteration as end:
        resolved: ResolvedLink = end.value
        return resolved


def _steps(url: str, page_id: str) -> _Steps:
    """Yield each id whose record is needed, so that blocking and async callers can share this."""
    passed: list[Entry] = []
    hops: list[Hop] = []
    # Only a crawl that renders has a record for a route.
    page = (yield url_id(url)) if route_in(url) and not page_id else None
    url = url if page_id else without_route(url)
    while True:
        page = page or (yield page_id or url_id(url))
        end = page if page and _has_response(page) else None
        if end is None or end.reason is Reason.NOT_HTML:  # whose body a check may have read
            end = (yield check_id(without_route(url))) or end
        resolved = ResolvedLink(url, end, passed, hops, None if end else page)
        if end is None or not _leads_on(end) or resolved.is_cycle or len(passed) > _LONGEST_CHAIN:
            return resolved
        own = own_hops(end)
        passed.append(end)
        hops += own
        url, page, page_id = own[-1]["to"] if own else url, None, end.facts.get("target", "")


def _has_response(page: Entry) -> bool:
    if page.outcome is Outcome.SKIPPED:
        return "status" in page.facts or "target" in page.facts or page.reason in _SETTLED
    return page.outcome not in PENDING


def _leads_on(entry: Entry) -> bool:
    if entry.purpose is Purpose.CHECK:
        return entry.outcome is Outcome.CHECKED and "hops" in entry.facts
    return "target" in entry.facts and not (
        entry.outcome is Outcome.BROKEN and Trait.ENDLESS in entry.reason.traits
    )
