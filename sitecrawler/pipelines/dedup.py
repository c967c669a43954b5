"""Drops items that repeat a `content_hash`, in any Scrapy project."""

from typing import TYPE_CHECKING, Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from sitecrawler.core.emitter import Emission, current_ticket
from sitecrawler.core.lookup import find_crawl
from sitecrawler.ledger.claims import claim_content
from sitecrawler.ledger.reasons import Reason
from sitecrawler.utils.errors import CrawlError

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


class DedupPipeline:
    """A pipeline that drops each item whose content hash has been seen before.

    In a plain spider it keeps the hashes in memory, and lets an item with no hash pass. Under a
    `SiteSpider` the hashes are in the ledger, and an item with no hash uses its page's. The items
    of one page and of its requests never count as duplicates of each other, nor do those of two
    sites.
    """

    def __init__(self, crawl: "SiteCrawl | None" = None) -> None:
        self._crawl = crawl
        self._seen: set[str] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(find_crawl(crawler))

    async def process_item(self, item: Any) -> Any:
        value = ItemAdapter(item).get("content_hash")
        content_hash = "" if value is None else str(value)
        if self._crawl and (ticket := current_ticket()):
            is_repeat = await _is_claimed(self._crawl, ticket.emission, content_hash)
        else:
            is_repeat = bool(content_hash) and content_hash in self._seen
            self._seen.add(content_hash)
        if is_repeat:
            raise DropItem(Reason.DUPLICATE_CONTENT.value, log_level="DEBUG")
        return item


async def _is_claimed(crawl: "SiteCrawl", emission: Emission, content_hash: str) -> bool:
    """Claim the hash, and return whether another page of the same site has it already."""
    if not emission.claims or not (content_hash := content_hash or emission.content_hash):
        return False
    owner = emission.entry.owner
    try:
        content = crawl.arguments.scope.within_site(content_hash, emission.entry)
        original = await claim_content(crawl.ledger, content, emission.entry)
    except CrawlError as error:
        emission.error = error
        raise DropItem(str(error), log_level="DEBUG") from None
    if original != owner:
        emission.original = original
    return original != owner
