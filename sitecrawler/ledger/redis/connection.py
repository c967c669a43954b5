"""Runs the ledger's scripts: all calls that are waiting share one round trip.

Every script may safely run twice, so after a lost connection they are simply sent again.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Iterable
from typing import Any

import redis

from sitecrawler.ledger.redis.clients import REDIS_ERRORS, Clients, is_transient
from sitecrawler.ledger.redis.scripts import COMMON, PARTITION, Batch, Script
from sitecrawler.utils.errors import StateError, StateUnreachableError
from sitecrawler.utils.log import logger

_PATIENCE_AFTER_INTERRUPT = 2.0
_UNREACHABLE = (
    redis.ConnectionError,
    redis.TimeoutError,
    redis.exceptions.ClusterError,
    redis.exceptions.RedisClusterException,
    OSError,
)


def vanished(crawl_id: str, address: str) -> StateError:
    return StateError(
        f"The keys of the crawl {crawl_id} have vanished from Redis at {address}: it was flushed, "
        "evicted some, or restarted without persistence. The crawl is not complete. Set appendonly "
        f"yes and maxmemory-policy noeviction, delete {crawl_id} with the command delete, "
        "and start again."
    )


class Connection:
    """A worker's connection to Redis, which batches calls and waits out an outage.

    `epoch` rises with each disconnection, since Redis may then have lost its latest writes. After
    an error that waiting cannot mend, every call raises that error.
    """

    def __init__(self, clients: Clients, crawl_id: str, token: str, patience: float) -> None:
        self._clients = clients
        self._crawl_id = crawl_id
        self._token = token
        self._patience = patience
        self._client: Any = None
        self._waiting: list[Batch] = []
        self._sender: asyncio.Task[None] | None = None
        self._error: StateError | None = None
        self.epoch = 0
        self.trouble = ""
        self.interrupted_at = math.inf

    def call(self, script: Script, keys: Iterable[str], *arguments: Any) -> asyncio.Future[Any]:
        """Queue a call at once, so that calls on the same keys run in the order they are made."""
        if self._error:
            raise self._error
        keys = tuple(keys)
        batch = next((each for each in reversed(self._waiting) if each.keys == keys), None)
        if batch is None or batch.is_full:
            self._waiting.append(batch := Batch(script, keys, self._token))
        reply = batch.add(*arguments)
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_all())
        return reply

    async def close(self) -> None:
        if self._sender:
            self._sender.cancel()
        await self._disconnect()

    async def _send_all(self) -> None:
        while self._waiting:
            batches, self._waiting = self._waiting, []
            try:
                replies = await self._send_with_retries(batches)
            except StateError as error:
                self._error = error
                for batch in batches + self._waiting:
                    batch.fail(error)
                return
            for batch, results in zip(batches, replies, strict=True):
                batch.resolve(results)

    async def _send_with_retries(self, batches: list[Batch]) -> list[Any]:
        address, give_up_at = self._clients.address, time.monotonic() + self._patience
        while True:
            try:
                replies = await self._send(batches)
            except redis.exceptions.NoScriptError:
                await self._disconnect()
                continue
            except Exception as error:
                if not (isinstance(error, _UNREACHABLE) or is_transient(error)):
                    raise self._refusal(error) from None
                await self._disconnect()
                if not self.trouble:
                    logger.warning("Lost Redis at %s (%s). Waiting for it.", address, error)
                self.trouble = f"waiting for Redis at {address}"
                if time.monotonic() >= self.interrupted_at + _PATIENCE_AFTER_INTERRUPT:
                    raise StateUnreachableError(
                        f"The crawl was interrupted while Redis at {address} was down. "
                        "Run the same command when it is back."
                    ) from None
                if time.monotonic() >= give_up_at:
                    raise StateUnreachableError(
                        f"Redis at {address} stayed down for {self._patience:g} s. Run the same "
                        "command when it is back, or wait longer with SITECRAWLER_REDIS_TIMEOUT."
                    ) from None
                await asyncio.sleep(0.25)
                continue
            if self.trouble:
                logger.info("Redis at %s is back", address)
                self.trouble = ""
            return replies

    def _refusal(self, error: Exception) -> StateError:
        address = self._clients.address
        if "VANISHED" in str(error):
            return vanished(self._crawl_id, address)
        cause = str(error).rpartition("caused error: ")[2][:200]
        return StateError(
            f"Redis at {address} refused a write: {cause}. What it has is intact: "
            "mend that, then run the same command."
        )

    async def _send(self, batches: list[Batch]) -> list[Any]:
        if self._client is None:
            self._client = self._clients.asynchronous()
            for script in (PARTITION, COMMON):
                await self._client.script_load(script.text)
        pipeline = self._client.pipeline(transaction=False)
        for batch in batches:
            pipeline.execute_command("EVALSHA", *batch.arguments)
        replies: list[Any] = await pipeline.execute(raise_on_error=False)
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies

    async def _disconnect(self) -> None:
        client, self._client = self._client, None
        self.epoch += 1
        if client is not None:
            with contextlib.suppress(*REDIS_ERRORS):
                await client.aclose()
