"""A redirect's target as an entry."""

from collections.abc import Callable

from sitecrawler.extract.links import is_http
from sitecrawler.fetch.failures import RedirectedError
from sitecrawler.fetch.requests import after_hop
from sitecrawler.frontier.redirects import Chains, Step
from sitecrawler.frontier.scoping import Scoping
from sitecrawler.model import results
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Entry, Facts, Purpose
from sitecrawler.policy.gate import Gate
from sitecrawler.policy.redirects import PERMANENT_STATUSES, Hop
from sitecrawler.policy.symptoms import Symptoms
from sitecrawler.stages.discover import Discovery
from sitecrawler.traps.clues import Clue, penalty_of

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
        chains: Chains,
        discovery: Discovery,
        gate: Gate,
        scoping: Scoping,
        symptoms: Symptoms,
        needs_a_guest: Callable[[str], bool],
    ) -> None:
        self._needs_a_guest = needs_a_guest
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
        is_moved = "as_guest" in source.facts and hop["status"] in PERMANENT_STATUSES
        is_open = source.purpose is Purpose.PAGE and not (source.is_start or source.callback)
        if is_open and not redirect.fault and (is_moved or self._is_for_a_guest(target.url)):
            target.facts["as_guest"] = True
        elif "as_guest" in source.facts:
            # That is how an action ends. Its target may finish it, if it is sent the cookies.
            source.facts["detail"] = f"it sent a guest on to {hop['to']}"
            source.facts["status"], source.penalty = hop["status"], 0
            return Step(results.Skipped(Reason.ACTION, Reason.ACTION))
        if redirect.replacement and source.purpose is not Purpose.SITEMAP:
            self._discovery.identify(redirect.replacement, target)
        elif source.purpose is Purpose.PAGE and not redirect.fault:
            self._symptoms.saw_redirect(hop["url"], hop["to"], "hops" not in source.facts)
        return await self._chains.follow(source, target, redirect.fault)

    def _is_for_a_guest(self, url: str) -> bool:
        return is_http(url) and self._needs_a_guest(url)

    async def landed(self, start_page: Entry) -> None:
        await self._scoping.start_landed(start_page.first_url, start_page.url)


def _target_of(source: Entry, hop: Hop) -> Entry:
    facts: Facts = {name: value for name, value in source.facts.items() if name in _INHERITED}  # type: ignore[assignment]
    facts["hops"] = [*source.facts.get("hops", ()), hop]
    # It is of the sort of the link that led to it, if that link's page did not list it.
    clue: Clue = {name: value for name, value in source.clue.items() if name in _OF_THE_LINK}  # type: ignore[assignment]
    if clue:
        facts["clue"] = clue
    if "request" in source.facts:
        facts["request"] = after_hop(source.facts["request"], hop)
    return Entry(
        source.id_of(hop["to"]) if is_http(hop["to"]) else "",
        hop["to"],
        depth=source.depth,
        referrer=source.referrer,
        rank=source.rank,
        penalty=penalty_of(clue),
        counted=True,
        facts=facts,
        purpose=source.purpose,
    )
