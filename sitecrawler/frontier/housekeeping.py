"""Keeps the ledger current while a run lasts, and leaves it fit for the next."""

import time
import uuid

from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.learning import Learning
from sitecrawler.model.ending import Ending
from sitecrawler.policy.symptoms import Symptoms
from sitecrawler.store.protocols import Ledger, Notes

# A worker that leaves for any other reason has not ended the fleet's crawl.
_ENDS_FOR_ALL = ("finished", "page_cap", "start_failed", "site_down")


class Housekeeper:
    def __init__(
        self, frontier: Frontier, ledger: Ledger, learning: Learning, symptoms: Symptoms
    ) -> None:
        self._frontier = frontier
        self._ledger = ledger
        self._learning = learning
        self._symptoms = symptoms
        self._note_name = f"symptoms {uuid.uuid4().hex[:8]}"
        self._noted_at = 0  # in URLs committed
        self.last_notes: Notes = {}  # for the summary, once the ledger is closed

    async def sync(self) -> None:
        await self._learning.sync()
        await self._note_symptoms()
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
            await self._note_symptoms()
            if not ledger.fleet or ending.reason in _ENDS_FOR_ALL:
                ended = {"reason": ending.reason, "message": ending.message, "at": time.time()}
                await ledger.note("ended", ended)
            await self._frontier.tally()
            self.last_notes = await ledger.notes()
        finally:
            await ledger.close()

    async def _note_symptoms(self) -> None:
        if self._frontier.committed > self._noted_at:
            self._noted_at = self._frontier.committed
            await self._ledger.note(self._note_name, self._symptoms.dump())
