"""The scheduler of a worker in a shared crawl."""

from scrapy.crawler import Crawler
from scrapy_redis.scheduler import Scheduler

from sitecrawler.engine.scheduler import LedgerScheduler
from sitecrawler.store.redis.ledger import RedisLedger


class FleetScheduler(LedgerScheduler, Scheduler):  # type: ignore[misc]
    """scrapy-redis's scheduler over our queue and dupefilter.

    Its own loop pops without acknowledgement, blocks, and ends when this worker is idle, so
    ours takes that part. It always persists: a worker that stops never wipes the shared state.
    """

    def __init__(self, crawler: Crawler) -> None:
        LedgerScheduler.__init__(self, crawler)
        ledger = self._run.ledger
        assert isinstance(ledger, RedisLedger)
        Scheduler.__init__(self, ledger.connection, persist=True, dupefilter=ledger.dupefilter)
        self.queue = ledger.queue
