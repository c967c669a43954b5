"""Assess: what a page is worth to the trap learner, and where its links lead."""

from dataclasses import dataclass
from itertools import islice

from sitecrawler.extract.links import resolve
from sitecrawler.extract.refresh import parse_refresh
from sitecrawler.fetch.probes import Prober
from sitecrawler.frontier.learning import Learning
from sitecrawler.frontier.seen import Seen
from sitecrawler.items import Page
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Entry, Link
from sitecrawler.policy.symptoms import Symptoms
from sitecrawler.policy.urls import digest, escape_bytes
from sitecrawler.stages.admit import Admission
from sitecrawler.stages.next_page import NextPage
from sitecrawler.traps.judgement import Fetched, Judgement
from sitecrawler.traps.leads import Yield
from sitecrawler.utils.log import logger


@dataclass(frozen=True, slots=True)
class Assessment:
    reason: Reason  # a remark on the page, if there is one
    links: list[Link]
    discovered: list[Entry]


class Assessor:
    def __init__(
        self,
        admission: Admission,
        learning: Learning,
        seen: Seen,
        prober: Prober,
        symptoms: Symptoms,
        next_page: NextPage | None,
        max_links: int,
    ) -> None:
        self._admission = admission
        self._learning = learning
        self._seen = seen
        self._prober = prober
        self._symptoms = symptoms
        self._next_page = next_page
        self._max_links = max_links

    async def assess(self, page: Page) -> Assessment:
        entry, document, limit = page.entry, page.document, self._max_links
        links, refusals = self._links_of(page)
        admitted = [link.url for link in links if link.url not in refusals]
        # Most links are a menu's, which the ledger has heard all about.
        covers, depth = self._seen.covers, entry.depth + 1
        stale = {link.url for link in links if covers(link.id, depth, 0)}
        lead = entry.facts.get("lead", {})
        fetched = Fetched(entry.id, entry.url, lead, document, admitted, entry.is_start, stale)
        judgement = await self._judge(fetched, may_repeat=entry.method == "GET")
        self._symptoms.saw_page(entry.url, document, redirected="hops" in entry.facts)

        reason = Reason.NONE
        entry.facts["fruitful"] = judgement.result is Yield.FRUITFUL
        if original := judgement.novelty.original:
            reason = Reason.NEAR_DUPLICATE
            entry.facts["original"] = original.id
            entry.facts["similarity"] = round(judgement.novelty.similarity, 3)
        if len(document.links) > limit:
            reason = Reason.TOO_MANY_LINKS
            detail = f"only the first {limit:,} of {len(document.links):,} links were read"
            entry.facts["detail"] = detail
            logger.warning("%s: %s", entry.url, detail)
        discovered = []
        if self._next_page:
            discovered += await self._next_page.step(page)
            refusals = dict.fromkeys(admitted, Reason.NOT_NEXT) | refusals
        fresh = (link for link in links if link.url not in stale)
        discovered += self._admission.links(entry, fresh, refusals, judgement)
        return Assessment(reason, links, discovered)

    def _links_of(self, page: Page) -> tuple[list[Link], dict[str, Reason]]:
        """Its links, and why the gate refuses those that it does."""
        document = page.document
        # An immediate one was a redirect. A delayed one is a link, as in a meta tag.
        if refresh := page.response.headers.get("Refresh"):
            href = parse_refresh(escape_bytes(refresh)).href
            if href and (later := resolve(page.entry.url, href)):
                document.links.setdefault(later, "")
        links: list[Link] = []
        refusals: dict[str, Reason] = {}
        for written, text in islice(document.links.items(), self._max_links):
            link_id, url, refusal = self._admission.check(written)
            links.append(Link(link_id, url, text))
            if refusal:
                refusals[url] = refusal
        for href, text in islice(document.malformed_links.items(), self._max_links):
            links.append(Link(digest(href), href, text))
            refusals[href] = Reason.INVALID_URL
        return links, refusals

    async def _judge(self, page: Fetched, may_repeat: bool) -> Judgement:
        learner, share = self._learning.learner, self._learning.share
        judgement = learner.judge(page)
        if judgement.recheck and learner.enabled and may_repeat:
            await share(learner.start_recheck(judgement))
            # The only way to tell a request id from a price is to ask twice.
            second = await self._prober.fetch(page.url, "again, to see what changes by itself")
            if second.page:
                await share(learner.learn_recheck(judgement, page.document, second.page))
            judgement = learner.judge(page)
        await share(learner.learn(judgement))
        if self._symptoms.new_content_collapsed(judgement.result >= Yield.PROMISING):
            logger.warning(
                "New content has collapsed: under a fifth of recent pages brought any. "
                "This may be a trap, around %s",
                judgement.shape.family,
            )
        return judgement
