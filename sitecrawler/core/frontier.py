"""The one place that changes a URL's state. The steps of a visit return results to commit here."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence

from sitecrawler.core.plugin import Plugin, Plugins
from sitecrawler.ledger import results
from sitecrawler.ledger.ending import why_no_start_page
from sitecrawler.ledger.lifecycle import advance, queue_in
from sitecrawler.ledger.notes import FAILED_START
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.reasons import Reason, Trait
from sitecrawler.ledger.records import (
    ANY_OTHER_WAY,
    BLOCKED,
    PENDING,
    READ,
    Content,
    Entry,
    Outcome,
    Purpose,
    Tally,
)
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import url_id

LONGEST_STORED_URL = 20_000
_SERVED = (Outcome.PAGE, Outcome.UNDECIDED, Outcome.DUPLICATE, Outcome.CALLBACK)
_OF_A_STORED_PAGE = ("original", "similarity", "hash", "family", "gate", "likeness", "notice")
_OF_THE_LAST_TURN = (
    "attempts",
    "detail",
    "status",
    "target",
    "last_try",
    "doubted",
    "tried",
    "wall",
)


class Frontier:
    """This worker's leases and its newly discovered URLs, and its only way to write a record."""

    def __init__(self, ledger: Ledger, plugins: Plugins, start_urls: Sequence[str]) -> None:
        self._ledger = ledger
        self._plugins = plugins
        self._start_ids = set(map(url_id, start_urls))
        self._has_requests = self._has_listed_response = False
        self.discovered: list[Entry] = []  # not yet in the ledger
        self.leases: dict[str, Entry] = {}
        self.paused: set[str] = set()  # ids of leases whose responses a plug-in keeps waiting
        self.changed = asyncio.Event()  # set when there may be room or work
        self.rank = 0  # how far the queue has come
        self.committed = 0
        self.tallies: list[Tally] = []  # as last read
        # A plug-in may set this, to give a group to each entry that is about to join the queue.
        self.group_for: Callable[[Entry], str] | None = None

    @property
    def epoch(self) -> int:
        return self._ledger.epoch

    def enqueue(self, entry: Entry) -> None:
        """Queue an entry. It reaches the ledger with the next `flush`."""
        self.discovered.append(queue_in(self._marked(entry), self.group_for))
        self.changed.set()

    async def flush(self) -> None:
        if self.discovered:
            batch, self.discovered = self.discovered, []
            await self._ledger.enqueue(batch)
            if not self._has_requests and any(each.purpose is Purpose.REQUEST for each in batch):
                self._has_requests = True
                await self._ledger.note("own requests", True)  # so that `explain` looks for them
            self.changed.set()

    async def lease(
        self, source: Outcome, count: int, max_rank: int | None = None, group: str = ""
    ) -> list[Entry]:
        leased = await self._ledger.lease(source, count, max_rank, group)
        # One of our own leases may have run out, and come back to us. But one that we have just
        # put back is due again, even if the reply to its commit is still on its way.
        entries = [
            entry
            for entry in leased
            if (own := self.leases.get(entry.id)) is None or own.outcome is not Outcome.LEASED
        ]
        self.leases.update((entry.id, entry) for entry in entries)
        return entries

    async def adopt(self, target: Entry, *, force: bool) -> Entry | None:
        """Lease a redirect's target and return None, or return the entry that stands in the way."""
        blocker = await self._ledger.adopt(
            advance(self._marked(target), results.Leased()), force=force
        )
        if blocker is None:
            self.leases[target.id] = target
        return blocker

    async def commit(
        self, entry: Entry, result: results.Result, content: Content | None = None
    ) -> bool:
        """End a lease, or with `Leased` save its progress.

        Return False if another worker has already committed the URL.
        """
        was_held = "held" in entry.facts and not isinstance(result, results.Undecided)
        queue_in(advance(entry, result), self.group_for)
        if was_held and entry.outcome not in PENDING:
            del entry.facts["held"]
        elif entry.outcome not in PENDING and entry.counted:
            await self._conclude(entry)
        elif _has_first_server_error(entry):
            await self._plugins.run(Plugin.on_dead_end, entry, None)
        accepted = await self._ledger.commit(entry, content)
        goes_on = accepted and entry.outcome is Outcome.LEASED
        if not goes_on and self.leases.get(entry.id) is entry:
            del self.leases[entry.id]
        if entry.due:
            asyncio.get_running_loop().call_later(entry.due + 0.002, self.changed.set)
        if entry.outcome is not Outcome.QUEUED:  # or it would be leased again at once
            self.changed.set()
        return accepted

    async def revise(self, changes: Iterable[tuple[Entry, results.Result]]) -> int:
        """Change committed entries, and count those that nobody has changed meanwhile."""
        by_outcome: dict[Outcome, list[Entry]] = {}
        for entry, result in changes:
            by_outcome.setdefault(entry.outcome, []).append(entry)
            queue_in(advance(entry, result), self.group_for)
        revised = 0
        for expected, entries in by_outcome.items():
            revised += await self._ledger.revise(entries, expected)
        return revised

    async def requeue(self, entries: list[Entry], delay: float = 0.0) -> int:
        for entry in entries:
            entry.forget(*_OF_THE_LAST_TURN)
        # Entries that are already counted must get their turn even when the cap is full.
        return await self.revise(
            (entry, results.Retry(delay=delay) if entry.counted else results.Deferred())
            for entry in entries
        )

    async def forget_responses(self, entries: Iterable[Entry]) -> None:
        """Make URLs ready to be queued again, as if they had not been fetched."""
        stored = []
        for entry in entries:
            if entry.outcome is Outcome.REDIRECT and not entry.facts["hops"][:-1]:
                del entry.facts["hops"]
            elif entry.outcome is Outcome.REDIRECT:
                entry.facts["hops"].pop()
            elif entry.outcome in READ:
                stored.append((entry, results.Withdrawn(Reason.UNAVAILABLE, BLOCKED)))
                entry.forget(*_OF_A_STORED_PAGE)
        await self.revise(stored)

    async def release(self) -> None:
        """Give back the leases of a run that is ending, so that they are due for the next."""
        await self.flush()
        for entry in list(self.leases.values()):
            if entry.outcome is Outcome.LEASED:
                await self.commit(entry, results.Retry() if entry.counted else results.Deferred())

    async def tally(self) -> list[Tally]:
        self.tallies = await self._ledger.tally()
        return self.tallies

    async def note_start_failure(self, end: Entry, reason: Reason) -> None:
        """Note why a start URL gave no page. `end` is the entry that it led to."""
        failure = why_no_start_page(end.first_url, end, reason)
        await self._ledger.note("start_failure", failure)
        await self._note_start(end, None if end.outcome is Outcome.SITEMAP else failure)

    async def _note_start(self, end: Entry, failure: str | None) -> None:
        """Note each start URL's failure, which would pass unseen where the others give pages."""
        await self._ledger.note(FAILED_START + url_id(end.first_url), failure)

    def _marked(self, entry: Entry) -> Entry:
        """Mark a start URL as one, since a spider's own start() may lead to it before its turn."""
        if entry.id in self._start_ids:
            entry.facts["start"] = True
        return entry

    async def _conclude(self, entry: Entry) -> None:
        if "held" not in entry.facts:  # a held page has the time of its fetch already
            entry.facts["at"] = round(time.time(), 3)
        self.committed += 1
        has_responded = 200 <= entry.facts.get("status", 0) < 300
        is_dropped = has_responded and entry.reason is Reason.DROPPED
        if entry.is_start and (is_dropped or entry.outcome in _SERVED):
            await self._ledger.note("start_page", entry.url)
            await self._note_start(entry, None)
        elif entry.is_start and entry.outcome is not Outcome.REDIRECT:
            await self.note_start_failure(entry, entry.reason)
        elif (
            not self._has_listed_response
            and "status" in entry.facts
            and entry.outcome is not Outcome.DEAD
        ):
            self._has_listed_response = entry.depth == 0 and entry.is_named and not entry.is_start
            if self._has_listed_response:
                await self._ledger.note("a listed URL answered", True)
        if entry.outcome in (Outcome.BROKEN, Outcome.DEAD) or _gave_no_page(entry):
            await self._plugins.run(Plugin.on_dead_end, entry, None)
        logger.debug("%s %s: %s", entry.outcome, entry.reason, entry.url)


