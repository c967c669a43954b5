"""Stored pages, read again for the trap learner."""

from collections.abc import Sequence

from sitecrawler.extract.document import Document
from sitecrawler.frontier.learning import Learning
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Content, Entry, Outcome
from sitecrawler.policy.urls import url_id
from sitecrawler.stages.admit import Admission
from sitecrawler.stages.extract import Extractor
from sitecrawler.store.compression import unpack_html
from sitecrawler.store.packing import unpack_links
from sitecrawler.store.protocols import Records
from sitecrawler.traps.evidence import Fetched
from sitecrawler.traps.judgement import Judgement
from sitecrawler.traps.runs import Runs

_NO_PAGES = (Outcome.DUPLICATE, Outcome.SITEMAP)


class StoredPages:
    def __init__(
        self, records: Records, learning: Learning, extractor: Extractor, admission: Admission
    ) -> None:
        self._records = records
        self._learning = learning
        self._extractor = extractor
        self._admission = admission

    async def read(self, entry: Entry, content: Content) -> Fetched:
        done = await self._extractor.stored(entry.url, unpack_html(content.html)[1])
        document, check = done.document, self._admission.check
        links = [link.url for link in unpack_links(content.links)[1] if link.url in document.links]
        return as_fetched(entry, document, [url for url in links if not check(url)[2]], done.runs)

    async def load(self, entry_id: str) -> Fetched | None:
        """None if its HTML is not stored, or if it is a duplicate."""
        entry, content = await self._records.get(entry_id), await self._records.content(entry_id)
        if not (entry and content and content.html) or entry.outcome in _NO_PAGES:
            return None
        return await self.read(entry, content)

    async def judge(self, page: Fetched) -> Judgement:
        """A view looks new if its page has been forgotten, so that one is read again first."""
        learner, url = self._learning.learner, page.referrer
        is_forgotten = "view" in page.clue and not learner.remembers(url)
        if is_forgotten and (base := await self.load(url_id(url))):
            await self._learning.share(learner.recall(learner.judge(base)))
        return learner.judge(page)


def as_fetched(
    entry: Entry, document: Document, links: Sequence[str], runs: Runs | None
) -> Fetched:
    way = entry.facts.get("at", 0), entry.referrer, entry.depth, entry.is_start
    is_static = entry.facts.get("validators", {}).keys() >= {"ETag", "Last-Modified"}
    return Fetched(entry.id, entry.url, entry.clue, document, links, *way, runs, is_static)


def note_near_duplicate(entry: Entry, page: Judgement) -> Reason:
    if page.twin or not page.original or not (similarity := page.novelty.similarity(page.original)):
        return Reason.NONE
    entry.facts |= {"original": page.original.id, "similarity": round(similarity, 3)}
    return Reason.NEAR_DUPLICATE
