"""Keeps the ledger current while a run lasts, and leaves it fit for the next."""

import math
import time
from typing import TYPE_CHECKING

from sitecrawler.core.plugin import Plugin
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.identity import differences
from sitecrawler.ledger.notes import MATCHED
from sitecrawler.ledger.protocols import Notes
from sitecrawler.utils.errors import ExitCode, RefusedError

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


# A worker that leaves for any other reason has not ended the fleet's crawl.
_ENDS_FOR_ALL = ("finished", "page_cap", "start_failed", "site_down", "signed_out")


class Housekeeper:
    """Writes the run's state to the ledger as it goes, and closes the ledger at its end."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._gate = crawl.gate
        self._unmatched: set[str] = set()  # patterns for which the notes show no match yet
        self._synced_at = math.inf
        self.last_notes: Notes = {}  # for the summary, once the ledger is closed

    async def open(self, notes: Notes) -> None:
        patterns = {*self._gate.include, *self._gate.exclude}
        # Of a crawl that an earlier release began, it is not known what has matched.
        if patterns and "began" not in notes:
            await self._ledger.note("watches patterns", True)
        self._unmatched = {each for each in patterns if MATCHED + each not in notes}
        self._gate.unmatched.update(self._unmatched)

    async def sync(self) -> None:
        await self._save_state()
        await self._ledger.flush()
        await self._frontier.tally()
        away, self._synced_at = time.monotonic() - self._synced_at, time.monotonic()
        if self._ledger.fleet and away > self._crawl.config.lease_timeout / 2:
            await self._stop_if_corrected()

    def stop_waiting(self) -> None:
        if self._ledger.fleet:
            self._ledger.fleet.stop_waiting()

    async def close(self, ending: Ending) -> None:
        ledger = self._ledger
        try:
            await self._frontier.release()
            await self._save_state()
            has_run = ending.code is not ExitCode.USAGE  # a refusal leaves the crawl as it was
            if has_run and (not ledger.fleet or ending.reason in _ENDS_FOR_ALL):
                ended = {"reason": ending.reason, "message": ending.message, "at": time.time()}
                await ledger.note("ended", ended)
                await self._crawl.plugins.run(Plugin.close)
                await self._crawl.verdict.settle()
            await self._frontier.tally()
            self.last_notes = await ledger.notes()
        finally:
            await ledger.close()

    async def _stop_if_corrected(self) -> None:
        """Stop a worker that was away for so long that another took it for dead."""
        if differences((await self._ledger.notes())["identity"], self._crawl.arguments.identity()):
            raise RefusedError(
                f"The crawl {self._ledger.name} got other start URLs, include or exclude while "
                "this worker was out of touch. Start it again with the new arguments."
            )

    async def _save_state(self) -> None:
        await self._crawl.plugins.run(Plugin.sync)
        for pattern in self._unmatched - self._gate.unmatched:
            self._unmatched.discard(pattern)
            await self._ledger.note(MATCHED + pattern, True)