def _gave_no_page(entry: Entry) -> bool:
    is_an_error = entry.outcome is Outcome.SKIPPED and entry.reason is Reason.HTTP_ERROR
    return is_an_error or entry.reason in (Reason.NOT_HTML, Reason.WRONG_GUESS)


def _has_first_server_error(entry: Entry) -> bool:
    attempts = entry.facts.get("attempts", [])
    return entry.reason is Reason.HTTP_ERROR and len(attempts) == 1 and "limited" not in attempts[0]


def refused(entry: Entry, reason: Reason) -> Entry:
    """Return a new entry as it is stored when the gate refuses it."""
    entry.url = entry.url[:LONGEST_STORED_URL]
    if Trait.PROVISIONAL in reason.traits:
        entry.penalty = ANY_OTHER_WAY
    is_reviewed = reason.settings or reason is Reason.REDIRECT_LIMIT
    return skipped(entry, results.Skipped(reason, reason if is_reviewed else ""))


def due(entry: Entry) -> Entry:
    """Mark a new entry as waiting, in which state `max_pages` does not hold it back."""
    return advance(entry, results.Retry())


def probed(entry: Entry) -> Entry:
    return advance(entry, results.Probed())


def skipped(entry: Entry, result: results.Skipped) -> Entry:
    """Return a new entry as one that never joins the queue."""
    return advance(entry, result)
