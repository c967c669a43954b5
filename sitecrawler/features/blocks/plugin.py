"""Notes the signs of a block on each response, and reviews them when the queue is empty."""

import uuid
from collections import defaultdict
from collections.abc import Container, Iterable

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.blocks.facts import facts_of
from sitecrawler.features.blocks.refusals import (
    LEAST_FOR_A_SECTION,
    continues_a_list,
    is_page_control,
)
from sitecrawler.features.blocks.resume import recount_symptoms, withdraw_placeholders
from sitecrawler.features.blocks.review import RefusalReview
from sitecrawler.features.blocks.symptoms import SYMPTOMS, Symptoms
from sitecrawler.features.blocks.withheld import WITHHELD, find_withheld
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.notes import site_note
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import REFUSALS, Entry, Outcome, Purpose, total
from sitecrawler.net.challenges import what_it_asks
from sitecrawler.net.meta import DOCUMENT, STOPPED
from sitecrawler.net.retry import Failure
from sitecrawler.net.summaries import block_reason
from sitecrawler.page.document import Document
from sitecrawler.page.interstitials import interstitial_named_by, leads_back
from sitecrawler.page.notices import (
    SAYS_SIGN_IN,
    asks_for_a_password,
    is_built_like_a_challenge,
    is_titled,
    tests_for_robots,
)
from sitecrawler.page.summary import Form, Notice, ResponseSummary, summarize_page

_WORDS_OF_A_CHALLENGE = 25
_LINKS_OF_A_SIGN_IN_PAGE = 5


