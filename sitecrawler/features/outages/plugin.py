"""Vet: whether an answer is its URL's own, or what the whole host gives for a while."""

import time

from scrapy import Request
from scrapy.http import Response

from sitecrawler.config.values import Config
from sitecrawler.core.redirects import RedirectChains
from sitecrawler.core.retries import Retries
from sitecrawler.features.blocks.refusals import continues_a_list
from sitecrawler.features.blocks.symptoms import Symptoms
from sitecrawler.features.outages.cookie_trials import CookieTrials
from sitecrawler.features.outages.detector import OutageDetector
from sitecrawler.features.outages.held import PATIENCE, HeldResponse, Ruling
from sitecrawler.features.outages.start_page import StartNotices
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import RedirectedError
from sitecrawler.net.meta import (
    DOCUMENT,
    HTML_ONLY,
    OPEN_ENDED,
    SENT_AT,
    STOPPED,
    is_rate_limited,
)
from sitecrawler.net.retry import Failure
from sitecrawler.net.summaries import summarize_response, wall_in
from sitecrawler.page.forms import SAYS_SIGN_IN
from sitecrawler.page.interstitials import leads_back, wall_named_by
from sitecrawler.page.media import is_html
from sitecrawler.page.notices import (
    asks_for_a_password,
    is_interstitial,
    is_titled,
    tests_for_robots,
)
from sitecrawler.page.referrer_policy import referrer_policy
from sitecrawler.page.summary import (
    Form,
    Notice,
    ResponseSummary,
    is_respelling,
    summarize_error,
    summarize_page,
    summarize_redirect,
)
from sitecrawler.utils.headers import header_lines

_WORDS_OF_A_CHALLENGE = 25
_LINKS_OF_A_SIGN_IN_PAGE = 5


