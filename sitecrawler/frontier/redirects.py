"""Moves a lease along a redirect chain. Each hop is durable before the next is asked for."""

import time

from sitecrawler.extract.links import is_http
from sitecrawler.frontier.frontier import Run
from sitecrawler.model.reasons import Outcome, Reason
from sitecrawler.model.records import JOINED_CHAINS, Entry, Facts
from sitecrawler.policy.redirects import PERMANENT_STATUSES, Hop, chain_fault
from sitecrawler.policy.urls import session_in, sitemap_id, url_id, without_idle_parts
from sitecrawler.stages.admit import offer_usual_sitemap, turn_away
from sitecrawler.utils.log import logger

# How long a repeated chain waits for its turn at a hop that sets cookies.
_PATIENCE = 10.0


async def follow(run: Run, source: Entry, hop: Hop, fault: Reason) -> Entry | None:
    """Record a hop, and return the entry to fetch next, if any. `fault` is the Location's."""
    if _may_have_expired(run, source, hop):
        source.url = without_idle_parts(source.url)
        await run.ledger.commit(source)
        return source
    hops = source.facts["hops"] = [*source.facts.get("hops", ()), hop]
    source.facts["status"] = hop["status"]
    if not fault:
        fault = chain_fault(hops, run.cookies.for_url(hop["to"]), run.config.max_hops)
        run.symptoms.saw_redirect(hop["to"], is_first_hop=len(hops) == 1)
    target = _target_of(source, hop["to"])
    if fault:
        _log(hops, fault)
        await _end_chain(run, source, target, fault)
        return None
    if target.id == source.id:
        if refusal := _refusal(run, source, target.url):
            _log(hops, refusal)
            source.penalty = 0  # it has had its turn
            await run.commit(source.conclude(Outcome.SKIPPED, refusal))
            return None
        _log(hops, "followed")
        source.url = target.url
        await run.ledger.commit(source)
        return source

    source.facts["target"] = target.id
    source.conclude(Outcome.REDIRECT, Reason.REDIRECTED)
    if hop["sets_cookie"] and len(hops) > 1:
        await _reconsider_origin(run, source)
    if refusal := _refusal(run, source, target.url):
        _log(hops, refusal)
        source.reason = refusal
        await run.ledger.enqueue([turn_away(target, refusal)])
        if "start" in source.facts:
            await run.note_start(target)
    elif blocker := await _adopt(run, target):
        _log(hops, "already known")
        await run.traps.dead_end(source)
        if blocker.outcome not in (Outcome.PAGE, Outcome.DUPLICATE):
            source.group = JOINED_CHAINS
    else:
        _log(hops, "followed")
        run.in_hand[target.id] = target
        await run.commit(source)
        return target
    await run.commit(source)
    return None


def _may_have_expired(run: Run, source: Entry, hop: Hop) -> bool:
    """A stale session id sends any page to one notice, and must not settle the plain URL."""
    session, plain = session_in(source.url), without_idle_parts(source.url)
    return (
        bool(session)
        and session not in hop["to"]
        and hop["status"] not in PERMANENT_STATUSES
        and "hops" not in source.facts
        and id_in_chain(source, hop["to"]) != source.id
        and not _refusal(run, source, plain)
    )


async def _reconsider_origin(run: Run, member: Entry) -> None:
    """A chain may fetch the cookie that its origin wanted, and then not go back there."""
    first = member.facts["hops"][0]
    if _has_new_cookie(run, first):
        origin = await run.ledger.get(id_in_chain(member, first["url"]))
        if origin and "start" not in origin.facts:
            origin.group = JOINED_CHAINS
            await run.ledger.revise([origin], Outcome.REDIRECT)


def id_in_chain(member: Entry, url: str) -> str:
    return sitemap_id(url) if "sitemap" in member.facts else url_id(url)


async def mark_chain(run: Run, member: Entry, hops: list[Hop], fault: Reason) -> None:
    """Give the chain's verdict to the URLs of these hops, which were settled as redirects."""
    for hop in hops:
        entry = await run.ledger.get(id_in_chain(member, hop["url"]))
        if entry:
            await run.ledger.revise([_broken(entry, fault)], Outcome.REDIRECT)


