"""A check's lease, from its one request to its commit.

Each hop of a redirect is a check of its own, and so is the GET after a HEAD that failed: servers
refuse HEAD in many ways, with 404 too. So a URL is never called broken on a HEAD alone.
"""

import random
import time
from typing import TYPE_CHECKING, NamedTuple

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.checks.external import OtherSite, OtherSites
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.features.checks.orders import Orders
from sitecrawler.features.checks.requests import CheckRequests
from sitecrawler.features.checks.responses import claims_to_be_a_page, read_answer
from sitecrawler.features.checks.rules import names_a_file, verdict_on
from sitecrawler.features.checks.sweep import Sweep
from sitecrawler.ledger import results
from sitecrawler.ledger.packing import pack_links
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import RECHECK, Content, Entry
from sitecrawler.ledger.references import Check, Kind, Need, References
from sitecrawler.net.addresses import limit_for_checks, realm_of_address, realm_of_url
from sitecrawler.net.failures import (
    RedirectedError,
    ends_the_run,
    exception_failure,
    status_failure,
)
from sitecrawler.net.hops import find_hop
from sitecrawler.net.meta import ROLE, SENT_AT
from sitecrawler.net.redirects import Hop
from sitecrawler.net.retry import Failure
from sitecrawler.net.summaries import wall_in
from sitecrawler.page.access import redirect_access
from sitecrawler.utils.log import logger

if TYPE_CHECKING:
    from sitecrawler.features.outages.plugin import OutagesPlugin

_OF_THE_LAST_ANSWER = ("hops", "wall", "is_page", "noindex", "has_all_anchors")
# A GET could end no differently.
_WHATEVER_THE_METHOD = (Reason.ROBOTS, Reason.PRIVATE_ADDRESS, Reason.DROPPED, Reason.INVALID_URL)
_NO_HEAD = (405, 501)
_GETS_ELSEWHERE = 2
# After so many errors in a row, the site's are vetted as a page's are, which asks for a known page.
_ODD_FOR_A_SPELL = 16


class _Verdict(NamedTuple):
    result: results.Result
    references: References | None = None


