"""Lets the verdict on the whole crawl decide a run's exit code."""

from typing import TYPE_CHECKING

from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.protocols import Notes
from sitecrawler.output.counts import Counts
from sitecrawler.output.verdict import Verdict, verdict_of
from sitecrawler.utils.errors import ExitCode

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


_INCOMPLETE = "It is not complete, and fail_on names that."


class VerdictCheck:
    """Turns a run that has reached its end into a failure if it has not got the site."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._is_settled = False

    async def on(self, notes: Notes) -> Verdict:
        """Return the verdict on the crawl as the run that wrote these notes left it."""
        reason = finish_reason(notes)
        counts = Counts(await self._crawl.frontier.tally(), reason == "page_cap")
        return verdict_of(counts, notes, reason == "finished")

    def failure_in(self, verdict: Verdict) -> str:
        is_short = self._crawl.arguments.fails_if_incomplete and not verdict.is_complete
        return verdict.failure or _INCOMPLETE * is_short

    async def settle(self) -> bool:
        """Apply the verdict, once, and return whether the run has succeeded.

        This comes before any file is replaced, since only a run that succeeds may do that.
        """
        closer, was_settled, self._is_settled = self._crawl.closer, self._is_settled, True
        if (ending := closer.ending) and closer.has_succeeded and not was_settled:
            verdict = await self.on(await self._crawl.ledger.notes())
            if failure := self.failure_in(verdict):
                message = f"{ending.message} {failure}"
                closer.stop(ending._replace(code=ExitCode.UNREAD, message=message))
        return closer.has_succeeded
