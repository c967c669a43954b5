"""Lets the verdict on the whole crawl decide a run's exit code, and what a resume tries again."""

from sitecrawler.config.arguments import Arguments
from sitecrawler.frontier.closing import Closer
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.retrying import withdraw_stand_ins
from sitecrawler.model.changes import ACCEPTS_REMOVAL
from sitecrawler.model.errors import ExitCode
from sitecrawler.model.notes import finish_reason
from sitecrawler.reports.counts import Counts
from sitecrawler.reports.verdict import Verdict, verdict_of
from sitecrawler.store.protocols import Ledger, Notes

_INCOMPLETE = "It is not complete, and fail_on names that."


class Judge:
    """Turns a run that has reached its end into a failure if it has not got the site."""

    def __init__(
        self, arguments: Arguments, frontier: Frontier, ledger: Ledger, closer: Closer
    ) -> None:
        self._arguments = arguments
        self._frontier = frontier
        self._ledger = ledger
        self._closer = closer

    async def has_failed(self, notes: Notes) -> bool:
        """Whether the last run did. If so, the answers that are in doubt are withdrawn."""
        verdict = await self._verdict(notes) if finish_reason(notes) else None
        # What the user accepts is the site as it is now, and not as an earlier night had it.
        if verdict and verdict.is_site_replaced:
            await withdraw_stand_ins(self._frontier, self._ledger, notes)
        if self._arguments.accepts_removal:
            await self._ledger.note(ACCEPTS_REMOVAL, True)
        return bool(verdict and self._failure_in(verdict))

    async def close(self) -> None:
        """This comes before any file is replaced, since only a run that succeeds may do that."""
        ending = self._closer.ending
        if ending and self._closer.has_succeeded:
            verdict = await self._verdict(await self._ledger.notes())
            if failure := self._failure_in(verdict):
                message = f"{ending.message} {failure}"
                self._closer.stop(ending._replace(code=ExitCode.UNREAD, message=message))

    async def _verdict(self, notes: Notes) -> Verdict:
        reason = finish_reason(notes)
        counts = Counts(await self._frontier.tally(), reason == "page_cap")
        return verdict_of(counts, notes, reason == "finished")

    def _failure_in(self, verdict: Verdict) -> str:
        is_short = self._arguments.fails_if_incomplete and not verdict.is_complete
        return verdict.failure or _INCOMPLETE * is_short
