"""The ledger in Redis, as one worker sees it."""

import asyncio
import contextlib
import json
import os
import socket
import time
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Any

from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.ledger.compression import compress, decompress
from sitecrawler.ledger.packing import to_json, to_row
from sitecrawler.ledger.protocols import Fleet, Notes, Share
from sitecrawler.ledger.records import Content, Entry, Outcome, Tally, total
from sitecrawler.ledger.redis.clients import REDIS_ERRORS, Clients
from sitecrawler.ledger.redis.connection import Connection
from sitecrawler.ledger.redis.dictionaries import Dictionaries, write_records
from sitecrawler.ledger.redis.fleet import RedisFleet
from sitecrawler.ledger.redis.joining import Joined, join
from sitecrawler.ledger.redis.keys import sum_tallies
from sitecrawler.ledger.redis.leases import Leases
from sitecrawler.ledger.redis.partitions import Partitions, entry_from
from sitecrawler.utils.text import counted

# This prefix and a run's id name the note that its worker left the crawl and was not killed.
LEFT = "left "

_BATCH = 500
_UPDATES_PER_CALL = 5000
_RENEWALS_PER_LEASE = 10


class RedisLedger:
    """The `Ledger` of one worker of a shared crawl. Making one joins the crawl."""

    def __init__(self, settings: BaseSettings, arguments: Arguments, config: Config) -> None:
        self.name = arguments.crawl_id
        self._tag = os.urandom(4)
        self._worker = f"{socket.gethostname()}:{os.getpid()}:{self._tag.hex()}"
        clients = Clients(settings)
        self.server = clients.blocking()  # for the few callers that cannot await
        with clients.refusing():
            keys, token, self.start_url = self._join(clients, arguments, config.lease_timeout)
        self.keys = keys
        self._connection = Connection(clients, self.name, token, config.redis_timeout)
        self._partitions = Partitions(self._connection, keys)
        self._common = RedisFleet(self._connection, keys, config)
        self.fleet: Fleet | None = self._common
        self._leases = Leases(self._partitions, config.lease_timeout)
        self._dictionaries = Dictionaries()
        self._update_cursor = -1
        self._catching_up = asyncio.Lock()
        self._spent_tickets: list[str] = []
        self._renewed_at = 0.0
        self._pages = 0
        self.run = self._tag.hex()  # the end of this worker's name
        self.has_feed = False

    def _join(self, clients: Clients, arguments: Arguments, lease_seconds: float) -> Joined:
        return join(self.server, clients, arguments, self._worker, lease_seconds)

    @property
    def epoch(self) -> int:
        return self._connection.epoch

    async def enqueue(self, entries: Sequence[Entry]) -> None:
        await self._partitions.scatter("enqueue", map(to_row, entries))

    async def lease(
        self, source: Outcome, count: int, max_rank: int | None = None, group: str = ""
    ) -> list[Entry]:
        if group:
            return await self._leases.take_from(group, count, max_rank)
        return await self._leases.take(source, count, max_rank)

    async def count_against_cap(
        self, entries: Sequence[Entry], cap: int, share: Share | None = None
    ) -> int:
        ids = to_json([each.id for each in entries])
        return int(await self._common.call("count", ids, cap, *share or ()))

    async def adopt(self, entry: Entry, *, force: bool = False) -> Entry | None:
        return await self._leases.adopt(entry, force)

    async def commit(self, entry: Entry, content: Content | None = None) -> bool:
        if self.has_feed and content and content.item:
            entry.facts["run"] = self.run
        accepted = await self._leases.commit(entry, content)
        if entry.counted:
            self._spent_tickets.append(entry.id)
        self._pages += accepted and entry.outcome is Outcome.PAGE
        return accepted

    async def content(self, entry_id: str) -> Content | None:
        parts = await self._partitions.call_for(entry_id, "content", entry_id)
        if not any(parts):
            return None
        fetch = partial(self._partitions.call_for, entry_id, "dictionary")
        return Content(*[await self._dictionaries.attached_async(part, fetch) for part in parts])

    async def amend(self, entry_id: str, links: bytes) -> None:
        await write_records(
            partial(self._partitions.call_for, entry_id, "amend", entry_id), [links]
        )

    async def entries(self) -> AsyncIterator[list[Entry]]:
        for number in self._partitions.numbers:
            start = 0
            while rows := await self._partitions.call(number, "entries", start, _BATCH):
                start += len(rows)
                yield list(map(entry_from, rows))

    async def revise(self, entries: Sequence[Entry], expected: Outcome) -> int:
        return sum(await self._partitions.scatter("revise", map(to_row, entries), expected.value))

    async def replace(self, entry: Entry, content: Content) -> None:
        row = to_json(to_row(entry))
        await write_records(partial(self._partitions.call_for, entry.id, "replace", row), content)

    async def claim(self, digest: str, entry_id: str) -> str:
        owner: bytes = await self._partitions.call_for(digest, "claim", digest, entry_id)
        return owner.decode()

    async def get(self, entry_id: str) -> Entry | None:
        text = await self._partitions.call_for(entry_id, "get", entry_id)
        return entry_from(text) if text else None

    def peek(self, entry_id: str) -> Entry | None:
        if not self._connection.trouble:
            with contextlib.suppress(*REDIS_ERRORS):
                if text := self.server.hget(self.keys.of(entry_id)["urls"], entry_id):
                    return entry_from(text)
        return None

    async def in_group(self, group: str) -> AsyncIterator[list[Entry]]:
        for number in self._partitions.numbers:
            after, rows = "", [b""] * _BATCH
            while len(rows) == _BATCH:
                rows = await self._partitions.call(number, "in_group", str(group), after, _BATCH)
                if entries := list(map(entry_from, rows)):
                    after = entries[-1].id
                    yield entries

    async def tally(self) -> list[Tally]:
        """Add up the partitions' counts. "None leased" needs two readings that agree."""
        metas = await self._partitions.survey()
        while not total(tallies := sum_tallies(metas), Outcome.LEASED) and len(metas) > 1:
            # The crawl may end on this count, so no evicted key may be missed.
            earlier, metas = metas, await self._partitions.survey(checks_all=True)
            if metas == earlier:
                break
        return tallies

    async def note(self, name: str, value: Any) -> None:
        await self._common.call("note", name, to_json(value))

    async def notes(self) -> Notes:
        flat = await self._common.call("notes")
        pairs = zip(flat[::2], flat[1::2], strict=True)
        return {name.decode(): json.loads(value) for name, value in pairs}

    async def read_note(self, name: str) -> Any:
        return json.loads(await self._common.call("read_note", name))

    async def attach(self, name: str, body: bytes) -> None:
        await self._common.call("attach", name, body)

    async def add_update(self, update: bytes) -> None:
        await self._common.call("add_update", self._tag + update)

    async def catch_up(self) -> tuple[bytes | None, list[bytes]]:
        snapshot, updates, found = b"", list[bytes](), [b""] * _UPDATES_PER_CALL
        async with self._catching_up:
            cursor = self._update_cursor
            while len(found) == _UPDATES_PER_CALL:
                cursor, newer, found = await self._common.call(
                    "catch_up", cursor, _UPDATES_PER_CALL
                )
                if newer:
                    snapshot, updates = newer, []
                updates += found
            self._update_cursor = cursor
        unknown = [each[4:] for each in updates if snapshot or each[:4] != self._tag]
        return decompress(snapshot) if snapshot else None, unknown

    async def checkpoint(self, snapshot: bytes) -> None:
        await self._common.call("checkpoint", self._update_cursor, compress(snapshot))

    async def flush(self) -> None:
        seconds = self._leases.lease_seconds
        if time.monotonic() < self._renewed_at + seconds / _RENEWALS_PER_LEASE:
            return
        self._renewed_at = time.monotonic()
        spent, self._spent_tickets = self._spent_tickets, []
        held = counted(len(self._leases.held), "URL")
        status = f"{counted(self._pages, 'page')} stored, {held} in hand"
        requests = to_json(list(self._common.open_requests))
        await self._common.call(
            "heartbeat", self._worker, status, seconds, to_json(spent), requests
        )
        await self._leases.renew()

    async def close(self) -> None:
        try:
            self._renewed_at = 0
            await self.flush()
            if self.has_feed:
                await self.note(LEFT + self.run, True)
            await self._common.call("leave", self._worker)
        finally:
            self.server.close()
            await self._connection.close()