class BlocksPlugin(Plugin):
    """The plug-in that marks challenges and interstitials, and keeps this run's symptoms."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._scope = crawl.arguments.scope
        self._symptoms = defaultdict[str, Symptoms](Symptoms)  # by site
        self._unnoted: set[str] = set()  # the sites whose symptoms may have changed
        self._review = RefusalReview(crawl, self._symptoms)
        self._note_name = SYMPTOMS + uuid.uuid4().hex[:8]
        self._with_sign_in_box: set[str] = set()  # the sites that have one in their template

    def symptoms_at(self, entry: Entry) -> Symptoms:
        """Return the symptoms of a record's site, for the caller to add to."""
        self._unnoted.add(site := self._scope.site_of(entry))
        return self._symptoms[site]

    async def open(self, notes: Notes) -> None:
        if self.crawl.opening.was_site_replaced:
            await withdraw_placeholders(self.crawl, notes)
        if self._scope.has_several_sites:  # it may have had only one so far
            for name, dumped in (await self.crawl.ledger.notes()).items():
                if name.startswith(SYMPTOMS) and dumped["counts"]:
                    await self.crawl.ledger.note(site_note(self._scope.first_site, name), dumped)
                    await self.crawl.ledger.note(name, Symptoms().dump())

    async def on_correction(self, gone: Container[str], back: Iterable[str]) -> None:
        if gone:
            await recount_symptoms(self.crawl)

    async def sync(self) -> None:
        sites, self._unnoted = self._unnoted, set()
        for site in sites:
            name = self._note_name
            name = site_note(site, name) if self._scope.has_several_sites else name
            await self.crawl.ledger.note(name, self._symptoms[site].dump())

    async def close(self) -> None:
        """Note the pages that are served in place of others, for the verdict and for a refresh."""
        crawl, found = self.crawl, {}

        async def parse(url: str, html: str) -> Document:
            return (await crawl.parser.stored(url, html)).document

        tallies = await crawl.frontier.tally()
        if total(tallies, Outcome.DUPLICATE, Outcome.REDIRECT) >= LEAST_FOR_A_SECTION:
            async with crawl.archive() as archive:
                found = await find_withheld(archive, parse)
        await crawl.ledger.note(WITHHELD, found)

    async def on_idle(self, final: bool) -> bool:
        return final and await self._review.run()

    async def on_redirect(self, visit: Visit, target: Entry) -> None:
        redirect = visit.redirect
        if visit.entry.purpose is Purpose.PAGE and not (redirect.fault or redirect.replacement):
            entry, hop = visit.entry, redirect.hop
            is_mapped = self.crawl.arguments.has_map and "verbatim" in entry.facts
            self.symptoms_at(entry).saw_redirect(entry, hop["url"], hop["to"], is_mapped)

    async def on_response(self, visit: Visit) -> None:
        """Note a challenge or a sign-in form in an error, so that links to it are not broken."""
        entry, parse = visit.entry, self.crawl.parser.document
        entry.forget("wall", "asks")
        if visit.is_error and (asks := what_it_asks(visit.request, visit.response)):
            facts_of(entry)["asks"] = asks
        if visit.is_error and (reason := await block_reason(entry.url, visit.response, parse)):
            entry.facts["wall"] = reason

    async def on_page(self, visit: Visit, page: Page) -> results.Result | None:
        entry, document, flags = visit.entry, page.document, page.response.flags
        if STOPPED in flags or DOCUMENT in flags or page.stored_row:
            return None
        summary = visit.summary or summarize_page(entry.url, document)
        if _is_challenge(page, summary):
            summary.notice = Notice.CHALLENGE
            return self.crawl.retries.gave_notice(entry, summary)
        entry.forget("notice", "gate", "likeness")
        if not self._has_only_a_sign_in_box(page, summary) and summary.interstitial:
            facts_of(entry).update({"gate": summary.interstitial, "likeness": summary.fingerprint})
            if continues_a_list(entry):
                facts_of(entry)["is_paged"] = True
        is_blank = not (document.word_count or document.pictures or summary.links)
        if summary.notice or is_blank:
            facts_of(entry)["notice"] = "" if is_blank else summary.label
        return None

    async def on_links(self, visit: Visit) -> None:
        if page := visit.page:
            symptoms = self.symptoms_at(visit.entry)
            symptoms.saw_served(visit.entry.id, "hops" in visit.entry.facts)
            symptoms.saw_page(visit.entry, page.document, self.crawl.arguments.keeps_routes)

    def on_failure(self, entry: Entry, failure: Failure) -> None:
        if failure.status == 401 and (asks := facts_of(entry).get("asks")):
            entry.facts["detail"] = f"{failure.detail}, as the site {asks}"
        if "is_limited" in entry.facts and failure.status in REFUSALS:
            entry.facts["wall"] = Reason.BLOCKED
        if entry.purpose is Purpose.PAGE:
            is_refusal = failure.status in (*REFUSALS, 429) and not is_page_control(entry)
            self.symptoms_at(entry).saw_error(
                entry.id, entry.is_blocked or is_refusal, "hops" in entry.facts
            )

    def _has_only_a_sign_in_box(self, page: Page, summary: ResponseSummary) -> bool:
        """Return whether the page's password field is one that the site has on every page."""
        entry, document, site = page.entry, page.document, self._scope.site_of(page.entry)
        is_first = entry.is_start or (self._scope.has_several_sites and "line" in entry.facts)
        if not (is_first or site in self._with_sign_in_box) or not asks_for_a_password(document):
            return False
        is_sent_there = "hops" in entry.facts and leads_back(entry.url, entry.first_url)
        if is_sent_there or is_titled(SAYS_SIGN_IN, document) or interstitial_named_by(entry.url):
            return False
        if summary.own_links(()) > _LINKS_OF_A_SIGN_IN_PAGE:
            self._with_sign_in_box.add(site)
        return site in self._with_sign_in_box


def _is_challenge(page: Page, summary: ResponseSummary) -> bool:
    """Return whether a page is a challenge. One merely about captchas has the site's links."""
    entry, document = page.entry, page.document
    if summary.form is Form.LONG_PAGE or entry.is_start or entry.callback or summary.own_links(()):
        return False
    # The answer to a postback is always built like one: it is a form with hidden fields.
    is_built_so = entry.method == "GET" and is_built_like_a_challenge(document)
    signs = tests_for_robots(document), is_built_so, continues_a_list(entry)
    return sum(signs) >= 2 or (signs[0] and document.word_count < _WORDS_OF_A_CHALLENGE)
