"""Stores each item in the ledger before it goes further."""

from typing import Any

from sitecrawler.core.emitter import current_ticket


class StorePipeline:
    """Holds an item until it is committed, together with its URL's result and other items."""

    async def process_item(self, item: Any) -> Any:
        if ticket := current_ticket():
            await ticket.store(item)
        return item
