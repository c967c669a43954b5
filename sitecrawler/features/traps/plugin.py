"""Assess: what a page is worth to the trap learner, and where its links lead."""

import asyncio
import time
from dataclasses import dataclass
from itertools import islice

from sitecrawler.core.admission import Admission
from sitecrawler.core.seen import Seen
from sitecrawler.features.blocks.symptoms import Symptoms
from sitecrawler.features.next_page.plugin import NextPage
from sitecrawler.features.traps.evidence import Fetched
from sitecrawler.features.traps.judgement import Judgement
from sitecrawler.features.traps.learning import LearnerStore
from sitecrawler.features.traps.names import Names
from sitecrawler.features.traps.stored import StoredPages, as_fetched, note_near_duplicate
from sitecrawler.features.traps.variants import may_be_proved
from sitecrawler.items import Page
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Link, Purpose
from sitecrawler.net.probes import Prober
from sitecrawler.page.refresh import parse_refresh
from sitecrawler.utils.headers import header, header_lines
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import digest, escape_bytes
from sitecrawler.utils.urls import resolve, translations_in


@dataclass(frozen=True, slots=True)
class Assessment:
    reason: Reason  # a remark on the page, if there is one
    links: list[Link]
    discovered: list[Entry]
    is_doubtful: bool  # it may yet turn out to be a variant
    may_be_variant: bool = False  # at all
    yields: bool = False  # to any copy of it that is yet to come


class Assessor:
    def __init__(
        self,
        admission: Admission,
        learning: LearnerStore,
        seen: Seen,
        names: Names,
        prober: Prober,
        stored: StoredPages,
        symptoms: Symptoms,
        next_page: NextPage | None,
        max_links: int,
    ) -> None:
        self._admission = admission
        self._learning = learning
        self._seen = seen
        self._names = names
        self._prober = prober
        self._stored = stored
        self._symptoms = symptoms
        self._next_page = next_page
        self._max_links = max_links
        self._second_fetch = asyncio.Lock()

    async def assess(self, page: Page) -> Assessment:
        entry, document, limit = page.entry, page.document, self._max_links
        links, refusals = self._links_of(page)
        risks = self._admission.risks_in(entry, document, links, refusals)
        admitted = [link.url for link in links]
        if refusals:
            admitted = [url for url in admitted if url not in refusals]
        # Most links are a menu's, which the ledger has heard all about.
        fresh = self._seen.fresh(links, entry.depth + 1)
        entry.facts["at"] = round(time.time(), 3)
        judgement = await self._judge(
            entry, as_fetched(entry, document, admitted, page.runs), page.served is not None
        )
        learner = self._learning.learner
        # What a spider or a user's list has asked for is theirs to judge.
        is_asked_for = entry.callback or "given" in entry.facts or "document" in entry.facts
        is_open = entry.purpose is Purpose.PAGE and not (is_asked_for or entry.is_start)
        is_open = is_open and not learner.is_exempt(entry.url, entry.link_context)
        # An exact copy is a plain duplicate, unless its original waits too.
        waits = is_open and (judgement.twin.waits if judgement.twin else may_be_proved(judgement))
        wanted = {link.url for link in fresh}
        feedback, update = learner.learn(judgement, waits or "kind" in entry.facts, wanted)
        await self._learning.share(update)
        self._symptoms.saw_served(entry.id, "hops" in entry.facts)
        self._symptoms.saw_page(entry, document, self._admission.keeps_routes)
        if culprits := self._symptoms.collapse(entry.url, judgement.kind, judgement.pays):
            logger.warning(
                "New content has collapsed: under a fifth of recent pages brought any. "
                "Most of the others were %s",
                culprits,
            )

        entry.facts["fruitful"] = judgement.pays
        if learner.enabled:
            self._names.hear(each for each in links if each.url not in refusals)
        if is_open:
            entry.facts["claim"] = self._names.claim(entry.id, entry.url, document)
        reason = Reason.NONE if waits else note_near_duplicate(entry, judgement)
        if len(document.links) > limit:
            reason = Reason.TOO_MANY_LINKS
            detail = f"only the first {limit:,} of {len(document.links):,} links were read"
            entry.facts["detail"] = detail
            logger.warning("%s: %s", entry.url, detail)
        discovered = []
        if self._next_page:
            discovered += await self._next_page.step(page)
            refusals = dict.fromkeys(admitted, Reason.NOT_NEXT) | refusals
        elif not self._admission.follows_links:
            unfollowed = self._admission.unfollowed
            refusals = {each.url: unfollowed(refusals.get(each.url, Reason.NONE)) for each in links}
        linked = self._admission.links(entry, fresh, refusals, risks)
        self._admission.weigh(linked, judgement, feedback.contexts)
        is_whole = reason is not Reason.TOO_MANY_LINKS
        return Assessment(
            reason, links, discovered + linked, waits and is_whole, is_open and is_whole
        )

    def _links_of(self, page: Page) -> tuple[list[Link], dict[str, Reason]]:
        """Its links, and why the gate refuses those that it does."""
        document = page.document
        # An immediate one was a redirect. A delayed one is a link, as in a meta tag.
        if refresh := header_lines(page.response.headers, "Refresh"):
            href = parse_refresh(escape_bytes(refresh[-1])).href
            if href and (later := resolve(page.entry.url, href)):
                document.links.setdefault(later, "")
        for href in translations_in(header(page.response.headers, "Link")):
            if translation := resolve(page.entry.url, href):
                document.links.setdefault(translation, "")
                document.translations.add(translation)
        checked = [
            self._admission.check_link(written, text, written in document.acting)
            for written, text in islice(document.links.items(), self._max_links)
        ]
        links = [link for link, _ in checked]
        refusals = {link.url: refusal for link, refusal in checked if refusal}
        for href, text in islice(document.malformed_links.items(), self._max_links):
            links.append(Link(digest(href), href, text))
            refusals[href] = Reason.INVALID_URL
        return links, refusals

    async def _judge(self, entry: Entry, page: Fetched, is_rendered: bool) -> Judgement:
        learner, share = self._learning.learner, self._learning.share
        judgement = await self._stored.judge(page)
        if self._second_fetch.locked() and learner.suspicion(judgement):
            async with self._second_fetch:  # which may show that what is new here is noise
                judgement = learner.judge(page)
        is_repeatable = entry.method == "GET" and entry.facts.keys().isdisjoint(
            ("document", "as_guest")
        )
        if not (is_repeatable and learner.wants_second_fetch(judgement)):
            return judgement
        # The only way to tell a request id from a price is to ask twice.
        suspicion, entry.facts["fetched_twice"] = learner.suspicion(judgement), True
        update = learner.start_second_fetch(suspicion)
        async with self._second_fetch:
            await share(update)
            purpose = "again, to see what changes by itself"
            second = await self._prober.fetch(page.url, purpose, is_rendered)
            await share(learner.learn_noise(suspicion, page.document, second.page))
        return learner.judge(page)
