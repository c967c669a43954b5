"""Checks whether each response is its URL's own, or what the whole host gives during an outage."""

import time
from collections.abc import Mapping

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.outages.cookie_trials import CookieTrials
from sitecrawler.features.outages.detector import KNOWN_GOOD, OutageDetector
from sitecrawler.features.outages.held import Decision, HeldResponse
from sitecrawler.features.outages.start_page import StartNotices
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import RedirectedError
from sitecrawler.net.meta import (
    DOCUMENT,
    HTML_ONLY,
    SENT_AT,
    STOPPED,
    is_rate_limited,
)
from sitecrawler.net.retry import Failure
from sitecrawler.net.summaries import summarize_response
from sitecrawler.page.job import PageTask
from sitecrawler.page.media import is_html
from sitecrawler.page.summary import (
    PATIENCE,
    Form,
    Notice,
    ResponseSummary,
    is_respelling,
    read_notice,
    summarize_error,
    summarize_page,
    summarize_redirect,
)


class OutagesPlugin(Plugin):
    """The plug-in that holds each response until it can be accepted, or has it fetched again."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._detector = OutageDetector(crawl)
        self._trials = CookieTrials(crawl.jar, self._detector)
        self._start = StartNotices(crawl)
        crawl.dispatcher.after_step.append(lambda: self._detector.poll(crawl.order.waiting))
        crawl.runner.on_stop.append(self._detector.close)

    async def open(self, notes: Notes) -> None:
        await self.crawl.opening.forget_if_replaced(notes, KNOWN_GOOD)
        self._detector.restore(notes)

    async def on_redirect(self, visit: Visit, target: Entry) -> results.Result | None:
        return await self.vet_redirect(visit.entry, visit.request, visit.redirect)

    async def on_response(self, visit: Visit) -> results.Result | None:
        if visit.is_page:
            return None
        return await self.vet_response(visit.entry, visit.request, visit.response)

    def page_tasks(self) -> Mapping[str, PageTask]:
        return {"notice": read_notice}

    async def on_page(self, visit: Visit, page: Page) -> results.Result | None:
        entry, request, response = visit.entry, visit.request, page.response
        # A page that the user's code cut short, or a file, tells nothing of its host's state.
        if STOPPED in response.flags or DOCUMENT in response.flags:
            return None
        if page.stored_row:  # the server has confirmed it, so it need not be held
            document, links = page.document, frozenset(page.document.links)
            known = ResponseSummary(
                Form.LONG_PAGE, entry.url, document.title, document.content_hash, "", links
            )
            return await self._vet(entry, request, known)
        summary = visit.summary = summarize_page(entry.url, page.document)
        summary.served = summarize_page(entry.url, page.served) if page.served else None
        is_first = (
            entry.is_start and summary.notice and not await self._detector.has_known_good(entry.url)
        )
        if is_first and (wait := await self._start.wait_for(summary)):
            return await self._retry_from_first_hop(
                entry, results.Retry(Reason.UNAVAILABLE, delay=wait)
            )
        return await self._vet(entry, request, summary, len(response.body))

    async def vet_redirect(
        self, entry: Entry, request: Request, redirect: RedirectedError
    ) -> results.Result | None:
        """Return a result to use in the redirect's place, or None to accept the redirect."""
        hop = redirect.hop
        is_the_servers = hop["status"] and "by_script" not in hop
        if redirect.fault or not is_the_servers or is_respelling(hop["url"], hop["to"]):
            return None
        return await self._vet(
            entry, request, summarize_redirect(entry.url, hop["status"], hop["to"])
        )

    async def vet_response(
        self, entry: Entry, request: Request, response: Response
    ) -> results.Result | None:
        """Return a result to use in place of an error or a file, or None to accept the response."""
        status = response.status
        if entry.is_guess and status in (404, 410):
            return None
        if status in self.crawl.config.retry_statuses or is_rate_limited(response):
            # Cookies wait for the last attempt, or they would get the credit when a fault ends.
            error, is_last = summarize_error(entry.url, f"HTTP {status}"), "last_try" in entry.facts
            is_due = is_last and await self._trials.wants_another_try(entry, request, error)
            return results.Retry() if is_due else None
        if entry.purpose is Purpose.SITEMAP and status == 200 and not is_html("", response.body):
            return None  # a sitemap, whatever its Content-Type
        if status == 200 and STOPPED in response.flags and HTML_ONLY not in request.meta:
            return None
        parse = self.crawl.parser.document
        summary = await summarize_response(entry.url, response, parse, not entry.callback)
        if (
            summary
            and summary.interstitial
            and entry.is_guess
            and (blocks := self.crawl.plugins.get("blocks"))
        ):
            blocks.symptoms_at(entry).saw_guess(summary.fingerprint)
        return await self._vet(entry, request, summary, len(response.body)) if summary else None

    async def _vet(
        self, entry: Entry, request: Request, summary: ResponseSummary, size: int = 0
    ) -> results.Result | None:
        """Wait for the detector's decision on a response, and turn that into a result."""
        sent_at = request.meta.get(SENT_AT)
        if not sent_at or entry.method != "GET" or entry.meta.get("dont_retry"):
            return None  # the response came from a cache, or the request may not be repeated
        if "as_guest" in entry.facts:
            return None  # as a known-good page, it would be probed with the session's cookies
        if await self._trials.wants_another_try(entry, request, summary):
            return results.Retry()
        held = HeldResponse(
            summary, sent_at, time.time(), size, is_suspect=entry.purpose is Purpose.SITEMAP
        )
        held.is_later_hop = "hops" in entry.facts
        held.needs_probe = "attempts" in entry.facts or "doubted" in entry.facts
        decision = await self._detector.decide_on(entry, held)
        if decision is Decision.ACCEPT:
            return None
        if decision is Decision.FAIL:
            return self.crawl.retries.gave_notice(entry, summary)
        if decision is Decision.RECHECK:
            rechecks = entry.facts["doubted"] = entry.facts.get("doubted", 0) + 1
            wait = self.crawl.config.cooldown * (
                PATIENCE if summary.notice is Notice.DOWNTIME else rechecks**2
            )
            result: results.Result = results.Retry(Reason.UNAVAILABLE, delay=wait)
        else:
            failure = Failure(Reason.UNAVAILABLE, f"it answered with {summary.describe()}", True)
            result = await self.crawl.retries.after(entry, failure, sent_at)
        return await self._retry_from_first_hop(entry, result) if summary.is_page else result

    async def _retry_from_first_hop(self, entry: Entry, result: results.Result) -> results.Result:
        """Make a retry start at the head of the redirect chain, if there is one."""
        if isinstance(result, results.Retry) and "hops" in entry.facts:
            return await self.crawl.chains.turn_back(entry, result)
        return result
