"""Holds an item until it is in the ledger, with its URL's result and that URL's other items."""

from typing import Any

from sitecrawler.core.emitter import current_ticket


class StorePipeline:
    async def process_item(self, item: Any) -> Any:
        if ticket := current_ticket():
            await ticket.store(item)
        return item
