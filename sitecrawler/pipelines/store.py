"""Writes a page to the ledger, which acknowledges its URL."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.exceptions import DropItem
from scrapy.http import Response
from twisted.python.failure import Failure as TwistedFailure

from sitecrawler.engine.parts import Component
from sitecrawler.frontier import attempts
from sitecrawler.frontier.frontier import Run
from sitecrawler.model.reasons import Outcome, Reason
from sitecrawler.pipelines.track import current_visit
from sitecrawler.policy.retry import Failure
from sitecrawler.stages.emit import close_visit, ending_run_on_error


class StorePipeline(Component):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        run.crawler.signals.connect(self._dropped, signals.item_dropped)
        run.crawler.signals.connect(self._failed, signals.item_error)

    async def process_item(self, item: Any) -> Any:
        visit = current_visit.get()
        if visit is None:
            return item
        visit.entry.outcome = Outcome.PAGE
        with ending_run_on_error(self.run):
            if await close_visit(self.run, visit, dict(ItemAdapter(item).items())):
                return item
        raise DropItem(f"Another worker has {visit.entry.url}", log_level="DEBUG")

    async def _dropped(self, response: Response | None) -> None:
        """A user's pipeline ahead of this one stopped the item. Its URL still needs an outcome."""
        visit = self.run.visits.get(response.url) if response else None
        if visit and not self.run.ending:
            visit.entry.penalty = 0
            visit.entry.conclude(Outcome.SKIPPED, Reason.DROPPED)
            await close_visit(self.run, visit)

    async def _failed(self, response: Response | None, failure: TwistedFailure) -> None:
        """An exception may not recur, so the page becomes a dead letter."""
        visit = self.run.visits.pop(response.url, None) if response else None
        if visit and not self.run.ending:
            detail = f"in a pipeline: {failure.value!r}"[:300]
            await attempts.conclude(
                self.run, visit.entry, Failure(Reason.PARSE_ERROR, detail, True)
            )