def _broken(entry: Entry, fault: Reason) -> Entry:
    if "sitemap" in entry.facts and not entry.referrer:
        return entry.conclude(Outcome.SKIPPED, Reason.NO_SITEMAP)
    return entry.conclude(Outcome.BROKEN, fault)


def _target_of(source: Entry, url: str) -> Entry:
    inherited = ("hops", "start", "sitemap", "position", "again", "lead")
    facts: Facts = {name: value for name, value in source.facts.items() if name in inherited}  # type: ignore[assignment]
    if "lead" in facts:
        facts["lead"] = facts["lead"].copy()
        facts["lead"].pop("parts", None)  # they were the source's
    return Entry(
        id_in_chain(source, url) if is_http(url) else "",
        url,
        depth=source.depth,
        referrer=source.referrer,
        rank=source.rank,
        counted=True,
        facts=facts,
    )


def _refusal(run: Run, source: Entry, url: str) -> Reason:
    if "sitemap" not in source.facts:
        return run.gate.refusal(url, is_start="start" in source.facts)
    # Only a sitemap that the site has named may be fetched from elsewhere.
    return Reason.NONE if source.referrer or url in run.gate.scope else Reason.OFF_SITE


async def _adopt(run: Run, target: Entry) -> Entry | None:
    facts = target.facts
    comes_back = any(id_in_chain(target, hop["url"]) == target.id for hop in facts["hops"])
    listed = await run.ledger.get(target.id)
    if listed and "in_sitemap" in listed.facts:
        facts["in_sitemap"], target.referrer = True, listed.referrer
    may_be_open = listed is not None and _opens_a_gate(run, facts["hops"][-1], listed)
    blocker = await run.ledger.adopt(target, force=comes_back or may_be_open or "start" in facts)
    # A hop that sets a cookie answers each visitor anew, so a repeated chain takes it again.
    give_up_at = time.time() + _PATIENCE
    while blocker and "again" in facts and time.time() < give_up_at:
        if blocker.outcome is Outcome.LEASED:
            await run.pacer.sleep(0.02)
        elif not sets_cookie(blocker):
            break
        blocker = await run.ledger.adopt(target, force=sets_cookie(blocker))
    return blocker


def _opens_a_gate(run: Run, hop: Hop, known: Entry) -> bool:
    """/accept sets a cookie and leads back to /, which had sent us to the gate without it."""
    if known.outcome is not Outcome.REDIRECT or not hop["sets_cookie"]:
        return False
    before = known.facts["hops"][-1]
    return before["status"] not in PERMANENT_STATUSES and _has_new_cookie(run, before)


def _has_new_cookie(run: Run, hop: Hop) -> bool:
    """Whether the hop's URL would now be sent other cookies than it was."""
    return run.cookies.for_url(hop["url"]).names != hop["cookies"][0]


def sets_cookie(entry: Entry) -> bool:
    return entry.outcome is Outcome.REDIRECT and entry.facts["hops"][-1]["sets_cookie"]


async def _end_chain(run: Run, source: Entry, target: Entry, fault: Reason) -> None:
    hops = source.facts["hops"]
    source.facts["detail"] = " -> ".join([*(hop["url"] for hop in hops), hops[-1]["to"]])[:1000]
    await offer_usual_sitemap(run, source)
    is_origin = id_in_chain(source, hops[0]["url"]) == source.id
    if fault is Reason.REDIRECT_LIMIT and target.id != source.id:
        source.facts["target"] = target.id
        refusal = _refusal(run, source, target.url)
        await run.ledger.enqueue([turn_away(target, refusal or fault)])
    if fault is Reason.REDIRECT_LIMIT and not is_origin and target.id != source.id:
        # The chain is too long only from its origin.
        await mark_chain(run, source, hops[:1], fault)
        if "start" in source.facts:
            await run.note_start(_broken(source, fault))
        await run.commit(source.conclude(Outcome.REDIRECT, Reason.REDIRECTED))
    else:
        await mark_chain(run, source, hops[:-1], fault)
        await run.commit(_broken(source, fault))


def _log(hops: list[Hop], decision: str) -> None:
    hop = hops[-1]
    logger.info(
        "Redirect %d (%s): %s -> %s: %s",
        len(hops),
        hop["status"] if hop["status"] >= 300 else "refresh",
        hop["url"],
        hop["to"] or "nowhere",
        decision,
        extra={"routine": True},
    )
