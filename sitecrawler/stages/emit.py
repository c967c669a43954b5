"""The end of a page's way through the item pipelines."""

from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.exceptions import DropItem

from sitecrawler.frontier.frontier import Run, Visit
from sitecrawler.items import Item
from sitecrawler.model import ending
from sitecrawler.model.errors import CrawlError
from sitecrawler.model.reasons import Outcome
from sitecrawler.model.records import pack_page


async def close_visit(run: Run, visit: Visit, item: Item | None = None) -> bool:
    """Settle the page with what is kept of it. False if this worker's fetch does not count."""
    entry = visit.entry
    stored = pack_page(entry.url, item, visit.links, visit.packed_html if item else b"")
    run.visits.pop(entry.url, None)
    if visit.epoch != run.ledger.epoch:
        entry.due = 0  # its links may have been lost, so it is done again
        await run.commit(entry.conclude(Outcome.WAITING))
        return False
    entry.facts.pop("lead", None)
    return await run.commit(entry, stored)


@contextmanager
def ending_run_on_error(run: Run) -> Iterator[None]:
    try:
        yield
    except CrawlError as error:
        run.stop(ending.from_error(error))
        raise DropItem(str(error), log_level="DEBUG") from None
