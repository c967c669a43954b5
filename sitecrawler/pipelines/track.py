"""Notes which visit an item belongs to, before a user's pipeline can change or replace it."""

from contextvars import ContextVar
from typing import Any

from itemadapter import ItemAdapter

from sitecrawler.engine.parts import Component
from sitecrawler.frontier.frontier import Visit

# One item passes all the pipelines in one task.
current_visit: ContextVar[Visit | None] = ContextVar("visit", default=None)


class TrackPipeline(Component):
    async def process_item(self, item: Any) -> Any:
        current_visit.set(self.run.visits.get(ItemAdapter(item).get("url", "")))
        return item
