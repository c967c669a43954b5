"""Second looks at shelved URLs, so that no decision made on early evidence loses a page."""

import asyncio

from sitecrawler.fetch.probes import probe
from sitecrawler.frontier.frontier import Run
from sitecrawler.frontier.redirects import id_in_chain, mark_chain, sets_cookie
from sitecrawler.model.reasons import PENDING, TRAP_REASONS, Outcome, Reason
from sitecrawler.model.records import JOINED_CHAINS, Entry
from sitecrawler.policy.redirects import PERMANENT_STATUSES
from sitecrawler.traps.accounts import Event
from sitecrawler.traps.ends import shows_an_end
from sitecrawler.traps.sampling import Sampler, sampling_is_spent

# An account that reopens may close again after a few requests.
_RELEASED_AT_ONCE = 2000
_LONGEST_WALK = 100


async def review(run: Run) -> None:
    await run.traps.sync()
    tallies = await run.ledger.tally()
    groups = {tally.group for tally in tallies}
    if JOINED_CHAINS in groups:
        async for entries in run.ledger.in_group(JOINED_CHAINS):
            for entry in entries:
                await _review_joined(run, entry)
    if Reason.REDIRECT_LIMIT in groups:
        async for entries in run.ledger.in_group(Reason.REDIRECT_LIMIT):
            for entry in entries:
                await _review_cut_short(run, entry)
    for pattern in sorted({tally.group for tally in tallies if tally.reason in TRAP_REASONS}):
        await _review_trap(run, pattern)


async def requeue_group(run: Run, group: str) -> None:
    """Give every URL on the shelf a fresh turn, if the gate now lets it through."""
    async for entries in run.ledger.in_group(group):
        for outcome in {entry.outcome for entry in entries}:
            chosen = [each for each in entries if each.outcome is outcome and _may_go(run, each)]
            await requeue(run, chosen, outcome)


def _may_go(run: Run, entry: Entry) -> bool:
    if "sitemap" in entry.facts:
        return True
    max_depth = run.arguments.max_depth
    in_reach = max_depth is None or entry.depth <= max_depth
    in_chain = (
        not run.arguments.next_selector or "position" in entry.facts or "start" in entry.facts
    )
    return (
        in_reach and in_chain and not run.gate.refusal(entry.url, is_start="start" in entry.facts)
    )


async def requeue(run: Run, entries: list[Entry], expected: Outcome) -> int:
    for entry in entries:
        for name in ("attempts", "detail", "status", "target"):
            entry.facts.pop(name, None)  # type: ignore[misc]
        entry.due = 0
        # Those already counted must get their turn even when the cap is full.
        entry.conclude(Outcome.WAITING if entry.counted else Outcome.QUEUED)
    return await run.ledger.revise(entries, expected)


async def _review_trap(run: Run, pattern: str) -> None:
    learner = run.traps.learner
    sampler: Sampler[Entry] = Sampler(learner.accounts)
    may_sample = not sampling_is_spent(pattern, learner.accounts)
    released, chain_end = 0, None
    async for entries in run.ledger.in_group(pattern):
        free = []
        for entry in entries:
            lead = entry.facts.get("lead", {})
            hold = learner.still_held(entry.url, lead, entry.reason)
            if hold is None:
                free.append(entry)
            elif hold.worth_sampling and may_sample:
                sampler.consider(entry, entry.id, entry.url, lead)
            elif hold.reason is Reason.BARREN_CHAIN:
                chain_end = entry
        released += await requeue(run, free, Outcome.SKIPPED)
        if released >= _RELEASED_AT_ONCE:
            return
        await asyncio.sleep(0)
    if not released:
        samples = sampler.picks()
        if (held := chain_end or next(iter(samples), None)) and await _finds_an_end(run, held):
            await _review_trap(run, pattern)
            return
        for entry in samples:
            entry.facts.setdefault("lead", {})["sample"] = pattern
        # Counted as misses now, and forgiven by any that pays.
        if samples:
            events = [("samples " + pattern, Event.MISS.value), ("samples", Event.MISS.value)]
            await run.traps.add_update(learner.learn_events(events * len(samples)))
            await requeue(run, samples, Outcome.SKIPPED)


async def _finds_an_end(run: Run, held: Entry) -> bool:
    lead, learner = held.facts.get("lead", {}), run.traps.learner
    far = learner.far_url(held.url, held.referrer, lead)
    if far is None or run.gate.refusal(far.url):
        return False
    answer = await probe(run, far.url, "to see whether these numbered pages end")
    links = answer.page.links if answer.page else [answer.location]
    ends = shows_an_end(far, answer.status, links, lead)
    await run.traps.add_update(learner.learn_end(far.url, ends))
    return ends


async def _review_joined(run: Run, entry: Entry) -> None:
    """This chain stopped at a URL that another chain had. See how that one ended."""
    path = [entry]
    end = await run.ledger.get(entry.facts["target"])
    while end and end.outcome is Outcome.REDIRECT and len(path) < _LONGEST_WALK:
        if any(end.id == step.id for step in path):
            break
        path.append(end)
        end = await run.ledger.get(end.facts["target"])
    if end and end.outcome in PENDING:
        return
    is_cycle = end is not None and end.outcome is Outcome.REDIRECT and len(path) < _LONGEST_WALK
    hops = entry.facts["hops"]
    may_be_bounce = hops[-1]["status"] not in PERMANENT_STATUSES and any(map(sets_cookie, path[1:]))
    if "again" not in entry.facts and (may_be_bounce or (is_cycle and any(map(sets_cookie, path)))):
        entry.facts.update({"again": True, "hops": hops[:-1]})
        await requeue(run, [entry], Outcome.REDIRECT)
    elif is_cycle or (end and end.reason is Reason.REDIRECT_LOOP):
        await mark_chain(run, entry, hops, Reason.REDIRECT_LOOP)
    else:
        entry.group = ""
        await run.ledger.revise([entry], Outcome.REDIRECT)
        if end and end.reason is Reason.REDIRECT_LIMIT and len(path) > 1:
            path[1].linked = True  # a way in from which the limit counts anew
            await run.ledger.revise([path[1]], Outcome.REDIRECT)


async def _review_cut_short(run: Run, entry: Entry) -> None:
    """A chain too long from its origin may be short enough from a later way in."""
    hops = entry.facts["hops"]
    for first in range(len(hops) - 1, max(0, len(hops) - run.config.max_hops) - 1, -1):
        way_in = await run.ledger.get(id_in_chain(entry, hops[first]["url"]))
        if way_in and (first == 0 or way_in.linked or "in_sitemap" in way_in.facts):
            if way_in.reason is Reason.REDIRECT_LIMIT:
                way_in.conclude(Outcome.REDIRECT, Reason.REDIRECTED)
                await run.ledger.revise([way_in], Outcome.BROKEN)
            entry.facts["hops"], entry.penalty = hops[first:], 0
            await requeue(run, [entry], Outcome.SKIPPED)
            return
