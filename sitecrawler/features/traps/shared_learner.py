"""Connects the trap learner to the ledger, which stores what it learns for all workers."""

from collections.abc import Collection

from sitecrawler.config.scope import Scope
from sitecrawler.features.traps.budgets import Events, Finding
from sitecrawler.features.traps.hold_back import HoldBack
from sitecrawler.features.traps.learner import TrapLearner
from sitecrawler.features.traps.tuning import VIEW_DELAY
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.ledger.results import Skipped
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import digest

_CHECKPOINT_BYTES = 12 * 1024 * 1024
_TRAPS_REMEMBERED = 1000
_TRAPS_LOGGED = 50


class SharedLearner:
    """Shares the learners' updates through the ledger, holds back URLs, and records the traps."""

    def __init__(self, ledger: Ledger, learner: TrapLearner, scope: Scope) -> None:
        self._first = learner
        self._scope = scope
        learner.prefix = scope.first_site * scope.has_several_sites
        self._ledger = ledger
        self._bytes_since_snapshot = 0
        self._holds: dict[str, tuple[HoldBack, TrapLearner]] = {}
        self._noted: dict[str, int] = {}
        self._logged = 0

    def learner_at(self, entry: Entry) -> TrapLearner:
        """Return the learner of a record's site."""
        return self._first.of_site(self._scope.key_of(self._scope.site_of(entry)))

    async def share(self, update: bytes) -> None:
        self._bytes_since_snapshot += len(update)
        await self._ledger.add_update(update)

    async def charge_dead_end(self, entry: Entry) -> list[str]:
        """Charge the budgets of a link that gave no page to judge, and return their names."""
        learner = self.learner_at(entry)
        groups = learner.groups(entry.url, entry.link_context) if entry.link_context else []
        if groups:
            finding = Finding.FILE if entry.reason is Reason.NOT_HTML else Finding.NO_PAGE
            events: Events = [(group.name, finding) for group in groups]
            await self.share(learner.learn_events(events))
        return [group.name for group in groups]

    async def sync(self) -> None:
        """Apply the other workers' updates, and write each trap's note to the ledger."""
        snapshot, updates = await self._ledger.catch_up()
        if snapshot:
            self._first.restore(snapshot)
            self._bytes_since_snapshot = 0
        for update in updates:
            self._first.apply_update(update)
            self._bytes_since_snapshot += len(update)
        if self._bytes_since_snapshot > _CHECKPOINT_BYTES:
            self._bytes_since_snapshot = 0
            await self._ledger.checkpoint(self._first.snapshot())
        for pattern, (hold, learner) in list(self._holds.items()):
            spent = learner.budgets[hold.group.name].redundant
            if self._noted.get(pattern) != spent:
                self._noted[pattern] = spent
                record = {"reason": hold.reason, "evidence": hold.evidence, "requests": spent}
                await self._ledger.note("trap " + pattern, record | {"about": hold.group.about})

    def hold_when_found(self, entry: Entry) -> Skipped | None:
        """Return why a URL is held back, going only by what this worker knows."""
        learner = self.learner_at(entry)
        if session := learner.session(entry.url, entry.link_context):
            first_id = learner.fetched_as(session[1])
            if first_id not in (None, entry.id):
                return self._hold(entry, session[0], first_id)
        hold = learner.hold_back(entry.url, entry.link_context)
        return self._hold(entry, hold) if hold else None

    async def hold_at_lease(self, entry: Entry) -> Skipped | None:
        """Return why a leased URL is held back.

        Of the URLs that differ only in a session id, this lets one through across all workers.
        """
        if entry.is_start or not entry.link_context:
            return None
        if held := self.hold_when_found(entry):
            return held
        if session := self.learner_at(entry).session(entry.url, entry.link_context):
            first_id = await self._ledger.claim(digest(session[1]), entry.id)
            if first_id != entry.id:
                return self._hold(entry, session[0], first_id)
        return None

    def is_early(self, entry: Entry, under_way: Collection[Entry]) -> bool:
        """Return whether pending responses may yet show that a URL need not be fetched."""
        if not entry.link_context:
            return False
        learner = self.learner_at(entry)
        room = learner.headroom(entry.url, entry.link_context)
        if room is None and "late" not in entry.link_context:
            return False
        if self._scope.has_several_sites:
            under_way = [each for each in under_way if self.learner_at(each) is learner]
        if "late" in entry.link_context and any(
            each.rank < entry.rank - VIEW_DELAY // 2 for each in under_way
        ):
            return True
        if room is None or room.left > len(under_way):
            return False
        groups = (
            learner.groups(each.url, each.link_context) for each in under_way if each.link_context
        )
        names = (group.name for each in groups for group in each)
        return sum(name == room.group.name for name in names) >= room.left

    def _hold(self, entry: Entry, hold: HoldBack, first_id: str | None = None) -> Skipped:
        learner = self.learner_at(entry)
        pattern = learner.prefix + hold.group.pattern
        if first_id:
            entry.facts["target"] = first_id
        if pattern not in self._holds:
            if len(self._holds) >= _TRAPS_REMEMBERED:
                oldest = next(iter(self._holds))
                del self._holds[oldest]
                self._noted.pop(oldest, None)
            self._logged += 1
            log = logger.info if self._logged <= _TRAPS_LOGGED else logger.debug
            log("Holding back %s, %s: %s", pattern, hold.group.about, hold.evidence)
        self._holds[pattern] = hold, learner
        return Skipped(hold.reason, pattern)
