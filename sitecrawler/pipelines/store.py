"""Stores each item in the ledger before it goes further."""

from typing import Any

from itemadapter import is_item

from sitecrawler.core.emitter import current_ticket


class NewItems:
    """Notes the items that passed deduplication. Their page stays one whatever is dropped later."""

    def process_item(self, item: Any) -> Any:
        if ticket := current_ticket():
            ticket.emission.new[ticket.place] = item
        return item


class StorePipeline:
    """Holds an item until it is committed, together with its URL's result and other items."""

    async def process_item(self, item: Any) -> Any:
        if ticket := current_ticket():
            if not is_item(item):  # a pipeline that only writes items away may return nothing
                item = ticket.emission.new.get(ticket.place, item)
            await ticket.store(item)
        return item
