"""Reads stored pages again for the trap learner."""

from collections.abc import Sequence
from dataclasses import replace

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.traps.evidence import FetchedPage
from sitecrawler.features.traps.judgement import Judgement
from sitecrawler.features.traps.learner import TrapLearner
from sitecrawler.features.traps.runs import FURTHER_LABELS, RUNS, PreparedRuns
from sitecrawler.features.traps.shared_learner import SharedLearner
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import unpack_links
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Content, Entry, Outcome
from sitecrawler.page.document import Document
from sitecrawler.page.job import Extraction
from sitecrawler.utils.url_keys import url_id

_NO_PAGES = (Outcome.DUPLICATE, Outcome.SITEMAP, Outcome.DEAD, Outcome.SKIPPED)


class StoredPages:
    """Loads pages from the ledger, and judges pages with their help."""

    def __init__(self, crawl: SiteCrawl, shared: SharedLearner) -> None:
        self._records, self._parser, self._admission = crawl.ledger, crawl.parser, crawl.admission
        self._shared = shared

    async def read(
        self, entry: Entry, content: Content, done: Extraction | None = None
    ) -> FetchedPage:
        done = done or await self._parser.stored(entry.url, unpack_html(content.html)[1])
        document, check = done.document, self._admission.check
        links = [link.url for link in unpack_links(content.links)[1] if link.url in document.links]
        admitted = [url for url in links if not check(url)[2]]
        page = as_fetched(entry, document, admitted, done.results[RUNS])
        return replace(page, further_labels=done.results[FURTHER_LABELS])

    async def load(self, entry_id: str) -> FetchedPage | None:
        """Return a stored page, or None if it has no HTML, or is a duplicate or a sitemap."""
        entry, content = await self._records.get(entry_id), await self._records.content(entry_id)
        if not (entry and content and content.html) or entry.outcome in _NO_PAGES:
            return None
        return await self.read(entry, content)

    async def judge(self, page: FetchedPage, learner: TrapLearner) -> Judgement:
        """Judge a page. A view of a forgotten page would look new, so relearn that one first."""
        url = page.referrer
        is_forgotten = "view" in page.context and not learner.remembers(url)
        if is_forgotten and (base := await self.load(url_id(url))):
            await self._shared.share(learner.relearn(learner.judge(base)))
        return learner.judge(page)


def as_fetched(
    entry: Entry, document: Document, links: Sequence[str], runs: PreparedRuns | None
) -> FetchedPage:
    is_static = entry.facts.get("validators", {}).keys() >= {"ETag", "Last-Modified"}
    return FetchedPage(
        entry.id,
        entry.url,
        entry.link_context,
        document,
        links,
        at=entry.facts.get("at", 0),
        referrer=entry.referrer,
        depth=entry.depth,
        is_start=entry.is_start,
        prepared=runs,
        is_static=is_static,
    )


def note_near_duplicate(entry: Entry, page: Judgement) -> Reason:
    """Record the page's original if it is a near duplicate, and return the remark for its row."""
    if (
        page.exact_copy
        or not page.original
        or not (similarity := page.novelty.similarity(page.original))
    ):
        return Reason.NONE
    entry.facts |= {"original": page.original.id, "similarity": round(similarity, 3)}
    return Reason.NEAR_DUPLICATE
