"""Joins the trap learner to the ledger, which keeps and shares what it learns."""

from sitecrawler.config.values import Config
from sitecrawler.model.records import Entry, Purpose
from sitecrawler.model.results import Skipped
from sitecrawler.store.protocols import Ledger
from sitecrawler.traps.learner import Learner
from sitecrawler.traps.rules import Hold
from sitecrawler.utils.log import logger

_CHECKPOINT_BYTES = 12 * 1024 * 1024
_TRAPS_REMEMBERED = 1000
_TRAPS_LOGGED = 50


class Learning:
    def __init__(self, ledger: Ledger, config: Config, enabled: bool) -> None:
        self.learner = Learner(enabled, config.exemptions)
        self._ledger = ledger
        self._unsummed = 0
        self._holds: dict[str, Hold] = {}
        self._noted: dict[str, int] = {}
        self._logged = 0

    async def share(self, update: bytes) -> None:
        self._unsummed += len(update)
        await self._ledger.add_update(update)

    async def dead_end(self, entry: Entry) -> None:
        if "kind" in (lead := entry.facts.get("lead", {})):
            await self.share(self.learner.learn_dead_end(lead))

    async def sync(self) -> None:
        """Take in the other workers' updates, and write out the traps' records."""
        snapshot, updates = await self._ledger.catch_up()
        if snapshot:
            self.learner.restore(snapshot)
            self._unsummed = 0
        for update in updates:
            self.learner.absorb(update)
            self._unsummed += len(update)
        if self._unsummed > _CHECKPOINT_BYTES:
            self._unsummed = 0
            await self._ledger.checkpoint(self.learner.snapshot())
        for pattern, hold in list(self._holds.items()):
            spent = self.learner.spent_on(hold)
            if self._noted.get(pattern) != spent:
                self._noted[pattern] = spent
                record = {"reason": hold.reason, "evidence": hold.evidence, "requests": spent}
                await self._ledger.note("trap " + pattern, record)

    def hold_on_sight(self, entry: Entry) -> Skipped | None:
        """Why it is held back, if what is known here already says so."""
        lead = entry.facts.get("lead", {})
        if variant := self.learner.variant(entry.url, lead):
            stand_in = self.learner.fetched_as(variant[1])
            if stand_in not in (None, entry.id):
                return self._hold(entry, variant[0], stand_in)
        hold = self.learner.hold(entry.url, lead)
        return self._hold(entry, hold) if hold else None

    async def hold_at_turn(self, entry: Entry) -> Skipped | None:
        """Also let only one of the URLs that differ in an idle part through."""
        if entry.is_start or entry.purpose is not Purpose.PAGE:
            return None
        if held := self.hold_on_sight(entry):
            return held
        if variant := self.learner.variant(entry.url, entry.facts.get("lead", {})):
            stand_in = await self._ledger.claim(self.learner.claim_for(variant[1]), entry.id)
            if stand_in != entry.id:
                return self._hold(entry, variant[0], stand_in)
        return None

    def _hold(self, entry: Entry, hold: Hold, stand_in: str | None = None) -> Skipped:
        if stand_in:
            entry.facts["target"] = stand_in
        if hold.pattern not in self._holds:
            if len(self._holds) >= _TRAPS_REMEMBERED:
                oldest = next(iter(self._holds))
                del self._holds[oldest]
                self._noted.pop(oldest, None)
            self._holds[hold.pattern] = hold
            self._logged += 1
            log = logger.info if self._logged <= _TRAPS_LOGGED else logger.debug
            log("Holding back %s (%s): %s", hold.pattern, hold.reason, hold.evidence)
        return Skipped(hold.reason, hold.pattern)
