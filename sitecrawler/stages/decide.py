"""Decide: an undecided page is read again, and its items go to the feed or stay in the ledger."""

import asyncio
from itertools import starmap

from scrapy import Request
from scrapy.http import HtmlResponse

from sitecrawler.fetch.failures import exception_failure
from sitecrawler.frontier.attempts import Attempts
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.learning import Learning
from sitecrawler.model import results
from sitecrawler.model.errors import CrawlError
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import PENDING, READ, UNDECIDED, Content, Entry, Outcome
from sitecrawler.policy.urls import url_id
from sitecrawler.stages.emit import Emitter, Publish
from sitecrawler.stages.stored import StoredPages, note_near_duplicate
from sitecrawler.store.compression import unpack_html
from sitecrawler.store.packing import pack_held, pack_items, unpack_items
from sitecrawler.store.protocols import Records
from sitecrawler.traps.evidence import Fetched
from sitecrawler.traps.judgement import Judgement
from sitecrawler.traps.variants import is_same_page, variant_reason


class Decider:
    def __init__(
        self,
        frontier: Frontier,
        records: Records,
        learning: Learning,
        stored: StoredPages,
        emitter: Emitter,
        attempts: Attempts,
        keeps_variants: bool,
        stores_html: bool,
        publish: Publish | None,
    ) -> None:
        self._publish = publish
        self._frontier = frontier
        self._records = records
        self._learning, self._learner = learning, learning.learner
        self._stored = stored
        self._emitter = emitter
        self._attempts = attempts
        self._keeps_variants = keeps_variants
        self._stores_html = stores_html

    async def decide(self, entries: list[Entry]) -> None:
        """All are read first, so that the order of their verdicts is not the pool's."""
        read = await asyncio.gather(*map(self._read, entries))
        await asyncio.gather(*starmap(self._decide, read))

    async def _read(self, entry: Entry) -> tuple[Entry, Content | None, Fetched | None]:
        content = await self._records.content(entry.id)
        if content is None or not entry.facts.keys().isdisjoint(("to_render", "sound", "verdict")):
            return entry, content, None
        return entry, content, await self._stored.read(entry, content)

    async def _decide(self, entry: Entry, content: Content | None, page: Fetched | None) -> None:
        # Redis has lost its last writes, or the page has to go through a browser.
        if content is None or "to_render" in entry.facts:
            del entry.facts["held"]
            await self._frontier.commit(entry, results.Retry(), Content())
            return
        result: results.Result = results.Stored()
        if not entry.facts.pop("sound", False):
            result = await self._as_before(entry) or await self._verdict(
                entry, page or await self._stored.read(entry, content)
            )
        if isinstance(result, results.Stored) and (remark := entry.facts.pop("remark", "")):
            result = results.Stored(Reason(remark))
        if isinstance(result, results.Undecided):
            await self._frontier.commit(entry, result)
        else:
            entry.facts.pop("clue", None)
            await self._emit(entry, result, content)

    async def _as_before(self, entry: Entry) -> results.Result | None:
        """In a refresh, a variant that has not changed is one for as long as its original lasts."""
        reason, original = entry.facts.pop("verdict", ("", ""))
        other = await self._records.get(original) if original else None
        if not reason or (original and not (other and other.outcome in READ | PENDING)):
            return None
        entry.facts.pop("similarity", None)
        entry.facts.pop("original", None)
        if original:
            entry.facts["original"] = original
        return results.Variant(Reason(reason))

    async def _verdict(self, entry: Entry, page: Fetched) -> results.Result:
        learner, clue = self._learner, entry.clue
        if learner.is_exempt(entry.url, clue):
            return results.Stored()
        judgement = await self._stored.judge(page)
        await self._learning.share(learner.recall(judgement))
        # A page that came with a name and text of its own yields only to one that stays.
        rival = judgement.twin or (judgement.namesake if "named" in entry.facts else None)
        other = rival and await self._records.get(rival.id)
        if other and "held" in other.facts and entry.facts.get("original") != other.id:
            entry.facts["original"] = other.id  # which goes first, so as to keep its name
            return results.Undecided(Reason.UNDECIDED, UNDECIDED)
        entry.facts.pop("original", None)
        if other and other.outcome is Outcome.VARIANT:
            if "named" in entry.facts or other.facts.get("original") == entry.id:
                return results.Stored()
            reason, original = other.reason, other.facts.get("original", "")
        elif other and judgement.twin:
            return results.Stored()  # and a duplicate, unless its items differ
        elif original := await self._same_page(judgement):
            reason = Reason.SAME_PAGE
        else:
            reason = variant_reason(judgement, learner.is_trapped(entry.url, clue))
            repeated = judgement.original or (judgement.namesake if judgement.is_alias else None)
            original = repeated.id if repeated else url_id(entry.referrer) * ("view" in clue)
        if not reason:
            return results.Stored(note_near_duplicate(entry, judgement))
        if original:
            entry.facts["original"] = original
        return results.Variant(reason)

    async def _same_page(self, judgement: Judgement) -> str:
        """The id of a page of the feed that differs from this one only in noise."""
        source = judgement.namesake and (judgement.original or judgement.namesake)
        source = judgement.lookalike or source
        other = source and await self._stored.load(source.id)
        is_same = other and is_same_page(judgement.page, other, self._learner.noise)
        return other.id if other and is_same else ""

    async def _emit(self, entry: Entry, result: results.Result, content: Content) -> None:
        outline, items = unpack_items(content.item, held=True)
        (base, html), request = unpack_html(content.html), Request(entry.url)
        content = content if self._stores_html else content._replace(html=b"")
        is_page = isinstance(result, results.Stored)
        if not is_page and not self._keeps_variants:
            await self._frontier.commit(entry, result, content)
            return
        response = HtmlResponse(entry.url, body=html, encoding="utf-8", request=request)
        async with self._emitter.emit(
            entry.id, entry.facts["held"], items, response, is_page
        ) as emission:
            if isinstance(emission.error, CrawlError):
                raise emission.error
            if emission.error:
                failure = exception_failure(emission.error, " in a pipeline")
                await self._frontier.commit(entry, self._attempts.final(entry, failure))
                return
            if emission.kept or not items:
                packed = (pack_items if is_page else pack_held)(outline, emission.items)
                content = content._replace(item=packed)
                if self._publish:
                    await self._publish(entry, base, html, emission.items)
            else:
                result = emission.left_out(entry)
                is_copy = isinstance(result, results.Duplicate)
                content = Content(links=content.links, html=content.html * is_copy)
            emission.is_accepted = await self._frontier.commit(entry, result, content)
