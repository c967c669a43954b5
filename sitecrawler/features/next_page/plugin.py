"""Follows the chain of next pages, one step for each page."""

from collections.abc import Sequence

from sitecrawler.core.admission import linked_from
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import refused
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.next_page import pagination
from sitecrawler.features.next_page.facts import facts_of
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import url_id

_WAYS_ONTO_THE_CHAIN = {"position", "start", "given", "in_sitemap"}


class NextPagePlugin(Plugin):
    """Queues the page that the control leads to, and logs each decision."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._ledger = crawl.ledger
        self._admission = crawl.admission
        self._max_pages = crawl.arguments.max_pages
        crawl.admission.link_refusal = Reason.NOT_NEXT

    async def on_lease(self, entry: Entry, under_way: Sequence[Entry]) -> results.Result | None:
        """Skip a link that a resume has requeued because the gate no longer refuses it."""
        is_wanted = entry.callback or entry.facts.keys() & _WAYS_ONTO_THE_CHAIN
        return None if is_wanted or not entry.is_named else results.Skipped(Reason.NOT_NEXT)

    async def on_links(self, visit: Visit) -> None:
        if not (page := visit.page):
            return
        position = facts_of(page.entry).get("position", pagination.FIRST)
        entries, stop = await self._next(page, position)
        decision, url = f"stop ({stop})" if stop else "follow (forward)", page.document.next_url
        logger.info("Page %d: next is %s: %s", position["index"], url or "none", decision)
        visit.linked[:0] = entries

    async def _next(self, page: Page, position: pagination.Position) -> tuple[list[Entry], Reason]:
        """Return the entry to add, if any, and the reason if the chain stops here."""
        source, url = page.entry, page.document.next_url
        content = self.crawl.arguments.scope.within_site(page.document.content_hash, source)
        if await self._ledger.claim(content, source.id) != source.id:
            return [], Reason.DUPLICATE_CONTENT
        if url is None:
            return [], Reason.NO_NEXT
        entry = linked_from(source, url_id(url), url)
        entry.rank = entry.depth
        refusal, onward = (
            self._admission.refusal(entry),
            pagination.advance(position, source.url, url),
        )
        if refusal or onward is None:
            refused(entry, refusal or Reason.NOT_FORWARD)
            entry.penalty = max(0, entry.penalty - 1)  # so that this reason replaces not_next
            return [entry], entry.reason
        known = await self._ledger.get(entry.id)
        if known and known.penalty <= 0 and known.outcome is not Outcome.QUEUED:
            return [], Reason.URL_SEEN
        facts_of(entry)["position"] = onward
        at_cap = 0 < self._max_pages <= position["index"]
        return [entry], Reason.PAGE_CAP if at_cap else Reason.NONE
