"""scrapy-redis's scheduler, for a worker of a shared crawl.

Every request passes its `enqueue_request` and `next_request`. Its own queues pop with no
acknowledgement, so a kill loses pages, and cost a round trip for each link. Ours keep their
interface, and lease and batch behind it.
"""

import json
from typing import Any, Self, cast

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.statscollectors import StatsCollector
from scrapy.utils.defer import deferred_from_coro
from scrapy_redis import dupefilter, queue, scheduler
from twisted.internet.defer import Deferred

from sitecrawler.core.lookup import crawl_of
from sitecrawler.core.runner import Runner
from sitecrawler.core.scheduler import LedgerDupeFilter, LedgerQueue
from sitecrawler.ledger.redis.keys import Keys
from sitecrawler.ledger.redis.ledger import RedisLedger


class FleetQueue(LedgerQueue, queue.Base):  # type: ignore[misc]
    """The ledger's queue behind scrapy-redis's interface. Its key is the crawl's id."""

    def __init__(self, server: Any, spider: Spider, key: str, serializer: Any = json) -> None:
        queue.Base.__init__(self, server, spider, key, serializer)
        LedgerQueue.__init__(self, spider.crawler)

    def clear(self) -> None:
        """Delete the crawl, whose ledger is its queue and its seen set at once."""
        self.leased.clear()
        Keys(self.key).delete_all(self.server)


class FleetDupeFilter(LedgerDupeFilter, dupefilter.RFPDupeFilter):  # type: ignore[misc]
    """The ledger's dupefilter behind scrapy-redis's interface."""

    def __init__(self, crawler: Crawler, server: Any, key: str) -> None:
        debug = crawler.settings.getbool("DUPEFILTER_DEBUG")
        dupefilter.RFPDupeFilter.__init__(self, server, key, debug)
        LedgerDupeFilter.__init__(self, crawler)


class FleetScheduler(scheduler.Scheduler):  # type: ignore[misc]
    """The scheduler of a shared crawl. It always persists, so no worker wipes the shared state."""

    def __init__(self, crawler: Crawler, ledger: RedisLedger, runner: Runner) -> None:
        super().__init__(
            ledger.server,
            persist=True,
            queue_key=ledger.name,
            queue_cls=FleetQueue,
            dupefilter=FleetDupeFilter(crawler, ledger.server, ledger.name),
            serializer=json,
        )
        self.stats = _Stats(crawler.stats)
        self._runner = runner

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, cast(RedisLedger, crawl_of(crawler).ledger), crawl_of(crawler).runner)

    def open(self, spider: Spider) -> Deferred[None]:
        super().open(spider)
        return deferred_from_coro(self._runner.open(self.queue.leased.append))

    def close(self, reason: str) -> Deferred[None]:
        super().close(reason)
        return deferred_from_coro(self._runner.close(reason))

    def has_pending_requests(self) -> bool:
        """An empty queue is not the end while another worker may yet add to it."""
        return super().has_pending_requests() or not self._runner.is_done


class _Stats:
    """Scrapy's stats, without the deprecated `spider` argument that scrapy-redis passes."""

    def __init__(self, stats: StatsCollector) -> None:
        self._stats = stats

    def inc_value(self, key: str, spider: Spider) -> None:
        self._stats.inc_value(key)
