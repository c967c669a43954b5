"""Reads a shared crawl, and deletes one."""

import json
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

import redis
from scrapy.settings import BaseSettings

from sitecrawler.ledger.formats import check_format, upgrade_partitions
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import Content, Entry, Outcome, Tally
from sitecrawler.ledger.redis.clients import Clients
from sitecrawler.ledger.redis.connection import vanished
from sitecrawler.ledger.redis.dictionaries import Dictionaries
from sitecrawler.ledger.redis.keys import Keys, crawl_ids, generations_of, sum_tallies
from sitecrawler.ledger.redis.partitions import entry_from
from sitecrawler.ledger.redis.scripts import PARTITION
from sitecrawler.ledger.redis.workers import live_workers
from sitecrawler.utils.errors import RefusedError, StateError

_BATCH = 200


class RedisArchive:
    """The `Archive` of a crawl in Redis. It refuses a crawl that has lost keys."""

    def __init__(
        self, settings: BaseSettings, crawl_id: str, generation: str | None = None
    ) -> None:
        self.name = crawl_id
        self._clients = clients = Clients(settings)
        self._client = client = clients.blocking()
        if generation is None:
            generation = generations_of(client, crawl_id)[0].generation
        meta = Keys(crawl_id, generation=generation).common["meta"]
        token, version, partitions = client.hmget(meta, "token", "format", "partitions")
        if token is None:
            raise _no_such_crawl(client, crawl_id, clients.address)
        check_format(crawl_id, int(version))
        self._keys = Keys(crawl_id, upgrade_partitions(partitions), generation)
        self._dictionaries, self._token = Dictionaries(), token
        if not self._is_intact(token):
            raise vanished(crawl_id, clients.address)

    def _is_intact(self, token: bytes) -> bool:
        try:
            for keys in self._keys.partitions:
                self._client.eval(PARTITION.text, len(keys), *keys.values(), token, "tally", 1, 1)
        except redis.ResponseError as error:
            if "VANISHED" not in str(error):
                raise
            return False
        return bool(self._client.hexists(self._keys.common["notes"], "identity"))

    def notes(self) -> Notes:
        stored = self._client.hgetall(self._keys.common["notes"])
        return {name.decode(): json.loads(value) for name, value in stored.items()}

    def attachment(self, name: str) -> bytes:
        return self._client.hget(self._keys.common["meta"], f"attached {name}") or b""

    def tally(self) -> list[Tally]:
        return sum_tallies(self._client.hgetall(keys["meta"]) for keys in self._keys.partitions)

    def entry(self, entry_id: str) -> Entry | None:
        text = self._client.hget(self._keys.of(entry_id)["urls"], entry_id)
        return entry_from(text) if text else None

    def links(self, entry_id: str) -> bytes:
        keys = self._keys.of(entry_id)
        return self._attached(keys, self._client.hget(keys["links"], entry_id))

    def content(self, entry_id: str) -> Content:
        keys = self._keys.of(entry_id)

        def read() -> Any:
            reads = self._client.pipeline(False)
            for part in Content._fields:
                reads.hget(keys[part], entry_id)
            return reads.execute()

        return Content(*(self._attached(keys, value) for value in self._clients.with_retries(read)))

    def entries(self, outcomes: Collection[Outcome] | None = None) -> Iterator[Entry]:
        for keys, ids in self._batches():
            for entry in map(entry_from, self._client.hmget(keys["urls"], ids)):
                if outcomes is None or entry.outcome in outcomes:
                    yield entry

    def in_group(self, group: str, limit: int) -> list[Entry]:
        found: list[Entry] = []
        for keys in self._keys.partitions:
            room = limit - len(found)
            members = self._client.zrangebylex(
                keys["shelves"], f"({group}\0", f"({group}\1", 0, room
            )
            if ids := [member.rpartition(b"\0")[2] for member in members]:
                found += map(entry_from, self._client.hmget(keys["urls"], ids))
            if len(found) >= limit:
                break
        return found

    def stored(self, *parts: str) -> Iterator[tuple[str, Content]]:
        for keys, ids in self._batches():
            columns = [self._client.hmget(keys[part], ids) for part in parts]
            for entry_id, *values in zip(ids, *columns, strict=True):
                if any(values):
                    attached = (self._attached(keys, value) for value in values)
                    yield entry_id.decode(), Content(**dict(zip(parts, attached, strict=True)))

    def workers(self) -> Mapping[str, str]:
        return live_workers(self._client, self._keys)

    def close(self) -> None:
        self._client.close()

    def _attached(self, keys: dict[str, str], record: bytes | None) -> bytes:
        fetch = partial(self._client.hget, keys["dictionaries"])
        return self._dictionaries.attached(record or b"", fetch)

    def _batches(self) -> Iterator[tuple[dict[str, str], list[bytes]]]:
        """Yield ids from a list that only grows, since a SCAN may repeat some in mid-crawl."""
        for keys in self._keys.partitions:
            for start in range(0, self._client.llen(keys["order"]), _BATCH):
                if ids := self._client.lrange(keys["order"], start, start + _BATCH - 1):
                    yield keys, ids
        if self._client.hget(self._keys.partitions[0]["meta"], "token") != self._token:
            raise StateError(f"The crawl {self.name} was replaced or deleted while it was read.")


def delete_crawl(settings: BaseSettings, crawl_id: str) -> None:
    clients = Clients(settings)
    client = clients.blocking()
    stored = list(filter(None, generations_of(client, crawl_id)))
    if workers := [name for keys in stored for name in live_workers(client, keys)]:
        raise RefusedError(
            f"The crawl {crawl_id} still has workers: {', '.join(workers)}. Stop them first."
        )
    if not sum(keys.delete_all(client) for keys in stored) + client.unlink(stored[0].generations):
        raise _no_such_crawl(client, crawl_id, clients.address)


def _no_such_crawl(client: Any, crawl_id: str, address: str) -> RefusedError:
    known = crawl_ids(client)
    return RefusedError(
        f"Redis at {address} has no crawl {crawl_id}. It has: {', '.join(known[:20]) or 'none'}."
    )
