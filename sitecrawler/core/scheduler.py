"""Scrapy's scheduler, queue and dupefilter, over the ledger.

Scrapy calls them and cannot await, so none of them waits for a write: what is pushed goes out in
batches, and what is popped was leased ahead.
"""

from collections import deque
from typing import Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from sitecrawler.core.lookup import crawl_of
from sitecrawler.core.runner import Runner
from sitecrawler.ledger.records import Outcome, total


class LedgerQueue:
    """The scheduler's queue. A popped request stays in the ledger as a lease until its commit."""

    def __init__(self, crawler: Crawler) -> None:
        self._frontier = crawl_of(crawler).frontier
        self._discovery = crawl_of(crawler).discovery
        self.leased: deque[Request] = deque()

    def __len__(self) -> int:
        """Return the length, with the ledger's share as of its last count."""
        stored = total(self._frontier.tallies, Outcome.QUEUED, Outcome.WAITING)
        return len(self._frontier.discovered) + stored + len(self.leased)

    def push(self, request: Request) -> None:
        entry = self._discovery.take(request)
        if entry.outcome is Outcome.LEASED:  # a redirect's target
            self.leased.append(request)
        else:
            self._frontier.enqueue(entry)

    def pop(self, timeout: float = 0) -> Request | None:
        """Return a leased request. It never blocks, like scrapy-redis's priority queue."""
        return self.leased.popleft() if self.leased else None


class LedgerDupeFilter:
    """The scheduler's dupefilter.

    A link that this worker has not met passes, and the ledger drops it later if it is known.
    A spider's own request is looked up at once, so that it is dropped as Scrapy would drop it.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._discovery = crawl_of(crawler).discovery
        self._seen = crawl_of(crawler).seen
        self._records = crawl_of(crawler).ledger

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


class LedgerScheduler(BaseScheduler):
    """The scheduler of a crawl that is stored in a folder."""

    def __init__(self, queue: LedgerQueue, dupefilter: LedgerDupeFilter, runner: Runner) -> None:
        self.queue = queue
        self.df = dupefilter
        self._runner = runner

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(LedgerQueue(crawler), LedgerDupeFilter(crawler), crawl_of(crawler).runner)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._runner.open(self.queue.leased.append))

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._runner.close(reason))

    def enqueue_request(self, request: Request) -> bool:
        if not request.dont_filter and self.df.request_seen(request):
            return False
        self.queue.push(request)
        return True

    def next_request(self) -> Request | None:
        return self.queue.pop()

    def has_pending_requests(self) -> bool:
        return not self._runner.is_done

    def __len__(self) -> int:
        return len(self.queue)
