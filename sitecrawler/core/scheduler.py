"""The scheduler of a crawl in a folder."""

from typing import Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from sitecrawler.core.parts import part
from sitecrawler.core.queue import LedgerDupeFilter, LedgerQueue
from sitecrawler.core.runner import Runner


class LedgerScheduler(BaseScheduler):
    def __init__(self, queue: LedgerQueue, dupefilter: LedgerDupeFilter, runner: Runner) -> None:
        self.queue = queue
        self.df = dupefilter
        self._runner = runner

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(LedgerQueue(crawler), LedgerDupeFilter(crawler), part(crawler, Runner))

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
