"""A new shared crawl that is written beside the one with its name, until it takes that one's place.

Each has keys of its own generation. The key `generations` says which is current, so that one write
puts the new crawl in the old one's place, on a cluster too. The other generation is a draft, or
the old crawl, which stays a little longer for those who are reading it.
"""

import uuid
from contextlib import closing, suppress
from typing import Any

from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.ledger.redis.clients import REDIS_ERRORS, Clients
from sitecrawler.ledger.redis.joining import Joined, join
from sitecrawler.ledger.redis.keys import CURRENT, OTHER, Keys, generations_of
from sitecrawler.ledger.redis.ledger import RedisLedger
from sitecrawler.ledger.redis.workers import live_workers, shows_life
from sitecrawler.utils.errors import RefusedError

_LOCK_SECONDS = 30
_SECONDS_FOR_READERS = 60


class RedisDraft(RedisLedger):
    """The ledger of a worker that was told to start afresh. It joins others that were told so too.

    `drafts` has its generation, by name, for as long as it is a draft.
    """

    def __init__(
        self, settings: BaseSettings, arguments: Arguments, config: Config, drafts: dict[str, str]
    ) -> None:
        self._drafts = drafts
        super().__init__(settings, arguments, config)

    def _join(self, clients: Clients, arguments: Arguments, lease_seconds: float) -> Joined:
        client, name = self.server, self.name
        stored = filter(None, generations_of(client, name))
        # Workers that finish while this one watches them still count, or it would undo their work.
        active = {keys.generation for keys in stored if shows_life(client, keys)}

        def is_active(keys: Keys) -> bool:
            return keys.generation in active or bool(live_workers(client, keys))

        with self._lock():
            current, other = generations_of(client, name)
            if is_active(current) and client.hget(current.common["meta"], "fresh") != b"1":
                raise RefusedError(
                    f"The crawl {name} is running, so it is not replaced. Stop its workers first, "
                    "or give another crawl_id."
                )
            if is_active(current):
                keys = current
            elif not client.exists(current.common["meta"]):
                (keys := current).delete_all(client)  # Redis may have evicted only some
            elif other and is_active(other):
                keys = other
            else:
                self._delete(other)
                keys = Keys(name, generation=uuid.uuid4().hex[:8] + ":")
                client.hset(keys.generations, OTHER, keys.generation)
            joined = join(client, clients, arguments, self._worker, lease_seconds, keys)
        if keys is not current:
            self._drafts[name] = keys.generation
        return joined

    async def take_over(self) -> None:
        """Make the draft the current crawl, unless the old one is running."""
        client, own = self.server, self.keys.generation
        with suppress(*REDIS_ERRORS), self._lock():  # the next call tries again
            old, _ = generations_of(client, self.name)
            if old.generation != own:
                if live_workers(client, old):
                    return
                client.hset(old.generations, mapping={CURRENT: own, OTHER: old.generation})
                for key in (
                    key for group in (old.common, *old.partitions) for key in group.values()
                ):
                    client.expire(key, _SECONDS_FOR_READERS)
            del self._drafts[self.name]

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            self._drafts.pop(self.name, None)
            if not (self.fleet and self.fleet.trouble):
                with closing(self.server), suppress(*REDIS_ERRORS), self._lock():
                    _, other = generations_of(self.server, self.name)
                    self._delete(None if other and live_workers(self.server, other) else other)

    def _lock(self) -> Any:
        """Return the lock that a worker holds while it changes which generations there are."""
        return self.server.lock(Keys(self.name).generations + ":lock", _LOCK_SECONDS, sleep=0.02)

    def _delete(self, other: Keys | None) -> None:
        if other:
            other.delete_all(self.server)
            self.server.hdel(other.generations, OTHER)
