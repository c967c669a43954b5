"""Joins the checks to a crawl. A crawl keeps those that any of its runs or workers was given."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.closing import Closer
from sitecrawler.core.frontier import Frontier
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.records import READ, Entry, Tally, total
from sitecrawler.ledger.references import CHECKS, UNCHECKED, Check, checks_in
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger

_SWEPT = "swept"


class Checks(NamedTuple):
    check: Callable[[Entry], Awaitable[None]]
    sweep: Callable[[], Awaitable[int]]
    can_read_pages: Callable[[], Awaitable[bool]]


class Checking:
    """`assemble` makes the parts, which most crawls never need."""

    def __init__(
        self,
        frontier: Frontier,
        ledger: Ledger,
        arguments: Arguments,
        config: Config,
        closer: Closer,
        assemble: Callable[[set[Check], Notes], Checks],
    ) -> None:
        self._frontier = frontier
        self._ledger = ledger
        self._config = config
        self._closer = closer
        self._assemble = assemble
        self._parts: Checks | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._loading = asyncio.Lock()
        self.checks = arguments.checks
        self.has_swept = False

    async def refuse_if_blind(self, notes: Notes) -> None:
        """Refuses a new check that needs HTML which was not stored, before anything is written."""
        new = self.checks - set(checks_in(notes)) - {Check.EXTERNAL}
        if new and not await self._assemble(self.checks, notes).can_read_pages():
            raise RefusedError(
                f"The crawl {self._ledger.name} did not store its pages' HTML "
                f"(SITECRAWLER_STORE_HTML=False), so {' and '.join(sorted(new))} cannot be "
                "checked now. Give the check to a new crawl."
            )

    async def open(self, notes: Notes) -> None:
        if kept := set(checks_in(notes)) - self.checks:
            logger.info("The crawl keeps its checks: %s", ", ".join(sorted(kept)))
        self.checks |= kept
        if not self.checks:
            return
        await self._ledger.note(CHECKS, {"of": sorted(self.checks), "hops": self._config.max_hops})

    async def has_more(self, tallies: list[Tally]) -> bool:
        """Called at rest. True if it has gone over the pages, and may have queued checks."""
        if not (self.checks or self._ledger.fleet):
            return False
        notes = await self._ledger.notes()
        self.checks.update(checks_in(notes))
        config, epoch = self._config, self._frontier.epoch
        state = [sorted(self.checks), total(tallies, *READ), config.max_hops, config.limits]
        if not self.checks or notes.get(_SWEPT) == state:
            return False
        logger.info("Checking %s", ", ".join(sorted(self.checks)))
        self._parts, self.has_swept = self._assemble(self.checks, notes), True
        await self._ledger.note(UNCHECKED, await self._parts.sweep())
        if epoch == self._frontier.epoch:
            await self._ledger.note(_SWEPT, state)
        self._frontier.changed.set()
        return True

    def start(self, leased: Entry) -> None:
        self._tasks.add(task := asyncio.create_task(self._check(leased)))
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        """Cancels the running checks. Their leases are then given back with all others."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _check(self, leased: Entry) -> None:
        with self._closer.on_error():
            async with self._loading:
                if not self._parts:
                    notes = await self._ledger.notes()
                    self.checks.update(checks_in(notes))
                    self._parts = self._assemble(self.checks, notes)
            await self._parts.check(leased)
