"""Lets the verdict on the whole crawl decide a run's exit code, and what a resume tries again."""

from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.core.closing import Closer
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.parser import PageParser
from sitecrawler.features.blocks.refusals import LEAST_FOR_A_SECTION
from sitecrawler.features.blocks.resume import withdraw_stand_ins
from sitecrawler.features.blocks.withheld import find_withheld
from sitecrawler.ledger.changes import ACCEPTS_REMOVAL
from sitecrawler.ledger.ending import WITHHELD
from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.records import Outcome, total
from sitecrawler.ledger.stores import reading
from sitecrawler.output.counts import Counts
from sitecrawler.output.verdict import Verdict, verdict_of
from sitecrawler.page.document import Document
from sitecrawler.utils.errors import ExitCode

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


async def note_withheld(
    settings: BaseSettings, frontier: Frontier, ledger: Ledger, extractor: PageParser
) -> None:
    """Note the pages that answer for others, for the verdict and for a refresh's sum."""

    async def parse(url: str, html: str) -> Document:
        return (await extractor.stored(url, html)).document

    found = {}
    if total(await frontier.tally(), Outcome.DUPLICATE, Outcome.REDIRECT) >= LEAST_FOR_A_SECTION:
        await ledger.flush()
        with reading(settings, ledger.name) as archive:
            found = await find_withheld(archive, parse)
    await ledger.note(WITHHELD, found)
