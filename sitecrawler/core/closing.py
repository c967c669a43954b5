"""How a run ends: any component may stop it, and the verdict decides whether it has succeeded."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sitecrawler.ledger import ending
from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.protocols import Notes
from sitecrawler.net.failures import StoppingError, is_interruption
from sitecrawler.output.counts import Counts
from sitecrawler.output.verdict import Verdict, verdict_of
from sitecrawler.utils.errors import CrawlError, ExitCode
from sitecrawler.utils.log import logger

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl

_INCOMPLETE = "It is not complete, and -a fail_on names that."


class Closer:
    """Holds the reason for which the run ends, which any component may give."""

    def __init__(self) -> None:
        self.ending: ending.Ending | None = None
        self.stopped = asyncio.Event()

    @property
    def has_succeeded(self) -> bool:
        """Whether the run has ended well, and so may replace files."""
        return self.ending is not None and self.ending.code is ExitCode.OK

    def stop(self, cause: ending.Ending) -> None:
        """End the run. The first cause stands, but a failure overrides an end or an interrupt."""
        yields = self.ending and (self.ending.is_at_its_end or self.ending.reason == "shutdown")
        if self.ending is None or (cause.code and yields):
            self.ending = cause
        self.stopped.set()

    def if_succeeded(self, replace_files: Callable[[], None]) -> None:
        """Replace files only if the run has succeeded. Call it once the feeds have closed."""
        if self.has_succeeded:
            with self.on_error():
                replace_files()

    @contextmanager
    def on_error(self) -> Iterator[None]:
        """End the run on whatever the block raises. The run then gives back its leases."""
        try:
            yield
        except StoppingError:
            pass
        except CrawlError as error:
            self.stop(ending.from_error(error))
        except BaseException as error:
            if is_interruption(error):
                raise
            logger.exception("Internal error")
            message = f"Internal error: {error!r}"
            self.stop(ending.Ending("internal_error", ExitCode.FAILED, message))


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
