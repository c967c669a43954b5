"""Takes a check's lease from its one request to its commit.

Each hop of a redirect is a check of its own, and so is the GET after a failed HEAD. Servers refuse
HEAD in many ways, even with 404, so a URL is never called broken on a HEAD alone.
"""

import random
import time
from typing import TYPE_CHECKING, NamedTuple

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.checks.external import ExternalHost, ExternalHosts
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.features.checks.queue import CheckQueue
from sitecrawler.features.checks.requests import CheckRequests
from sitecrawler.features.checks.responses import claims_to_be_a_page, read_response
from sitecrawler.features.checks.rules import names_a_file, verdict_on
from sitecrawler.features.checks.sweep import Sweep
from sitecrawler.ledger import results
from sitecrawler.ledger.packing import pack_links
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import RECHECK, Content, Entry
from sitecrawler.ledger.references import Check, Kind, Need, References
from sitecrawler.net.addresses import realm_of_address, realm_of_url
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
from sitecrawler.net.summaries import block_reason
from sitecrawler.page.access import redirect_access
from sitecrawler.utils.log import logger

if TYPE_CHECKING:
    from sitecrawler.features.outages.plugin import OutagesPlugin

_RESPONSE_FACTS = ("hops", "wall", "is_page", "noindex", "has_all_anchors")
# After these failures, a GET would end the same way.
_WHATEVER_THE_METHOD = (Reason.ROBOTS, Reason.PRIVATE_ADDRESS, Reason.DROPPED, Reason.INVALID_URL)
_NO_HEAD = (405, 501)
_EXTERNAL_GETS = 2
# After this many errors in a row, the site's errors are vetted for a soft outage as a page's are,
# by probing a known-good page.
_ERRORS_FOR_AN_OUTAGE = 16


class _Verdict(NamedTuple):
    """A check's result, and the anchors or references that its response held."""

    result: results.Result
    references: References | None = None


