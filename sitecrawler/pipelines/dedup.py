"""Drops a page whose content the crawl already has, and records it against its original."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem

from sitecrawler.engine.parts import Component
from sitecrawler.model.reasons import Outcome, Reason
from sitecrawler.pipelines.track import current_visit
from sitecrawler.stages.emit import close_visit, ending_run_on_error


class DedupPipeline(Component):
    async def process_item(self, item: Any) -> Any:
        visit = current_visit.get()
        if visit is None:
            return item
        entry = visit.entry
        # A user's pipeline may have replaced the field, or removed it.
        content_hash = str(ItemAdapter(item).get("content_hash") or visit.content_hash)
        with ending_run_on_error(self.run):
            original = await self.run.ledger.claim(content_hash, entry.id)
            if original == entry.id:
                return item
            entry.facts.update({"original": original, "similarity": 1.0})
            entry.conclude(Outcome.DUPLICATE, Reason.DUPLICATE_CONTENT)
            await close_visit(self.run, visit)
        raise DropItem(f"{Reason.DUPLICATE_CONTENT}: {entry.url}", log_level="DEBUG")
