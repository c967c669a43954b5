"""Decides whether a held page is a row or a variant, once more of the site is known."""

from sitecrawler.core.holds import STILL_HELD, HeldRow
from sitecrawler.features.traps.budgets import Finding
from sitecrawler.features.traps.evidence import FetchedPage
from sitecrawler.features.traps.facts import facts_of
from sitecrawler.features.traps.shared_learner import SharedLearner
from sitecrawler.features.traps.stored_pages import StoredPages, note_near_duplicate
from sitecrawler.features.traps.variants import (
    likely_originals,
    proof_against,
    proof_by_fingerprints,
)
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import PENDING, READ, VARIANTS, Entry, Outcome
from sitecrawler.utils.url_keys import url_id

# Two pages may each wait for the other, and are then both rows.
_MOST_WAITS = 3


class VariantJudge:
    """Gives undecided pages their verdicts."""

    def __init__(self, records: Records, shared: SharedLearner, stored: StoredPages) -> None:
        self._records = records
        self._shared = shared
        self._stored = stored

    async def __call__(self, row: HeldRow) -> results.Result | None:
        entry = row.entry
        result = await self._as_a_copy(entry)
        if not result and "sound" not in entry.facts:
            result = await self._as_before(entry) or await self._verdict(
                entry, await self._stored.read(entry, row.content, row.parsed)
            )
        if result is not STILL_HELD:
            entry.forget("claim", "waited")
        if isinstance(result, results.Variant):
            facts_of(entry)["hash"] = entry.facts["held"]
        return result

    async def _as_a_copy(self, entry: Entry) -> results.Result | None:
        """Make an exact copy wait for the best-named one. If that is a row, this is a duplicate."""
        first = facts_of(entry).pop("copy_of", "")
        other = await self._records.get(first) if first else None
        if other and other.is_page:
            return results.Stored()
        is_held = other and "held" in other.facts and other.outcome in PENDING | READ
        return STILL_HELD if is_held else None

    async def _as_before(self, entry: Entry) -> results.Result | None:
        """In a refresh, keep an unchanged variant's verdict for as long as its original lasts."""
        if not (verdict := entry.facts.pop("verdict", None)) or len(verdict) < 4:
            return None
        reason, original, family, detail = verdict
        other = await self._records.get(original) if original else None
        is_listed = not entry.link_context and reason != Reason.SAME_PAGE
        if is_listed or (original and not (other and other.outcome in READ | PENDING)):
            return None
        if self._shared.learner_at(entry).is_exempt(entry.url, entry.link_context, family):
            return results.Stored()
        entry.facts.pop("similarity", None)
        entry.facts.pop("original", None)
        entry.facts |= {"family": family, "detail": detail}
        if original:
            entry.facts["original"] = original
        return results.Variant(Reason(reason), VARIANTS)

    async def _verdict(self, entry: Entry, page: FetchedPage) -> results.Result:
        """Look for a proof against the page, and wait if its original is still undecided."""
        learner, context = self._shared.learner_at(entry), entry.link_context
        if learner.is_exempt(entry.url, context):
            return results.Stored()
        judgement = await self._stored.judge(page, learner)
        await self._shared.share(learner.relearn(judgement))
        trap = learner.trap_of(entry.url, context, judgement.finding is not Finding.EMPTY)
        proof, original = proof_against(judgement, None, trap, learner.noise), None
        for candidate in likely_originals(judgement):
            other = await self._row_for(candidate)
            if not other or other.facts.get("held") == entry.facts["held"]:
                continue  # it is the page itself, or an exact copy that waits for this one
            if other.is_page and judgement.exact_copy and judgement.exact_copy.id == candidate:
                return results.Stored()  # it becomes a duplicate, unless its items differ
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
        proof_needs_original = original is not None
        if not original and (repeated := judgement.original):
            original = await self._row_for(repeated.id)
        elif not original and judgement.is_view:
            original = await self._row_for(url_id(entry.referrer))
        if original and original.facts.get("held") == entry.facts["held"]:
            original = None
        if original and not original.is_page:
            if (waited := facts_of(entry).get("waited", 0)) < _MOST_WAITS:
                facts_of(entry)["waited"] = waited + 1
                return STILL_HELD
            if proof_needs_original:
                return results.Stored()
        elif original:
            entry.facts["original"] = original.id
        entry.facts |= {"detail": proof.rule, "family": family}
        if proof.trap:
            facts_of(entry)["is_sample"] = True
        return results.Variant(proof.reason, VARIANTS)

    async def _row_for(self, page_id: str) -> Entry | None:
        """Return the record of the row that stands for a page, or its own if it is undecided."""
        entry = await self._records.get(page_id)
        if entry and (entry.outcome is Outcome.DUPLICATE or entry.reason is Reason.SAME_PAGE):
            entry = await self._records.get(entry.facts.get("original", ""))
        return entry if entry and (entry.outcome is Outcome.PAGE or "held" in entry.facts) else None
