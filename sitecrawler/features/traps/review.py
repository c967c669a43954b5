"""Reconsiders held-back URLs and variants, so that no early decision loses a page."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable

from sitecrawler.core.frontier import Frontier, probed
from sitecrawler.core.gate import Gate
from sitecrawler.core.prober import Prober
from sitecrawler.features.traps.budgets import vote
from sitecrawler.features.traps.ends import probe_for, shows_an_end
from sitecrawler.features.traps.facts import facts_of
from sitecrawler.features.traps.learning import LearnerStore
from sitecrawler.features.traps.sampling import Sampler
from sitecrawler.ledger import results
from sitecrawler.ledger.link_context import penalty_of
from sitecrawler.ledger.protocols import Notes, Records
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import LISTED, VARIANTS, Entry, Outcome, Purpose
from sitecrawler.utils.url_keys import probe_id

# A trap that reopens may close again after a few requests.
_RELEASED_AT_ONCE = 2000
_EXAMPLES = 25


class TrapReview:
    def __init__(
        self,
        frontier: Frontier,
        records: Records,
        learning: LearnerStore,
        gate: Gate,
        prober: Prober,
    ) -> None:
        self._frontier = frontier
        self._records = records
        self._learning = learning
        self._gate = gate
        self._prober = prober
        self._ends: dict[str, bool] = {}

    async def __call__(self) -> None:
        await self._learning.sync()
        tallies = await self._frontier.tally()
        for pattern in sorted({tally.group for tally in tallies if tally.reason in TRAP_REASONS}):
            await self._review(pattern)

    async def _review(self, pattern: str) -> None:
        learner = self._learning.learner
        sampler: Sampler[Entry] = Sampler(pattern, learner.budgets)
        released = 0
        unasked: defaultdict[str, list[Entry]] = defaultdict(list)
        async for entries in self._records.in_group(pattern):
            free = []
            for entry in entries:
                if entry.reason is not Reason.SESSION_ID and entry.penalty <= LISTED:
                    # Its kind proved to be on every page, or an earlier release held it back.
                    entry.facts["clue"] = entry.link_context | {"offered": True}
                    entry.penalty = penalty_of(entry.link_context)
                url, context = entry.url, entry.link_context
                if entry.reason is Reason.SESSION_ID and (session := learner.session(url, context)):
                    sampler.consider(entry, entry.id, context, session[0].group, entry.depth)
                elif (room := learner.room(url, context)) and room.is_spent:
                    sampler.consider(entry, entry.id, context, room.own, entry.depth)
                    counter = learner.open_question(url, context, room)
                    is_safe = entry.facts.keys().isdisjoint(("as_guest", "label"))  # to probe
                    if counter and is_safe and len(unasked[counter]) < _EXAMPLES:
                        unasked[counter].append(entry)
                else:
                    free.append(entry)
            released += await self._frontier.requeue(free)
            if released >= _RELEASED_AT_ONCE:
                return
            await asyncio.sleep(0)
        if released:
            return
        if any([await self._finds_an_end(*each) for each in unasked.items()]):
            await self._review(pattern)
        elif samples := sampler.picks():
            for entry in samples:
                entry.facts["clue"] = entry.link_context | {"sample": pattern}
            # Counted as misses now, and forgiven by any that pays.
            events = [vote("samples " + pattern, False), vote("samples", False)]
            await self._learning.share(learner.learn_events(events * len(samples)))
            await self._frontier.requeue(samples)

    async def _finds_an_end(self, counter: str, examples: list[Entry]) -> bool:
        """It goes by most of them, since a name may look like a token by chance, or the reverse."""
        probes = [
            (each, probe_for(each.url, each.referrer, each.link_context)) for each in examples
        ]
        usable = [pair for pair in probes if pair[1]]
        held, probe = usable[0] if 2 * len(usable) > len(probes) else (examples[0], None)
        ends = False
        if probe and probe.url in self._ends:  # another group has led to the same question
            ends = self._ends[probe.url]
        elif probe and not self._gate.refusal(probe.url):
            entry = Entry(probe_id(probe.url), probe.url, purpose=Purpose.PROBE)
            entry.depth, entry.referrer = held.depth, held.referrer
            entry.facts["detail"] = f"made up, to see whether URLs like {held.url} end"
            self._frontier.enqueue(probed(entry))
            await self._frontier.flush()
            answer = await self._prober.fetch(probe.url, "to see whether such pages end")
            if answer.status:
                entry.facts |= {"status": answer.status, "at": round(time.time(), 3)}
                await self._frontier.revise([(entry, results.Probed())])
            ends = self._ends[probe.url] = shows_an_end(probe, held.link_context, *answer)
        await self._learning.share(self._learning.learner.learn_events([vote(counter, ends)]))
        return ends


class VariantReview:
    """Brings back the variants whose proof no longer holds, or that the user has exempted."""

    def __init__(self, frontier: Frontier, records: Records, learning: LearnerStore) -> None:
        self._frontier = frontier
        self._records = records
        self._learner = learning.learner

    async def __call__(self) -> None:
        async for entries in self._records.in_group(VARIANTS):
            await self._bring_back(filter(self._is_unproved, entries))

    async def open(self, notes: Notes) -> None:
        """Variants of an earlier release are in no group, so all records are gone over."""
        if "began" in notes and self._learner.has_exemptions:
            async for entries in self._records.entries():
                variants = (each for each in entries if each.outcome is Outcome.VARIANT)
                await self._bring_back(filter(self._is_exempt, variants))

    def _is_exempt(self, entry: Entry) -> bool:
        return self._learner.is_exempt(entry.url, entry.link_context, entry.facts.get("family", ""))

    def _is_unproved(self, entry: Entry) -> bool:
        if entry.reason is Reason.SAME_PAGE or "clue" not in entry.facts:
            return False
        if not entry.link_context:  # the site has listed it since
            return True
        is_repeat = entry.reason is not Reason.EMPTY_PAGE
        is_sample = "is_sample" in entry.facts
        return is_sample and not self._learner.trap_of(entry.url, entry.link_context, is_repeat)

    async def _bring_back(self, entries: Iterable[Entry]) -> None:
        due = list(entries)
        for entry in due:
            held = facts_of(entry).pop("hash", "")
            entry.facts |= {"held": held, "sound": True, "was_variant": True}
            entry.forget("original", "detail", "family", "is_sample")
        await self._frontier.revise((entry, results.Retry(Reason.UNDECIDED)) for entry in due)
