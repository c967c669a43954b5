"""next_selector: one step along the chain."""

from sitecrawler.core.admission import Admission
from sitecrawler.core.frontier import refused
from sitecrawler.features.next_page import pagination
from sitecrawler.items import Page
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import url_id


class NextPage:
    def __init__(self, records: Records, admission: Admission, max_pages: int) -> None:
        self._records = records
        self._admission = admission
        self._max_pages = max_pages

    async def step(self, page: Page) -> list[Entry]:
        position = page.entry.facts.get("position", pagination.FIRST)
        entries, stop = await self._next(page, position)
        decision, url = f"stop ({stop})" if stop else "follow (forward)", page.document.next_url
        logger.info("Page %d: next is %s: %s", position["index"], url or "none", decision)
        return entries

    async def _next(self, page: Page, position: pagination.Position) -> tuple[list[Entry], Reason]:
        source, url = page.entry, page.document.next_url
        if await self._records.claim(page.document.content_hash, source.id) != source.id:
            return [], Reason.DUPLICATE_CONTENT
        if url is None:
            return [], Reason.NO_NEXT
        entry = Entry(url_id(url), url, depth=source.depth + 1, referrer=source.url, linked=True)
        entry.rank = entry.depth
        if policy := source.facts.get("referrer_policy"):
            entry.facts["linked_under"] = policy
        refusal, onward = (
            self._admission.refusal(entry),
            pagination.advance(position, source.url, url),
        )
        if refusal or onward is None:
            refused(entry, refusal or Reason.NOT_FORWARD)
            entry.penalty = max(0, entry.penalty - 1)  # a better account of it than not_next
            return [entry], entry.reason
        known = await self._records.get(entry.id)
        if known and known.penalty <= 0 and known.outcome is not Outcome.QUEUED:
            return [], Reason.URL_SEEN
        entry.facts["position"] = onward
        at_cap = 0 < self._max_pages <= position["index"]
        return [entry], Reason.PAGE_CAP if at_cap else Reason.NONE
