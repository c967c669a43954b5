"""Notes the signs of a block on each response, and reviews them when the queue is empty."""

import uuid

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.blocks.facts import facts_of
from sitecrawler.features.blocks.refusals import LEAST_FOR_A_SECTION, continues_a_list, is_a_tool
from sitecrawler.features.blocks.resume import withdraw_stand_ins
from sitecrawler.features.blocks.review import RefusalReview
from sitecrawler.features.blocks.symptoms import SYMPTOMS, Symptoms
from sitecrawler.features.blocks.withheld import WITHHELD, find_withheld
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import REFUSALS, Entry, Outcome, Purpose, total
from sitecrawler.ledger.stores import reading
from sitecrawler.net.meta import DOCUMENT, STOPPED
from sitecrawler.net.retry import Failure
from sitecrawler.net.summaries import wall_in
from sitecrawler.page.document import Document
from sitecrawler.page.forms import SAYS_SIGN_IN
from sitecrawler.page.interstitials import leads_back, wall_named_by
from sitecrawler.page.notices import (
    asks_for_a_password,
    is_interstitial,
    is_titled,
    tests_for_robots,
)
from sitecrawler.page.summary import Form, Notice, ResponseSummary, summarize_page

_WORDS_OF_A_CHALLENGE = 25
_LINKS_OF_A_SIGN_IN_PAGE = 5


class BlocksPlugin(Plugin):
    """Marks challenges and sign-in pages, and keeps this run's symptoms."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self.symptoms = Symptoms()
        self._review = RefusalReview(
            crawl.frontier, crawl.ledger, self.symptoms, crawl.prober, crawl.config, crawl.arguments
        )
        self._note_name = SYMPTOMS + uuid.uuid4().hex[:8]
        self._noted_at = 0  # in URLs committed
        self._has_a_box = False  # to sign in with, on the start page

    async def open(self, notes: Notes) -> None:
        if self.crawl.opening.was_site_replaced:
            await withdraw_stand_ins(self.crawl.frontier, self.crawl.ledger, notes)

    async def sync(self) -> None:
        if self.crawl.frontier.committed > self._noted_at:
            self._noted_at = self.crawl.frontier.committed
            await self.crawl.ledger.note(self._note_name, self.symptoms.dump())

    async def close(self) -> None:
        """Note the pages that answer for others, for the verdict and for a refresh."""
        crawl, found = self.crawl, {}

        async def parse(url: str, html: str) -> Document:
            return (await crawl.parser.stored(url, html)).document

        tallies = await crawl.frontier.tally()
        if total(tallies, Outcome.DUPLICATE, Outcome.REDIRECT) >= LEAST_FOR_A_SECTION:
            await crawl.ledger.flush()
            with reading(crawl.crawler.settings, crawl.ledger.name) as archive:
                found = await find_withheld(archive, parse)
        await crawl.ledger.note(WITHHELD, found)

    async def on_idle(self, final: bool) -> bool:
        return final and await self._review()

    async def on_redirect(self, visit: Visit, target: Entry) -> None:
        redirect = visit.redirect
        if visit.entry.purpose is Purpose.PAGE and not (redirect.fault or redirect.replacement):
            self.symptoms.saw_redirect(visit.entry, redirect.hop["url"], redirect.hop["to"])

    async def on_response(self, visit: Visit) -> None:
        """Note a challenge or a sign-in form in an error, which makes no link to it broken."""
        entry, parse = visit.entry, self.crawl.parser.document
        entry.forget("wall")
        if visit.is_error and (wall := await wall_in(entry.url, visit.response, parse)):
            entry.facts["wall"] = wall

    async def on_page(self, visit: Visit, page: Page) -> results.Result | None:
        entry, document, flags = visit.entry, page.document, page.response.flags
        if STOPPED in flags or DOCUMENT in flags or page.stored_row:
            return None
        look = visit.summary or summarize_page(entry.url, document)
        if _is_challenge(page, look):
            look.notice = Notice.CHALLENGE
            return self.crawl.retries.gave_notice(entry, look)
        entry.forget("notice", "gate", "likeness")
        if not self._is_only_a_box(page, look) and look.gate:
            facts_of(entry).update({"gate": look.gate, "likeness": look.likeness})
            if continues_a_list(entry):
                facts_of(entry)["is_paged"] = True
        is_blank = not (document.word_count or document.pictures or look.links)
        if look.notice or is_blank:
            facts_of(entry)["notice"] = "" if is_blank else look.label
        return None

    async def on_links(self, visit: Visit) -> None:
        if page := visit.page:
            self.symptoms.saw_served(visit.entry.id, "hops" in visit.entry.facts)
            self.symptoms.saw_page(visit.entry, page.document, self.crawl.arguments.keeps_routes)

    def on_failure(self, entry: Entry, failure: Failure) -> None:
        if "is_limited" in entry.facts and failure.status in REFUSALS:
            entry.facts["wall"] = Reason.BLOCKED
        if entry.purpose is Purpose.PAGE:
            is_refusal = failure.status in (*REFUSALS, 429) and not is_a_tool(entry)
            self.symptoms.saw_error(entry.id, entry.is_blocked or is_refusal, "hops" in entry.facts)

    def _is_only_a_box(self, page: Page, look: ResponseSummary) -> bool:
        """Whether its password field is one that the site's template has on every page."""
        entry, document = page.entry, page.document
        if not (entry.is_start or self._has_a_box) or not asks_for_a_password(document):
            return False
        is_sent_there = "hops" in entry.facts and leads_back(entry.url, entry.first_url)
        if is_sent_there or is_titled(SAYS_SIGN_IN, document) or wall_named_by(entry.url):
            return False
        self._has_a_box |= look.own_links(()) > _LINKS_OF_A_SIGN_IN_PAGE
        return self._has_a_box


def _is_challenge(page: Page, look: ResponseSummary) -> bool:
    """Whether it is a challenge. A page that is only about captchas has the site's links."""
    entry, document = page.entry, page.document
    if look.form is Form.LONG_PAGE or entry.is_start or entry.callback or look.own_links(()):
        return False
    signs = tests_for_robots(document), is_interstitial(document), continues_a_list(entry)
    return sum(signs) >= 2 or (signs[0] and document.word_count < _WORDS_OF_A_CHALLENGE)
