"""A scheduler's queue and dupefilter over the ledger. Scrapy calls them and cannot await, so
neither waits for a write: what is pushed goes out in batches, and what is popped was leased ahead.
"""

from collections import deque

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.core.discovery import Discovery
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.parts import part
from sitecrawler.core.seen import Seen
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.records import Outcome, total


class LedgerQueue:
    """A popped request stays in the ledger as a lease, until its result is committed."""

    def __init__(self, crawler: Crawler) -> None:
        self._frontier = part(crawler, Frontier)
        self._discovery = part(crawler, Discovery)
        self.leased: deque[Request] = deque()

    def __len__(self) -> int:
        """The ledger's share is as of its last count, a moment ago."""
        stored = total(self._frontier.tallies, Outcome.QUEUED, Outcome.WAITING)
        return len(self._frontier.discovered) + stored + len(self.leased)

    def push(self, request: Request) -> None:
        entry = self._discovery.take(request)
        if entry.outcome is Outcome.LEASED:  # a redirect's target
            self.leased.append(request)
        else:
            self._frontier.enqueue(entry)

    def pop(self, timeout: float = 0) -> Request | None:
        """It never blocks, like scrapy-redis's priority queue."""
        return self.leased.popleft() if self.leased else None


class LedgerDupeFilter:
    """A link that this worker has not met passes, and the ledger drops it with its batch if it is
    known. A spider's own request is looked up at once, so that it is dropped as Scrapy would.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._discovery = part(crawler, Discovery)
        self._seen = part(crawler, Seen)
        self._records = part(crawler, Records)

    def request_seen(self, request: Request) -> bool:
        entry = self._discovery.entry_of(request)
        is_seen = self._seen.is_repeat(entry)
        if not is_seen and entry.callback and (known := self._records.peek(entry.id)):
            is_seen = not entry.improves_on(known)
        if is_seen:
            self._discovery.drop(request)
        return is_seen

    def clear(self) -> None:
        self._seen.clear()
