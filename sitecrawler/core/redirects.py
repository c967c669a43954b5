"""Moves a lease along a redirect chain. Each hop is durable before the next is asked for."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from sitecrawler.core.frontier import refused
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.retries import broken
from sitecrawler.ledger import results
from sitecrawler.ledger.link_context import LinkContext, penalty_of
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import (
    ANY_OTHER_WAY,
    GUESSED_SITEMAPS,
    JOINED_CHAINS,
    READ,
    Entry,
    Facts,
    Outcome,
    Purpose,
)
from sitecrawler.net.failures import RedirectedError
from sitecrawler.net.hops import record_hop, warn_of_chain
from sitecrawler.net.redirects import PERMANENT_STATUSES, Hop, chain_fault, describe
from sitecrawler.net.requests import after_hop
from sitecrawler.page.summary import is_respelling
from sitecrawler.utils.url_keys import session_in, without_idle_parts
from sitecrawler.utils.urls import is_http

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


# The seconds for which a repeated chain waits for its turn at a hop that sets cookies.
_LONGEST_WAIT = 10.0


# A redirect's target inherits these facts, and these parts of its source's link context.
_INHERITED = (
    "start",
    "given",
    "guessed",
    "verbatim",
    "position",
    "again",
    "doubted",
    "fingerprint",
    "page",
    "early",
    "linked_under",
    "site",
)
_OF_THE_LINK = ("via", "doubted", "offered", "indexes", "file")


class Step(NamedTuple):
    """What one hop has led to."""

    result: results.Result  # the source's
    onward: Entry | None = None  # leased, and to be fetched next


class RedirectChains:
    """Follows redirects one hop at a time, and ends a chain that loops or is too long."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._frontier = crawl.frontier
        self._records = crawl.ledger
        self._jar = crawl.jar
        self._refusal = crawl.admission.refusal
        self._max_hops = crawl.config.max_hops

    async def target_of(self, source: Entry, redirect: RedirectedError) -> Entry | results.Result:
        """Return the entry of a redirect's target, or the source's result if it must not go on."""
        crawl, hop = self._crawl, redirect.hop
        hop["to"] = crawl.gate.spelling(hop["to"])
        if source.is_start and not redirect.fault:
            await crawl.scoping.start_led_to(hop["to"])
        target = _target_of(source, hop)
        is_guest = "as_guest" in source.facts
        needs_a_guest = (is_guest and await self._has_moved(source, target, hop)) or (
            is_http(target.url) and crawl.admission.needs_a_guest(target.url)
        )
        is_a_link = source.purpose is Purpose.PAGE and not (source.is_start or source.callback)
        if is_a_link and needs_a_guest and not redirect.fault:
            target.facts["as_guest"] = True
            if "may_act" in source.facts:
                target.facts["may_act"] = True
        elif is_guest:
            # Actions end in a redirect, whose target may finish them if it is sent the cookies.
            source.facts["detail"] = f"it sent a guest on to {hop['to']}"
            source.facts["status"], source.penalty = hop["status"], 0
            return results.Skipped(Reason.ACTION, Reason.ACTION)
        return target

    async def _has_moved(self, source: Entry, target: Entry, hop: Hop) -> bool:
        """Whether a page has moved. Some sites also turn a guest away by a permanent redirect."""
        if hop["status"] not in PERMANENT_STATUSES:
            return False
        if "may_act" not in source.facts or is_respelling(hop["url"], hop["to"]):
            return True
        return target.id == source.id or not await self._records.get(target.id)

    async def follow(self, source: Entry, target: Entry, fault: Reason) -> Step:
        """Take one hop. `fault` says what is wrong with the source's Location, if anything."""
        hops = target.facts["hops"]
        if plain := self._without_stale_session(source, target):
            source.url = plain
            return Step(results.Leased(), source)
        source.facts.update({"hops": hops, "status": hops[-1]["status"]})
        if not fault:
            comes_back = _comes_back(target)
            if (carried := source.facts.get("cookies_of", [])) or comes_back:
                self._hand_cookies_on(target, carried, is_gated=comes_back)
            cookies = self._jar.for_url(target.url, target.facts.get("cookies_of", ()))
            fault = chain_fault(hops, cookies, self._max_hops, target.method)
        if fault:
            self._record(hops, fault)
            warn_of_chain(hops, fault)
            return Step(await self._end_chain(source, target, fault))
        if target.id != source.id:
            step = await self._leave(source, target)
            if source.is_guess:
                return step._replace(result=replace(step.result, group=GUESSED_SITEMAPS))
            return step
        refusal = self._refusal(target)
        self._record(hops, refusal or "followed")
        if refusal:
            source.penalty = 0  # it has had its turn
            return Step(results.Skipped(refusal))
        source.url = target.url
        source.facts.update(target.facts)
        return Step(results.Leased(), source)

    async def mark(self, member: Entry, hops: list[Hop], fault: Reason) -> None:
        """Give the chain's verdict to the URLs of these hops, which were committed as redirects."""
        for hop in hops:
            entry = await self._records.get(member.id_of(hop["url"]))
            if entry and entry.outcome is Outcome.REDIRECT:
                await self._frontier.revise([(entry, broken(entry, fault))])

    async def turn_back(self, end: Entry, retry: results.Retry) -> results.Result:
        """Retry a chain from its origin, because it ended at a notice."""
        first, stored = end.facts["hops"][0], await self._records.get(end.id)
        origin = await self._records.get(end.id_of(first["url"]))
        if not origin or not stored or end.purpose is Purpose.REQUEST:
            return retry
        if origin.id == end.id:
            end.url = first["url"]
            del end.facts["hops"]
            return retry
        if origin.outcome is not Outcome.REDIRECT:
            return retry
        origin.forget("hops", "status", "target")
        for name in ("attempts", "doubted"):
            if name in end.facts:
                origin.facts[name] = end.facts.pop(name)
        await self._frontier.revise([(origin, retry)])
        if stored.linked or end.is_named:
            del end.facts["hops"]
            end.facts["doubted"] = 1
            return retry
        end.facts.pop("start", None)
        end.penalty = ANY_OTHER_WAY
        return results.Skipped(Reason.UNAVAILABLE)

    def _record(self, hops: list[Hop], decision: str) -> None:
        record_hop(self._crawl.crawler.stats, hops, decision)

    async def _leave(self, source: Entry, target: Entry) -> Step:
        hops = source.facts["hops"]
        source.facts["target"] = target.id
        if hops[-1]["sets_cookie"] and len(hops) > 1:
            await self._reconsider_origin(source)
        if refusal := self._refusal(target):
            self._record(hops, refusal)
            await self._crawl.plugins.run(Plugin.on_dead_end, source, None)
            self._frontier.enqueue(refused(target, refusal))
            if source.is_start:
                await self._frontier.note_start_failure(target, refusal)
            return Step(results.Redirected(refusal))
        if not await self._crawl.dispatcher.queue.count_hop(source, target):
            self._record(hops, "queued")
            target.counted = False
            self._frontier.enqueue(target)
            return Step(results.Redirected(Reason.REDIRECTED, JOINED_CHAINS))
        if blocker := await self._adopt(target):
            self._record(hops, "already known")
            await self._crawl.plugins.run(Plugin.on_dead_end, source, None)
            has_ended_well = blocker.outcome in READ
            group = "" if has_ended_well else JOINED_CHAINS
            return Step(results.Redirected(Reason.REDIRECTED, group))
        self._record(hops, "followed")
        await self._crawl.plugins.run(Plugin.on_dead_end, source, target)
        return Step(results.Redirected(Reason.REDIRECTED), target)

    def _without_stale_session(self, source: Entry, target: Entry) -> str | None:
        """Return the URL without its session id, if a stale one may have caused the redirect."""
        session, hop = session_in(source.url), target.facts["hops"][-1]
        if not session or session in hop["to"] or hop["status"] in PERMANENT_STATUSES:
            return None
        if "verbatim" in source.facts:
            return None
        if "hops" in source.facts or target.id == source.id or source.method != "GET":
            return None
        plain = replace(source, url=without_idle_parts(source.url))
        return None if self._refusal(plain) else plain.url

    async def _reconsider_origin(self, member: Entry) -> None:
        """Mark the origin for review, if its chain got the cookie it wanted and did not go back."""
        first = member.facts["hops"][0]
        if member.purpose is not Purpose.REQUEST and self._has_new_cookie(first, member):
            origin = await self._records.get(member.id_of(first["url"]))
            if origin and origin.outcome is Outcome.REDIRECT and not origin.is_start:
                joined = results.Redirected(origin.reason, JOINED_CHAINS)
                await self._frontier.revise([(origin, joined)])

    async def _adopt(self, target: Entry) -> Entry | None:
        facts, adopt = target.facts, self._frontier.adopt
        listed = await self._records.get(target.id)
        if listed and 0 <= listed.penalty < target.penalty:
            target.penalty, facts["clue"] = listed.penalty, listed.link_context
        if listed and "in_sitemap" in listed.facts:
            facts["in_sitemap"], target.referrer = True, listed.referrer
        if listed and "line" in listed.facts:
            facts["line"], facts["given"] = listed.facts["line"], True
        if listed and listed.callback and not target.callback:
            facts["request"] = listed.facts["request"]
        may_be_open = listed is not None and self._opens_a_gate(target, listed)
        if may_be_open:
            self._hand_cookies_on(target, [], is_gated=True)
        blocker = await adopt(target, force=_comes_back(target) or may_be_open or target.is_start)
        # A hop that sets a cookie treats each visitor anew, so a repeated chain takes it again.
        give_up_at = time.time() + _LONGEST_WAIT
        while blocker and "again" in facts and time.time() < give_up_at:
            if blocker.outcome is Outcome.LEASED:
                await self._crawl.pacer.sleep(0.02)
            elif not sets_cookie(blocker):
                break
            blocker = await adopt(target, force=sets_cookie(blocker))
        return blocker

    def _opens_a_gate(self, target: Entry, known: Entry) -> bool:
        """Whether a hop such as /accept set a cookie and led back to a page that wanted it."""
        if known.outcome is not Outcome.REDIRECT or not target.facts["hops"][-1]["sets_cookie"]:
            return False
        before = known.facts["hops"][-1]
        return before["status"] not in PERMANENT_STATUSES and self._has_new_cookie(before, target)

    def _has_new_cookie(self, hop: Hop, member: Entry) -> bool:
        """Whether the member's chain would send the hop's URL other cookies than it was."""
        setters = [each["url"] for each in member.facts["hops"]]
        return self._jar.for_url(hop["url"], setters).names != hop["cookies"][0]

    def _hand_cookies_on(self, target: Entry, others: list[str], is_gated: bool) -> None:
        urls = dict.fromkeys([*others, *(hop["url"] for hop in target.facts["hops"])])
        if setters := self._jar.setters_among(urls):
            target.facts["cookies_of"] = setters
            if is_gated:
                target.facts["gated"] = "refusal"

    async def _end_chain(self, source: Entry, target: Entry, fault: Reason) -> results.Result:
        hops = source.facts["hops"]
        source.facts["detail"] = describe(hops)
        if fault is Reason.REDIRECT_LIMIT and target.id != source.id:
            source.facts["target"] = target.id
            self._frontier.enqueue(refused(target, self._refusal(target) or fault))
            if source.id_of(hops[0]["url"]) != source.id:
                # The chain is too long only from its origin.
                await self.mark(source, hops[:1], fault)
                if source.is_start:
                    await self._frontier.note_start_failure(source, fault)
                return results.Redirected(Reason.REDIRECTED)
        await self.mark(source, hops[:-1], fault)
        return broken(source, fault)


def _comes_back(target: Entry) -> bool:
    """Whether the target's chain has been at its URL before."""
    return any(target.id_of(hop["url"]) == target.id for hop in target.facts["hops"])


def sets_cookie(entry: Entry) -> bool:
    return entry.outcome is Outcome.REDIRECT and entry.facts["hops"][-1]["sets_cookie"]


def _target_of(source: Entry, hop: Hop) -> Entry:
    facts: Facts = {name: value for name, value in source.facts.items() if name in _INHERITED}  # type: ignore[assignment]
    facts["hops"] = [*source.facts.get("hops", ()), hop]
    # The target is listed, offered or self-made as the link that led to it was.
    context: LinkContext = {
        name: value for name, value in source.link_context.items() if name in _OF_THE_LINK
    }  # type: ignore[assignment]
    if context:
        facts["clue"] = context
    if "request" in source.facts:
        facts["request"] = after_hop(source.facts["request"], hop)
    return Entry(
        source.id_of(hop["to"]) if is_http(hop["to"]) else "",
        hop["to"],
        depth=source.depth,
        referrer=source.referrer,
        rank=source.rank,
        penalty=penalty_of(context),
        counted=True,
        facts=facts,
        purpose=source.purpose,
    )
