"""A redirect's target as an entry."""

from sitecrawler.extract.links import is_http
from sitecrawler.fetch.failures import RedirectedError
from sitecrawler.fetch.requests import after_hop
from sitecrawler.frontier.redirects import Chains, Step
from sitecrawler.frontier.scoping import Scoping
from sitecrawler.model.records import Entry, Facts, Purpose
from sitecrawler.policy.gate import Gate
from sitecrawler.policy.redirects import Hop
from sitecrawler.policy.symptoms import Symptoms
from sitecrawler.stages.discover import Discovery

_INHERITED = ("start", "given", "verbatim", "position", "again", "doubted", "fingerprint", "page")


class Hops:
    def __init__(
        self, chains: Chains, discovery: Discovery, gate: Gate, scoping: Scoping, symptoms: Symptoms
    ) -> None:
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
        if redirect.replacement and source.purpose is not Purpose.SITEMAP:
            self._discovery.identify(redirect.replacement, target)
        elif source.purpose is Purpose.PAGE and not redirect.fault:
            self._symptoms.saw_redirect(hop["url"], hop["to"], "hops" not in source.facts)
        return await self._chains.follow(source, target, redirect.fault)

    async def landed(self, start_page: Entry) -> None:
        await self._scoping.start_landed(start_page.first_url, start_page.url)


def _target_of(source: Entry, hop: Hop) -> Entry:
    facts: Facts = {name: value for name, value in source.facts.items() if name in _INHERITED}  # type: ignore[assignment]
    facts["hops"] = [*source.facts.get("hops", ()), hop]
    if via := source.clue.get("via"):
        facts["clue"] = {"via": via}
    if "request" in source.facts:
        facts["request"] = after_hop(source.facts["request"], hop)
    return Entry(
        source.id_of(hop["to"]) if is_http(hop["to"]) else "",
        hop["to"],
        depth=source.depth,
        referrer=source.referrer,
        rank=source.rank,
        counted=True,
        facts=facts,
        purpose=source.purpose,
    )