class Checker:
    """Sends each check's request, and commits what the response shows."""

    def __init__(self, crawl: SiteCrawl, checks: set[Check], notes: Notes) -> None:
        self._requests = CheckRequests(crawl, notes)
        self._hosts = ExternalHosts(crawl, self._requests)
        self._queue = CheckQueue(crawl, checks)
        self.sweep = Sweep(crawl, self._queue, checks)
        self._frontier = crawl.frontier
        self._outages: OutagesPlugin | None = crawl.plugins.get("outages")
        self._retries = crawl.retries
        self._parser = crawl.parser
        self._config = crawl.config
        self._errors_in_a_row = 0
        self._suspects_outage = False

    async def check(self, entry: Entry) -> None:
        """Run one check and commit it. Any exception that escapes ends the run."""
        epoch = self._frontier.epoch
        entry.forget(*_RESPONSE_FACTS)
        try:
            if self._requests.is_external(entry.url):
                result, references = await self._check_external(entry)
            else:
                request = self._requests.for_check(entry)
                response = await self._requests.send(request)
                result, references = await self._judge(entry, request, response)
            if references:  # queue first, so that a committed check never outlives them
                await self.sweep.queue_references(entry, references.found)
        except BaseException as error:
            if ends_the_run(error):
                raise
            logger.debug("Error while checking %s", entry.url, exc_info=True)
            result, references = _final(entry, exception_failure(error), False), None
        if epoch != self._frontier.epoch:  # the checks that it queued may have been lost
            result, references = results.Retry(), None
        if isinstance(result, results.Broken) and entry.facts["use"] == Kind.POSSIBLE_MODULE:
            result = results.Skipped(Reason.WRONG_GUESS)
        content = Content(links=pack_links(entry.url, [], references)) if references else None
        await self._frontier.commit(entry, result, content)

    async def _check_external(self, entry: Entry) -> _Verdict:
        host, limit = self._hosts.of(entry.url), self._requests.limit_for(entry)
        if not host.given_up and (delay := host.delay_for_room()):
            return _Verdict(results.Retry(delay=delay))
        host.active += 1
        try:
            if not host.given_up and (refusal := await self._hosts.refusal(host, entry.url, limit)):
                return _Verdict(_final(entry, refusal, True))
            async with host.slots:
                if instead := self._result_without_request(entry, host):
                    return _Verdict(instead)
                if host.hangs_at_head:
                    facts_of(entry)["by_get"] = True
                request, began = self._requests.for_check(entry), time.time()
                response = await self._requests.send(request)
                if isinstance(response, Failure) and response.reason is Reason.UNAVAILABLE:
                    return _Verdict(results.Retry())  # a pause began before it was sent
                host.record_duration(time.time() - began)
                host.record_response(response, is_first="attempts" not in entry.facts)
        finally:
            host.active -= 1
        if isinstance(response, Failure):
            host.hangs_at_head |= response.reason is Reason.TIMEOUT
        else:
            address = response.ip_address
            served_from = realm_of_address(address) if address else realm_of_url(entry.url)
            facts_of(entry)["realm"] = min(limit, served_from)
            if response.status == 429:
                pause = time.time() + self._config.cooldown
                host.pace.paused_until = max(host.pace.paused_until, pause)
        return await self._judge(entry, request, response)

    def _result_without_request(self, entry: Entry, host: ExternalHost) -> results.Result | None:
        """Return a result if the host has been given up on or has asked for a pause."""
        status = entry.facts.get("status")
        was_throttled = status in (429, 503)
        if host.given_up and (was_throttled or status is None):
            return _final(entry, host.given_up, True)
        pause = host.pause(was_throttled, self._config.retry_after_max)
        if isinstance(pause, Failure):
            if not was_throttled:  # the status of an earlier HEAD would be taken for the cause
                entry.facts.pop("status", None)
            return _final(entry, pause, True)
        return results.Retry(delay=pause) if pause else None

    async def _judge(
        self, entry: Entry, request: Request, response: Response | Failure
    ) -> _Verdict:
        if isinstance(response, Failure):
            return _Verdict(await self._failed(entry, request, response))
        config, is_head, is_own = self._config, request.method == "HEAD", ROLE not in request.meta
        entry.facts["status"] = response.status
        follows_refresh = config.follow_refresh and entry.facts["need"] == Need.PAGE
        found = find_hop(request, response, config.max_nesting * follows_refresh)
        is_success = 200 <= response.status < 300
        may_be_a_page = claims_to_be_a_page(response) and Kind(entry.facts["use"]).is_file
        is_error = may_be_a_page or not is_success
        if is_own and "by_get" not in entry.facts and response.status not in _NO_HEAD:
            self._errors_in_a_row = (self._errors_in_a_row + 1) * is_error
            self._suspects_outage |= self._errors_in_a_row >= _ERRORS_FOR_AN_OUTAGE
        if found:
            return _Verdict(await self._redirected(entry, request, *found))
        if is_head and is_success and claims_to_be_a_page(response) and entry.facts["need"]:
            facts_of(entry)["by_get"] = True
            return _Verdict(results.Retry())
        is_suspect = is_own and not is_head and is_error and self._suspects_outage
        outages = self._outages if is_suspect else None
        if outages and (instead := await outages.vet_response(entry, request, response)):
            return _Verdict(_as_check_result(instead))
        parse = self._parser.document
        blocked_by = "" if is_own and is_success else await block_reason(entry.url, response, parse)
        if blocked_by or not is_success:
            failure = status_failure(response.status, config.retry_statuses)
            return _Verdict(await self._failed(entry, request, failure, blocked_by))
        import_map = await self.sweep.import_map_for(entry)
        references = await read_response(entry, response, self._parser, import_map)
        return _Verdict(results.Checked(), references)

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
                facts["by_get"] = True  # a signed-in crawl repeats a GET with a new session
                return results.Retry()
            facts["wall"] = Reason.SIGN_IN
        if ROLE not in request.meta and self._suspects_outage and self._outages:
            redirect = RedirectedError(hop, fault)
            if instead := await self._outages.vet_redirect(entry, request, redirect):
                return _as_check_result(instead)
        hop["url"], facts["hops"], facts["detail"] = entry.url, [hop], f"to {hop['to']}"
        await self._queue.add(hop["to"], kind, Need(facts["need"]), entry)
        return results.Checked(Reason.REDIRECTED, RECHECK * ("wall" in facts))

    async def _failed(
        self, entry: Entry, request: Request, failure: Failure, blocked_by: str = ""
    ) -> results.Result:
        facts, is_external = facts_of(entry), ROLE in request.meta
        needs_get = request.method == "HEAD" and failure.reason not in _WHATEVER_THE_METHOD
        if needs_get or (is_external and failure.transient):
            attempts = facts.setdefault("attempts", [])
            error = f"{request.method}: {failure.detail}"
            attempts.append({"at": time.time(), "error": error})
            gets = sum(each["error"].startswith("GET") for each in attempts)
            is_costly = failure.reason is Reason.TIMEOUT or failure.status == 429
            limit = (
                1 if is_costly or blocked_by else min(_EXTERNAL_GETS, self._config.backoff.attempts)
            )
            if gets < limit:
                facts["by_get"], wait = True, self._config.backoff.wait(gets + 1, random.random())
                return results.Retry(delay=wait * failure.transient)
        elif failure.is_retryable and not blocked_by:
            result = await self._retries.after(entry, failure, request.meta.get(SENT_AT, 0))
            if isinstance(result, results.Retry):
                return result
        return _final(entry, failure, is_external, blocked_by)


def _final(
    entry: Entry, failure: Failure, is_external: bool, blocked_by: str = ""
) -> results.Result:
    entry.facts["detail"] = failure.detail
    return verdict_on(failure, is_external, blocked_by)


def _as_check_result(vetted: results.Result) -> results.Result:
    """Turn a final result into `Unverified`, as a dead letter would make the crawl incomplete."""
    is_final = not isinstance(vetted, results.Retry)
    return results.Unverified(Reason.UNAVAILABLE, RECHECK) if is_final else vetted
