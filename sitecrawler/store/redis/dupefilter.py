"""scrapy-redis's dupefilter, for redirect targets and content. Checking and marking are one step.

Links need no call of their own: `LeaseQueue.push` drops those already seen as it adds the rest.
"""

from scrapy_redis.dupefilter import RFPDupeFilter

from sitecrawler.model.reasons import Outcome
from sitecrawler.model.records import Entry
from sitecrawler.store.redis.keys import partition_of
from sitecrawler.store.redis.partitions import Partitions, entry_from
from sitecrawler.store.redis.queue import LeaseQueue


class LedgerDupeFilter(RFPDupeFilter):  # type: ignore[misc]
    def __init__(self, partitions: Partitions, queue: LeaseQueue) -> None:
        super().__init__(partitions, queue.key)
        self._partitions = partitions
        self._queue = queue

    async def seen(self, entry_id: str) -> Entry | None:
        text = await self._partitions.call(partition_of(entry_id), "get", entry_id)
        return entry_from(text) if text else None

    async def adopt(self, entry: Entry, force: bool) -> Entry | None:
        row = self._queue.row_of(entry.conclude(Outcome.LEASED))
        is_ours, text = await self._partitions.call(
            partition_of(entry.id), "adopt", row, int(force)
        )
        if not is_ours:
            return entry_from(text)
        entry.depth = entry_from(text).depth
        self._queue.held.add(entry.id)
        return None

    async def claim(self, digest: str, entry_id: str) -> str:
        owner: bytes = await self._partitions.call(partition_of(digest), "claim", digest, entry_id)
        return owner.decode()