class Vetting:
    """Each method returns what to commit instead, or None if the answer stands."""

    def __init__(
        self,
        spells: OutageDetector,
        trials: CookieTrials,
        start: StartNotices,
        attempts: Retries,
        chains: RedirectChains,
        symptoms: Symptoms,
        config: Config,
    ) -> None:
        self._spells = spells
        self._trials = trials
        self._attempts = attempts
        self._chains = chains
        self._symptoms = symptoms
        self._start = start
        self._config = config
        self._has_a_box = False  # to sign in with, on the start page

    async def page(self, page: Page, request: Request) -> results.Result | None:
        entry, response = page.entry, page.response
        _note_facts(entry, response, page.document.html)
        if STOPPED in response.flags:  # by the user's code
            return None
        if DOCUMENT in response.flags:  # a file tells nothing of its host's state
            return None
        if page.earlier_row:  # the server has vouched for it, so it needs no witness
            document, links = page.document, frozenset(page.document.links)
            known = ResponseSummary(
                Form.LONG_PAGE, entry.url, document.title, document.content_hash, "", links
            )
            return await self._vet(entry, request, known)
        look = summarize_page(entry.url, page.document)
        look.served = summarize_page(entry.url, page.served) if page.served else None
        is_first = entry.is_start and look.notice and not await self._spells.knows(entry.url)
        if is_first and (wait := await self._start.wait_for(look)):
            return await self._again(entry, results.Retry(Reason.UNAVAILABLE, delay=wait))
        instead = await self._vet(entry, request, look, len(response.body))
        if not instead and _is_challenge(page, look):
            look.notice = Notice.CHALLENGE
            return self._attempts.gave_notice(entry, look)
        for name in ("notice", "gate", "likeness"):
            entry.facts.pop(name, None)  # type: ignore[misc]
        if not self._is_only_a_box(page, look) and look.gate:
            entry.facts |= {"gate": look.gate, "likeness": look.likeness}
            if continues_a_list(entry):
                entry.facts["is_paged"] = True
        is_blank = not (page.document.word_count or page.document.pictures or look.links)
        if not instead and (look.notice or is_blank):
            entry.facts["notice"] = "" if is_blank else look.label
        return instead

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

    def displaced(self, page: Page) -> results.Result:
        """For a notice that stands where an earlier crawl had a page."""
        return self._attempts.gave_notice(page.entry, summarize_page(page.entry.url, page.document))

    async def redirect(
        self, entry: Entry, request: Request, redirect: RedirectedError
    ) -> results.Result | None:
        hop = redirect.hop
        is_the_servers = hop["status"] and "by_script" not in hop
        if redirect.fault or not is_the_servers or is_respelling(hop["url"], hop["to"]):
            return None
        return await self._vet(
            entry, request, summarize_redirect(entry.url, hop["status"], hop["to"])
        )

    async def other(
        self, entry: Entry, request: Request, response: Response
    ) -> results.Result | None:
        """Any answer that will not be read as a page."""
        status = response.status
        _note_facts(entry, response)
        if entry.is_guess and status in (404, 410):
            return None
        if status in self._config.retry_statuses or is_rate_limited(response):
            # No sooner, or a cookie would get the credit for a passing fault's end.
            error, is_last = summarize_error(entry.url, f"HTTP {status}"), "last_try" in entry.facts
            is_due = is_last and await self._trials.wants_another_try(entry, error, time.time())
            return results.Retry() if is_due else None
        if entry.purpose is Purpose.SITEMAP and status == 200 and not is_html("", response.body):
            return None  # whatever type it claims
        if status == 200 and STOPPED in response.flags and HTML_ONLY not in request.meta:
            return None
        look = summarize_response(entry.url, response, self._config.max_nesting, not entry.callback)
        if look and look.gate and entry.is_guess:
            self._symptoms.saw_guess(look.likeness)
        return await self._vet(entry, request, look, len(response.body)) if look else None

    def note_wall(self, entry: Entry, refusal: Response) -> None:
        """A link to it is then not called broken."""
        entry.facts.pop("wall", None)
        if wall := wall_in(entry.url, refusal, self._config.max_nesting):
            entry.facts["wall"] = wall

    async def _vet(
        self, entry: Entry, request: Request, look: ResponseSummary, size: int = 0
    ) -> results.Result | None:
        sent_at = request.meta.get(SENT_AT)
        if not sent_at or entry.method != "GET" or entry.meta.get("dont_retry"):
            return None  # it came from a cache, or may not be asked for again
        if "as_guest" in entry.facts:
            return None  # it must not become a page that is asked for again, with cookies
        if await self._trials.wants_another_try(entry, look, sent_at):
            return results.Retry()
        case = HeldResponse(
            look, sent_at, time.time(), size, is_suspect=entry.purpose is Purpose.SITEMAP
        )
        case.is_later_hop = "hops" in entry.facts
        case.insists = "attempts" in entry.facts or "doubted" in entry.facts
        ruling = await self._spells.ruling_on(entry, case)
        if ruling is Ruling.STANDS:
            return None
        if ruling is Ruling.LASTING:
            return self._attempts.gave_notice(entry, look)
        if ruling is Ruling.DOUBTFUL:
            doubts = entry.facts["doubted"] = entry.facts.get("doubted", 0) + 1
            wait = self._config.cooldown * (
                PATIENCE if look.notice is Notice.DOWNTIME else doubts**2
            )
            result: results.Result = results.Retry(Reason.UNAVAILABLE, delay=wait)
        else:
            failure = Failure(Reason.UNAVAILABLE, f"it answered with {look.describe()}", True)
            result = await self._attempts.after(entry, failure, sent_at)
        return await self._again(entry, result) if look.is_page else result

    async def _again(self, entry: Entry, result: results.Result) -> results.Result:
        if isinstance(result, results.Retry) and "hops" in entry.facts:
            return await self._chains.turn_back(entry, result)
        return result


def _is_challenge(page: Page, look: ResponseSummary) -> bool:
    """Whether it is a challenge. A page that is only about captchas has the site's links."""
    entry, document = page.entry, page.document
    if look.form is Form.LONG_PAGE or entry.is_start or entry.callback or look.own_links(()):
        return False
    signs = tests_for_robots(document), is_interstitial(document), continues_a_list(entry)
    return sum(signs) >= 2 or (signs[0] and document.word_count < _WORDS_OF_A_CHALLENGE)


def _note_facts(entry: Entry, response: Response, html: str = "") -> None:
    if policy := referrer_policy(header_lines(response.headers, "Referrer-Policy"), html):
        entry.facts["referrer_policy"] = policy
    if OPEN_ENDED in response.flags:
        entry.facts.setdefault("remark", Reason.OPEN_ENDED)
    elif entry.facts.get("remark") == Reason.OPEN_ENDED:  # of an earlier attempt
        del entry.facts["remark"]
