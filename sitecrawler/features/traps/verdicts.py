"""Decide: an undecided page is read again, and its items go to the feed or stay in the ledger."""

import asyncio
from itertools import starmap

from scrapy import Request
from scrapy.http import HtmlResponse

from sitecrawler.core.emitter import Emitter, Publish
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.retries import Retries
from sitecrawler.features.traps.budgets import Finding
from sitecrawler.features.traps.evidence import Fetched
from sitecrawler.features.traps.learning import LearnerStore
from sitecrawler.features.traps.stored import StoredPages, note_near_duplicate
from sitecrawler.features.traps.variants import (
    likely_originals,
    proof_against,
    proof_by_fingerprints,
)
from sitecrawler.items import with_variant
from sitecrawler.ledger import results
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import pack_held, pack_items, unpack_items
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import PENDING, READ, UNDECIDED, VARIANTS, Content, Entry, Outcome
from sitecrawler.net.failures import exception_failure
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.url_keys import url_id

_UNDECIDED = results.Undecided(Reason.UNDECIDED, UNDECIDED)
_NEEDS_NO_READING = ("to_render", "sound", "verdict", "copy_of")
# Two pages may each wait for the other, and are then both rows.
_MOST_WAITS = 3


class VariantJudge:
    """Gives undecided pages their verdicts."""

    def __init__(
        self,
        frontier: Frontier,
        records: Records,
        learning: LearnerStore,
        stored: StoredPages,
        emitter: Emitter,
        attempts: Retries,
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
        if content is None or not entry.facts.keys().isdisjoint(_NEEDS_NO_READING):
            return entry, content, None
        return entry, content, await self._stored.read(entry, content)

    async def _decide(self, entry: Entry, content: Content | None, page: Fetched | None) -> None:
        # Redis has lost its last writes, or the page has to go through a browser.
        if content is None or "to_render" in entry.facts:
            del entry.facts["held"]
            await self._frontier.commit(entry, results.Retry(), Content())
            return
        result = await self._as_a_copy(entry)
        if not result and "sound" not in entry.facts:
            result = await self._as_before(entry) or await self._verdict(
                entry, page or await self._stored.read(entry, content)
            )
        if isinstance(result, results.Undecided):
            await self._frontier.commit(entry, result)
            return
        for name in ("sound", "claim", "waited"):
            entry.facts.pop(name, None)  # type: ignore[misc]
        if isinstance(result, results.Variant):
            entry.facts["hash"] = entry.facts["held"]
        else:
            entry.facts.pop("clue", None)
            remark = entry.facts.pop("remark", "")
            result = results.Stored(Reason(remark)) if remark or not result else result
        await self._emit(entry, result, content)

    async def _as_a_copy(self, entry: Entry) -> results.Result | None:
        """An exact copy waits for the one that goes first. If that is a row, it is a duplicate."""
        first = entry.facts.pop("copy_of", "")
        other = await self._records.get(first) if first else None
        if other and "held" in other.facts and other.outcome in PENDING | READ:
            return _UNDECIDED
        return results.Stored() if other and other.outcome is Outcome.PAGE else None

    async def _as_before(self, entry: Entry) -> results.Result | None:
        """In a refresh, a variant that has not changed is one for as long as its original lasts."""
        if not (verdict := entry.facts.pop("verdict", None)) or len(verdict) < 4:
            return None
        reason, original, family, detail = verdict
        other = await self._records.get(original) if original else None
        is_listed = not entry.link_context and reason != Reason.SAME_PAGE
        if is_listed or (original and not (other and other.outcome in READ | PENDING)):
            return None
        if self._learner.is_exempt(entry.url, entry.link_context, family):
            return results.Stored()
        entry.facts.pop("similarity", None)
        entry.facts.pop("original", None)
        entry.facts |= {"family": family, "detail": detail}
        if original:
            entry.facts["original"] = original
        return results.Variant(Reason(reason), VARIANTS)

    async def _verdict(self, entry: Entry, page: Fetched) -> results.Result:
        learner, context = self._learner, entry.link_context
        if learner.is_exempt(entry.url, context):
            return results.Stored()
        judgement = await self._stored.judge(page)
        await self._learning.share(learner.recall(judgement))
        trap = learner.trap_of(entry.url, context, judgement.finding is not Finding.EMPTY)
        proof, original = proof_against(judgement, None, trap, learner.noise), None
        for candidate in likely_originals(judgement):
            other = await self._row_for(candidate)
            if not other or other.facts.get("held") == entry.facts["held"]:
                continue  # it is the page itself, or an exact copy that waits for this one
            if other.outcome is Outcome.PAGE and judgement.twin and judgement.twin.id == candidate:
                return results.Stored()  # and a duplicate, unless its items differ
            if row := await self._stored.load(other.id):
                found = proof_against(judgement, row, trap, learner.noise)
            else:
                found = proof_by_fingerprints(judgement, other.id)
            if found and found != proof:
                proof, original = found, other
                break
        if not proof:
            return results.Stored(note_near_duplicate(entry, judgement))
        family = proof.trap or judgement.kind
        if learner.is_exempt(entry.url, context, family):
            return results.Stored()
        rests_on_it = original is not None
        if not original and (repeated := judgement.original):
            original = await self._row_for(repeated.id)
        elif not original and judgement.is_view:
            original = await self._row_for(url_id(entry.referrer))
        if original and original.facts.get("held") == entry.facts["held"]:
            original = None
        if original and original.outcome is not Outcome.PAGE:
            if (waited := entry.facts.get("waited", 0)) < _MOST_WAITS:
                entry.facts["waited"] = waited + 1
                return _UNDECIDED
            if rests_on_it:
                return results.Stored()
        elif original:
            entry.facts["original"] = original.id
        entry.facts |= {"detail": proof.rule, "family": family}
        if proof.trap:
            entry.facts["is_sample"] = True
        return results.Variant(proof.reason, VARIANTS)

    async def _row_for(self, page_id: str) -> Entry | None:
        """The record of the row that stands for a page, or of the page if it is undecided."""
        entry = await self._records.get(page_id)
        if entry and (entry.outcome is Outcome.DUPLICATE or entry.reason is Reason.SAME_PAGE):
            entry = await self._records.get(entry.facts.get("original", ""))
        return entry if entry and (entry.outcome is Outcome.PAGE or "held" in entry.facts) else None

    async def _emit(self, entry: Entry, result: results.Result, content: Content) -> None:
        outline, items = unpack_items(content.item, held=True)
        (base, html), request = unpack_html(content.html), Request(entry.url)
        content = content if self._stores_html else content._replace(html=b"")
        is_page = isinstance(result, results.Stored)
        variant = Reason.NONE if is_page else result.reason
        if entry.facts.pop("was_variant", False) and self._keeps_variants:  # its row is written
            item = pack_items(outline, with_variant(items, variant))
            await self._frontier.commit(entry, result, content._replace(item=item))
            return
        if not is_page and not self._keeps_variants:
            await self._frontier.commit(entry, result, content)
            return
        response = HtmlResponse(entry.url, body=html, encoding="utf-8", request=request)
        async with self._emitter.emit(
            entry.id, entry.facts["held"], items, response, variant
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
