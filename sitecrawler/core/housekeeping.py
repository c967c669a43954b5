"""Keeps the ledger current while a run lasts, and leaves it fit for the next."""

import time
import uuid
from collections.abc import Awaitable, Callable, Sequence

from sitecrawler.core.frontier import Frontier
from sitecrawler.core.gate import MATCHED, Gate
from sitecrawler.features.blocks.symptoms import SYMPTOMS, Symptoms
from sitecrawler.features.traps.learning import LearnerStore
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.utils.errors import ExitCode

# A worker that leaves for any other reason has not ended the fleet's crawl.
_ENDS_FOR_ALL = ("finished", "page_cap", "start_failed", "site_down", "signed_out")


class Housekeeper:
    def __init__(
        self,
        frontier: Frontier,
        ledger: Ledger,
        learning: LearnerStore,
        symptoms: Symptoms,
        gate: Gate,
        last_steps: Sequence[Callable[[], Awaitable[None]]],
    ) -> None:
        self._last_steps = last_steps
        self._frontier = frontier
        self._ledger = ledger
        self._learning = learning
        self._symptoms = symptoms
        self._gate = gate
        self._unmatched: set[str] = set()  # the patterns that the notes still call so
        self._note_name = SYMPTOMS + uuid.uuid4().hex[:8]
        self._noted_at = 0  # in URLs committed
        self.last_notes: Notes = {}  # for the summary, once the ledger is closed

    async def open(self, notes: Notes) -> None:
        patterns = {*self._gate.include, *self._gate.exclude}
        # Of a crawl that an earlier release began, it is not known what has matched.
        if patterns and "began" not in notes:
            await self._ledger.note("watches patterns", True)
        self._unmatched = {each for each in patterns if MATCHED + each not in notes}
        self._gate.unmatched.update(self._unmatched)

    async def sync(self) -> None:
        await self._learning.sync()
        await self._note_findings()
        await self._ledger.flush()
        await self._frontier.tally()

    def stop_waiting(self) -> None:
        if self._ledger.fleet:
            self._ledger.fleet.stop_waiting()

    async def close(self, ending: Ending) -> None:
        ledger = self._ledger
        try:
            await self._frontier.release()
            await self._learning.sync()
            await self._note_findings()
            has_run = ending.code is not ExitCode.USAGE  # a refusal leaves the crawl as it was
            if has_run and (not ledger.fleet or ending.reason in _ENDS_FOR_ALL):
                ended = {"reason": ending.reason, "message": ending.message, "at": time.time()}
                await ledger.note("ended", ended)
                for step in self._last_steps:
                    await step()
            await self._frontier.tally()
            self.last_notes = await ledger.notes()
        finally:
            await ledger.close()

    async def _note_findings(self) -> None:
        for pattern in self._unmatched - self._gate.unmatched:
            self._unmatched.discard(pattern)
            await self._ledger.note(MATCHED + pattern, True)
        if self._frontier.committed > self._noted_at:
            self._noted_at = self._frontier.committed
            await self._ledger.note(self._note_name, self._symptoms.dump())