class Checker:
    """Sends each check's request, and commits what the response shows."""

    def __init__(self, crawl: SiteCrawl, checks: set[Check], notes: Notes) -> None:
        arguments, config, pacer = crawl.arguments, crawl.config, crawl.pacer
        origins = arguments.url_list.origins if arguments.url_list else ()
        realm = limit_for_checks(notes, [*arguments.start_urls, *(each + "/" for each in origins)])
        writes_warc = bool(arguments.get("warc"))
        self._requests = CheckRequests(
            crawl.crawler, config, arguments.scope, pacer, realm, writes_warc
        )
        self._others = OtherSites(pacer, config, self._requests.get)
        self._orders = Orders(crawl.frontier, crawl.ledger, crawl.gate, checks, config.max_hops)
        self.sweep = Sweep(crawl.ledger, crawl.parser, self._orders, checks)
        self._frontier = crawl.frontier
        self._outages: OutagesPlugin | None = crawl.plugins.get("outages")
        self._attempts = crawl.retries
        self._extractor = crawl.parser
        self._config = config
        self._odd_in_a_row = 0
        self._may_be_in_a_spell = False

    async def check(self, entry: Entry) -> None:
        """What it raises ends the run."""
        epoch = self._frontier.epoch
        entry.forget(*_OF_THE_LAST_ANSWER)
        try:
            if self._requests.is_elsewhere(entry.url):
                result, references = await self._ask_elsewhere(entry)
            else:
                request = self._requests.for_check(entry)
                answer = await self._requests.send(request)
                result, references = await self._judge(entry, request, answer)
            if references:  # before the commit, so that it never outlives what it led to
                await self.sweep.order(entry, references.found)
        except BaseException as error:
            if ends_the_run(error):
                raise
            logger.debug("Error while checking %s", entry.url, exc_info=True)
            result, references = _final(entry, exception_failure(error), False), None
        if epoch != self._frontier.epoch:  # what it led to may have been lost
            result, references = results.Retry(), None
        content = Content(links=pack_links(entry.url, [], references)) if references else None
        await self._frontier.commit(entry, result, content)

    async def _ask_elsewhere(self, entry: Entry) -> _Verdict:
        site, limit = self._others.of(entry.url), self._requests.limit_for(entry)
        if not site.given_up and (delay := site.put_off()):
            return _Verdict(results.Retry(delay=delay))
        site.in_hand += 1
        try:
            if not site.given_up and (
                refusal := await self._others.refusal(site, entry.url, limit)
            ):
                return _Verdict(_final(entry, refusal, True))
            async with site.turns:
                if instead := self._hindrance(entry, site):
                    return _Verdict(instead)
                if site.hangs_at_head:
                    facts_of(entry)["by_get"] = True
                request, began = self._requests.for_check(entry), time.time()
                answer = await self._requests.send(request)
                if isinstance(answer, Failure) and answer.reason is Reason.UNAVAILABLE:
                    return _Verdict(results.Retry())  # a pause began before it was sent
                site.took(time.time() - began)
                site.saw(answer, is_first="attempts" not in entry.facts)
        finally:
            site.in_hand -= 1
        if isinstance(answer, Failure):
            site.hangs_at_head |= answer.reason is Reason.TIMEOUT
        else:
            address = None if request.meta.get("proxy") else answer.ip_address
            served_from = realm_of_address(address) if address else realm_of_url(entry.url)
            facts_of(entry)["realm"] = min(limit, served_from)
            if answer.status == 429:
                pause = time.time() + self._config.cooldown
                site.pace.paused_until = max(site.pace.paused_until, pause)
        return await self._judge(entry, request, answer)

    def _hindrance(self, entry: Entry, site: OtherSite) -> results.Result | None:
        status = entry.facts.get("status")
        was_told = status in (429, 503)
        if site.given_up and (was_told or status is None):
            return _final(entry, site.given_up, True)
        pause = site.pause(was_told, self._config.retry_after_max)
        if isinstance(pause, Failure):
            if not was_told:  # what a HEAD gave would read as the cause
                entry.facts.pop("status", None)
            return _final(entry, pause, True)
        return results.Retry(delay=pause) if pause else None

    async def _judge(self, entry: Entry, request: Request, answer: Response | Failure) -> _Verdict:
        if isinstance(answer, Failure):
            return _Verdict(await self._failed(entry, request, answer))
        config, is_head, is_own = self._config, request.method == "HEAD", ROLE not in request.meta
        entry.facts["status"] = answer.status
        follows_refresh = config.follow_refresh and entry.facts["need"] == Need.PAGE
        found = find_hop(request, answer, config.max_nesting * follows_refresh)
        is_success = 200 <= answer.status < 300
        may_be_a_page = claims_to_be_a_page(answer) and Kind(entry.facts["use"]).is_file
        is_odd = may_be_a_page or not is_success
        if is_own and "by_get" not in entry.facts and answer.status not in _NO_HEAD:
            self._odd_in_a_row = (self._odd_in_a_row + 1) * is_odd
            self._may_be_in_a_spell |= self._odd_in_a_row >= _ODD_FOR_A_SPELL
        if found:
            return _Verdict(await self._redirected(entry, request, *found))
        if is_head and is_success and claims_to_be_a_page(answer) and entry.facts["need"]:
            facts_of(entry)["by_get"] = True
            return _Verdict(results.Retry())
        is_suspect = is_own and not is_head and is_odd and self._may_be_in_a_spell
        outages = self._outages if is_suspect else None
        if outages and (instead := await outages.vet_response(entry, request, answer)):
            return _Verdict(_as_a_checks(instead))
        parse = self._extractor.document
        wall = "" if is_own and is_success else await wall_in(entry.url, answer, parse)
        if wall or not is_success:
            failure = status_failure(answer.status, config.retry_statuses)
            return _Verdict(await self._failed(entry, request, failure, wall))
        return _Verdict(results.Checked(), await read_answer(entry, answer, self._extractor))

    async def _redirected(
        self, entry: Entry, request: Request, hop: Hop, fault: Reason
    ) -> results.Result:
        facts, kind = facts_of(entry), Kind(entry.facts["use"])
        if fault is Reason.NON_HTTP_LOCATION and not kind.is_loaded:  # to an app, or to mailto:
            facts["detail"] = f"to {hop['to']}"
            return results.Checked()
        if fault:
            failure = Failure(fault, f"HTTP {hop['status']} to {hop['to'] or 'nowhere'}", False)
            return await self._failed(entry, request, failure)
        if (
            not names_a_file(hop["to"])
            and redirect_access(entry.url, hop["status"], hop["to"], ()).asks
        ):
            if ROLE not in request.meta and request.method == "HEAD":
                facts["by_get"] = True  # which a crawl that signs in repeats with a new session
                return results.Retry()
            facts["wall"] = Reason.SIGN_IN
        if ROLE not in request.meta and self._may_be_in_a_spell and self._outages:
            redirect = RedirectedError(hop, fault)
            if instead := await self._outages.vet_redirect(entry, request, redirect):
                return _as_a_checks(instead)
        hop["url"], facts["hops"], facts["detail"] = entry.url, [hop], f"to {hop['to']}"
        await self._orders.place(hop["to"], kind, Need(facts["need"]), entry)
        return results.Checked(Reason.REDIRECTED, RECHECK * ("wall" in facts))

    async def _failed(
        self, entry: Entry, request: Request, failure: Failure, wall: str = ""
    ) -> results.Result:
        facts, is_external = facts_of(entry), ROLE in request.meta
        is_first_look = request.method == "HEAD" and failure.reason not in _WHATEVER_THE_METHOD
        if is_first_look or (is_external and failure.transient):
            attempts = facts.setdefault("attempts", [])
            error = f"{request.method}: {failure.detail}"
            attempts.append({"at": time.time(), "error": error})
            gets = sum(each["error"].startswith("GET") for each in attempts)
            is_costly = failure.reason is Reason.TIMEOUT or failure.status == 429
            most = 1 if is_costly or wall else min(_GETS_ELSEWHERE, self._config.backoff.attempts)
            if gets < most:
                facts["by_get"], wait = True, self._config.backoff.wait(gets + 1, random.random())
                return results.Retry(delay=wait * failure.transient)
        elif failure.is_retryable and not wall:
            result = await self._attempts.after(entry, failure, request.meta.get(SENT_AT, 0))
            if isinstance(result, results.Retry):
                return result
        return _final(entry, failure, is_external, wall)


def _final(entry: Entry, failure: Failure, is_external: bool, wall: str = "") -> results.Result:
    entry.facts["detail"] = failure.detail
    return verdict_on(failure, is_external, wall)


def _as_a_checks(vetted: results.Result) -> results.Result:
    """A check is never a dead letter, which would make the crawl incomplete."""
    is_final = not isinstance(vetted, results.Retry)
    return results.Unverified(Reason.UNAVAILABLE, RECHECK) if is_final else vetted
