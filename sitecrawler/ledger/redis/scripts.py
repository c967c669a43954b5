"""The Lua scripts, and the calls that share one run of a script."""

import asyncio
import hashlib
from importlib import resources
from typing import Any

# Redis does nothing else while a script runs.
_BYTES_PER_BATCH = 100_000


class Script:
    """A Lua script that is joined from files, with the SHA by which Redis runs it."""

    def __init__(self, *names: str) -> None:
        folder = resources.files(__package__)
        self.text = "\n".join(folder.joinpath(name).read_text() for name in names)
        self.sha = hashlib.sha1(self.text.encode()).hexdigest()


JOIN = Script("join.lua")
PARTITION, COMMON = Script("batch.lua", "partition.lua"), Script("batch.lua", "common.lua")


class Batch:
    """The calls on one group of keys that share a run of a script, in batch.lua's format."""

    def __init__(self, script: Script, keys: tuple[str, ...], token: str) -> None:
        self.keys = keys
        self.arguments: list[Any] = [script.sha, len(keys), *keys, token]
        self._replies: list[asyncio.Future[Any]] = []
        self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size >= _BYTES_PER_BATCH

    def add(self, operation: str, *arguments: Any) -> asyncio.Future[Any]:
        self.arguments += (operation, len(arguments), *arguments)
        self._size += sum(len(each) for each in arguments if isinstance(each, str | bytes))
        self._replies.append(asyncio.get_running_loop().create_future())
        return self._replies[-1]

    def resolve(self, results: list[Any]) -> None:
        for reply, result in zip(self._replies, results, strict=True):
            if not reply.done():
                reply.set_result(result)

    def fail(self, error: Exception) -> None:
        for reply in self._replies:
            if not reply.done():
                reply.set_exception(error)
                reply.exception()  # not every caller waits for its reply
