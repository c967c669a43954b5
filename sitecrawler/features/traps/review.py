"""Reconsiders held-back URLs and variants, so that no early decision loses a page."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Iterable

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import probed
from sitecrawler.features.traps.budgets import vote
from sitecrawler.features.traps.end_probes import probe_for, shows_an_end
from sitecrawler.features.traps.facts import facts_of
from sitecrawler.features.traps.sampling import Sampler
from sitecrawler.features.traps.shared_learner import SharedLearner
from sitecrawler.ledger import results
from sitecrawler.ledger.link_context import penalty_of
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import LISTED, VARIANTS, Entry, Outcome, Purpose
from sitecrawler.utils.tasks import together
from sitecrawler.utils.url_keys import probe_id

# A trap that reopens may close again after a few requests.
_RELEASED_AT_ONCE = 2000
_EXAMPLES = 25
_END_OF_SITE = re.compile("[/?]")  # among several sites, a pattern begins with the site's name


class TrapReview:
    """Goes over each trap's held-back URLs.

    It requeues those whose budgets have room again. If there are none, it probes whether the family
    is finite, and failing that requeues a few samples.
    """

    def __init__(self, crawl: SiteCrawl, shared: SharedLearner) -> None:
        self._frontier, self._records = crawl.frontier, crawl.ledger
        self._gate, self._prober = crawl.gate, crawl.prober
        self._shared = shared
        self._ends: dict[str, bool] = {}  # by the URL of a probe

    async def __call__(self) -> None:
        await self._shared.sync()
        tallies = await self._frontier.tally()
        by_site = defaultdict[str, list[str]](list)
        for pattern in sorted({tally.group for tally in tallies if tally.reason in TRAP_REASONS}):
            by_site[_END_OF_SITE.split(pattern, 1)[0]].append(pattern)
        # Probes take time, so the sites do not wait for each other's.
        await together([self._review_all(patterns) for patterns in by_site.values()])

    async def _review_all(self, patterns: list[str]) -> None:
        for pattern in patterns:
            await self._review(pattern)

    async def _review(self, pattern: str) -> None:
        sampler, released = None, 0
        unprobed: defaultdict[str, list[Entry]] = defaultdict(list)
        async for entries in self._records.in_group(pattern):
            free, learner = [], self._shared.learner_at(entries[0])
            sampler = sampler or Sampler(pattern, learner.budgets)
            for entry in entries:
                if entry.reason is not Reason.SESSION_ID and entry.penalty <= LISTED:
                    # Its link counted as listed until every page proved to have one like it.
                    entry.facts["clue"] = entry.link_context | {"offered": True}
                    entry.penalty = penalty_of(entry.link_context)
                url, context = entry.url, entry.link_context
                if entry.reason is Reason.SESSION_ID and (session := learner.session(url, context)):
                    sampler.consider(entry, session[0].group)
                elif (room := learner.headroom(url, context)) and room.is_spent:
                    sampler.consider(entry, room.own)
                    counter = learner.unprobed_counter(url, context, room)
                    is_safe = entry.facts.keys().isdisjoint(("as_guest", "label"))  # to probe
                    is_safe &= entry.method == "GET"  # a made-up URL would lack the body
                    if counter and is_safe and len(unprobed[counter]) < _EXAMPLES:
                        unprobed[counter].append(entry)
                else:
                    free.append(entry)
            released += await self._frontier.requeue(free)
            if released >= _RELEASED_AT_ONCE:
                return
            await asyncio.sleep(0)
        if released or not sampler:
            return
        if any([await self._finds_an_end(*each) for each in unprobed.items()]):
            await self._review(pattern)
        elif samples := sampler.picks():
            for entry in samples:
                entry.facts["clue"] = entry.link_context | {"sample": pattern}
            # Samples count as redundant in advance. A useful one resets the streak.
            events = [vote("samples " + pattern, False), vote("samples", False)]
            await self._shared.share(learner.learn_events(events * len(samples)))
            await self._frontier.requeue(samples)

    async def _finds_an_end(self, counter: str, examples: list[Entry]) -> bool:
        """Probe whether a family is finite, if a probe can be made for most of the examples.

        One example is not enough, since a name may look like a token by chance, or the reverse.
        """
        probes = [
            (each, probe_for(each.url, each.referrer, each.link_context)) for each in examples
        ]
        usable = [pair for pair in probes if pair[1]]
        held, probe = usable[0] if 2 * len(usable) > len(probes) else (examples[0], None)
        ends = False
        if probe and probe.url in self._ends:  # another group has sent the same probe
            ends = self._ends[probe.url]
        elif probe and not self._gate.refusal(probe.url):
            entry = Entry(probe_id(probe.url), probe.url, purpose=Purpose.PROBE)
            entry.depth, entry.referrer = held.depth, held.referrer
            entry.facts["detail"] = f"made up, to see whether URLs like {held.url} end"
            self._frontier.enqueue(probed(entry))
            await self._frontier.flush()
            response = await self._prober.fetch(probe.url, "to see whether such pages end")
            if response.status:
                entry.facts |= {"status": response.status, "at": round(time.time(), 3)}
                await self._frontier.revise([(entry, results.Probed())])
            ends = self._ends[probe.url] = shows_an_end(probe, held.link_context, *response)
        await self._shared.share(self._shared.learner_at(held).learn_events([vote(counter, ends)]))
        return ends


class VariantReview:
    """Reopens the verdicts on variants whose proof has lapsed, or that the user has exempted."""

    def __init__(self, crawl: SiteCrawl, shared: SharedLearner) -> None:
        self._frontier, self._records = crawl.frontier, crawl.ledger
        self._learner_at = shared.learner_at

    async def __call__(self) -> None:
        async for entries in self._records.in_group(VARIANTS):
            await self._reopen(filter(self._is_unproved, entries))

    async def reopen_exempt(self) -> None:
        """Reopen the exempt variants. A variant may lack a group, so read all records."""
        async for entries in self._records.entries():
            variants = (each for each in entries if each.outcome is Outcome.VARIANT)
            await self._reopen(filter(self._is_exempt, variants))

    def _is_exempt(self, entry: Entry) -> bool:
        family = entry.facts.get("family", "")
        return self._learner_at(entry).is_exempt(entry.url, entry.link_context, family)

    def _is_unproved(self, entry: Entry) -> bool:
        if entry.reason is Reason.SAME_PAGE or "clue" not in entry.facts:
            return False
        if not entry.link_context:  # the site has listed it since
            return True
        is_repeat = entry.reason is not Reason.EMPTY_PAGE
        is_sample, learner = "is_sample" in entry.facts, self._learner_at(entry)
        return is_sample and not learner.trap_of(entry.url, entry.link_context, is_repeat)

    async def _reopen(self, entries: Iterable[Entry]) -> None:
        due = list(entries)
        for entry in due:
            held = facts_of(entry).pop("hash", "")
            entry.facts |= {"held": held, "sound": True, "was_variant": True}
            entry.forget("original", "detail", "family", "is_sample")
        await self._frontier.revise((entry, results.Retry(Reason.UNDECIDED)) for entry in due)
