"""A redirect's target as an entry."""

from sitecrawler.core.admission import OF_A_SUSPECT, Admission, mark_as_suspect
from sitecrawler.core.discovery import Discovery
from sitecrawler.core.gate import Gate
from sitecrawler.core.redirects import RedirectChains, Step
from sitecrawler.core.scoping import Scoping
from sitecrawler.features.actions.screen import Risk
from sitecrawler.features.actions.unlabelled import surely_acts
from sitecrawler.features.blocks.symptoms import Symptoms
from sitecrawler.features.traps.link_context import LinkContext, penalty_of
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Facts, Purpose
from sitecrawler.net.failures import RedirectedError
from sitecrawler.net.redirects import PERMANENT_STATUSES, Hop
from sitecrawler.net.requests import after_hop
from sitecrawler.page.summary import is_respelling
from sitecrawler.utils.urls import is_http

_INHERITED = (
    "start",
    "given",
    "verbatim",
    "position",
    "again",
    "doubted",
    "fingerprint",
    "page",
    "early",
    "linked_under",
)
_OF_THE_LINK = ("via", "doubted", "offered", "indexes", "file")


class Hops:
    def __init__(
        self,
        chains: RedirectChains,
        discovery: Discovery,
        gate: Gate,
        scoping: Scoping,
        symptoms: Symptoms,
        admission: Admission,
        records: Records,
    ) -> None:
        self._admission = admission
        self._records = records
        self._chains = chains
        self._discovery = discovery
        self._gate = gate
        self._scoping = scoping
        self._symptoms = symptoms

    async def follow(self, source: Entry, redirect: RedirectedError) -> Step:
        hop = redirect.hop
        hop["to"] = self._gate.spelling(hop["to"])
        if source.is_start and not redirect.fault:
            await self._scoping.start_led_to(hop["to"])
        target = _target_of(source, hop)
        is_moved = "as_guest" in source.facts and await self._has_moved(source, target, hop)
        is_open = source.purpose is Purpose.PAGE and not (source.is_start or source.callback)
        if is_open and not redirect.fault and (is_moved or self._is_for_a_guest(target.url)):
            target.facts["as_guest"] = True
            if "may_act" in source.facts:
                target.facts["may_act"] = True
        elif "as_guest" in source.facts:
            # That is how an action ends. Its target may finish it, if it is sent the cookies.
            source.facts["detail"] = f"it sent a guest on to {hop['to']}"
            source.facts["status"], source.penalty = hop["status"], 0
            return Step(results.Skipped(Reason.ACTION, Reason.ACTION))
        is_a_links = source.purpose is Purpose.PAGE and not (source.callback or redirect.fault)
        if is_a_links and self._admission.is_signed_in:
            await self._screen(target)
        if redirect.replacement and source.purpose is not Purpose.SITEMAP:
            self._discovery.identify(redirect.replacement, target)
        elif source.purpose is Purpose.PAGE and not redirect.fault:
            self._symptoms.saw_redirect(source, hop["url"], hop["to"])
        return await self._chains.follow(source, target, redirect.fault)

    def _is_for_a_guest(self, url: str) -> bool:
        return is_http(url) and self._admission.needs_a_guest(url)

    async def _has_moved(self, source: Entry, target: Entry, hop: Hop) -> bool:
        """Some sites turn a guest away with a permanent redirect, to a page that is known."""
        if hop["status"] not in PERMANENT_STATUSES:
            return False
        if "may_act" not in source.facts or is_respelling(hop["url"], hop["to"]):
            return True
        return target.id == source.id or not await self._records.get(target.id)

    async def _screen(self, target: Entry) -> None:
        """A target is judged as a link to it was or, if there was none, by its address."""
        if not target.id or self._gate.allows_action(target.url):
            return
        came_by = [hop["url"] for hop in target.facts["hops"]]
        risk, known = self._admission.risk_of(target.url, came_by), None
        if not target.is_start and target.id not in map(target.id_of, came_by):
            known = await self._records.get(target.id)
        if known and known.is_named and risk is not Risk.NEVER:
            risk = Risk.NEVER if known.reason is Reason.ACTION else None
            target.facts.update({x: known.facts[x] for x in OF_A_SUSPECT if x in known.facts})  # type: ignore[literal-required, typeddict-item]
        if target.is_start and not (risk and surely_acts(target.url)):
            return
        if target.facts.pop("start", False) or risk is Risk.NEVER:
            target.reason = Reason.ACTION  # which the gate takes as the sign that it acts
            target.facts["detail"] = "a redirect leads to it, and it may act"
        elif risk:
            mark_as_suspect(target, risk)

    async def landed(self, start_page: Entry) -> None:
        await self._scoping.start_landed(start_page.first_url, start_page.url)


def _target_of(source: Entry, hop: Hop) -> Entry:
    facts: Facts = {name: value for name, value in source.facts.items() if name in _INHERITED}  # type: ignore[assignment]
    facts["hops"] = [*source.facts.get("hops", ()), hop]
    # It is of the sort of the link that led to it, if that link's page did not list it.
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
