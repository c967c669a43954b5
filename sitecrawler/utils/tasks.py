"""Runs several awaitables at once."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any


async def together(calls: Sequence[Awaitable[Any]]) -> list[Any]:
    """Await the calls as `gather` does, but without the cost of a task for a single call."""
    return await asyncio.gather(*calls) if len(calls) > 1 else [await call for call in calls]
