"""Vet: whether an answer is its URL's own, or what the whole host gives for a while."""

import time

from scrapy import Request
from scrapy.http import Response

from sitecrawler.config.values import Config
from sitecrawler.extract.document import Document
from sitecrawler.extract.media import is_html
from sitecrawler.fetch.failures import RedirectedError
from sitecrawler.fetch.looks import look_of
from sitecrawler.fetch.meta import HTML_ONLY, SENT_AT, STOPPED
from sitecrawler.fetch.pacing import Pacer
from sitecrawler.fetch.robots import RobotsCache
from sitecrawler.frontier.attempts import Attempts
from sitecrawler.frontier.redirects import Chains
from sitecrawler.frontier.spells import Spells
from sitecrawler.model import results
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Entry, Purpose
from sitecrawler.policy.looks import (
    Look,
    Notice,
    is_respelling,
    page_look,
    redirect_look,
    refusal_look,
)
from sitecrawler.policy.retry import Failure
from sitecrawler.policy.spells import MOST_NOTICE_LINKS, Case, Ruling
from sitecrawler.stages.trials import CookieTrials
from sitecrawler.utils.log import logger

# Cool-downs for which a notice is waited out, where no good page shows that it is a spell.
_PATIENCE = 7
_LONGEST_WAIT = 30.0


class Vetting:
    """Each method returns what to commit instead, or None if the answer stands."""

    def __init__(
        self,
        spells: Spells,
        trials: CookieTrials,
        attempts: Attempts,
        chains: Chains,
        pacer: Pacer,
        robots: RobotsCache,
        config: Config,
    ) -> None:
        self._spells = spells
        self._trials = trials
        self._attempts = attempts
        self._chains = chains
        self._pacer = pacer
        self._robots = robots
        self._config = config
        self._waiting_since: float | None = None

    async def page(
        self, entry: Entry, request: Request, response: Response, page: Document
    ) -> results.Result | None:
        if STOPPED in response.flags:  # by the user's code
            return None
        look = page_look(entry.url, page)
        is_first = entry.is_start and look.notice and not await self._spells.knows(entry.url)
        if is_first and (wait := self._wait_for_start(entry, look)):
            return await self._again(entry, results.Retry(Reason.UNAVAILABLE, delay=wait))
        return await self._vet(entry, request, look, len(response.body))

    async def redirect(
        self, entry: Entry, request: Request, redirect: RedirectedError
    ) -> results.Result | None:
        hop = redirect.hop
        if redirect.fault or not hop["status"] or is_respelling(hop["url"], hop["to"]):
            return None
        return await self._vet(entry, request, redirect_look(entry.url, hop["status"], hop["to"]))

    async def other(
        self, entry: Entry, request: Request, response: Response
    ) -> results.Result | None:
        """Any answer that will not be read as a page."""
        status = response.status
        if entry.is_guess and status in (404, 410):
            return None
        if status in self._config.retry_statuses:
            # No sooner, or a cookie would get the credit for a passing fault's end.
            error, is_last = refusal_look(entry.url, f"HTTP {status}"), "last_try" in entry.facts
            is_due = is_last and await self._trials.wants_another_try(entry, error, time.time())
            return results.Retry() if is_due else None
        if entry.purpose is Purpose.SITEMAP and status == 200 and not is_html("", response.body):
            return None  # whatever type it claims
        if status == 200 and STOPPED in response.flags and HTML_ONLY not in request.meta:
            return None
        look = look_of(entry.url, response, self._config.max_nesting, not entry.callback)
        return await self._vet(entry, request, look, len(response.body)) if look else None

    async def _vet(
        self, entry: Entry, request: Request, look: Look, size: int = 0
    ) -> results.Result | None:
        sent_at = request.meta.get(SENT_AT)
        if not sent_at or entry.method != "GET" or entry.meta.get("dont_retry"):
            return None  # it came from a cache, or may not be asked for again
        if await self._trials.wants_another_try(entry, look, sent_at):
            return results.Retry()
        case = Case(look, sent_at, time.time(), size, is_suspect=entry.purpose is Purpose.SITEMAP)
        case.is_later_hop = "hops" in entry.facts
        case.insists = "attempts" in entry.facts or "doubted" in entry.facts
        ruling = await self._spells.ruling_on(entry, case)
        if ruling is Ruling.STANDS:
            return None
        if ruling is Ruling.DOUBTFUL:
            entry.facts["doubted"] = True
            wait = self._config.cooldown * (_PATIENCE if look.notice is Notice.DOWNTIME else 1)
            result: results.Result = results.Retry(Reason.UNAVAILABLE, delay=wait)
        else:
            failure = Failure(Reason.UNAVAILABLE, f"it answered with {look.describe()}", True)
            result = await self._attempts.after(entry, failure, sent_at)
        return await self._again(entry, result) if look.is_page else result

    async def _again(self, entry: Entry, result: results.Result) -> results.Result:
        if isinstance(result, results.Retry) and "hops" in entry.facts:
            return await self._chains.turn_back(entry, result)
        return result

    def _wait_for_start(self, entry: Entry, look: Look) -> float:
        """There is no good page to compare it with, so its words decide. 0 if it stands."""
        host, config, now = self._pacer.host(entry.url), self._config, time.time()
        if look.own_links(()) > MOST_NOTICE_LINKS:
            return 0
        self._waiting_since = self._waiting_since or now
        waited = now - self._waiting_since
        host.last_error = f"it answers with {look.describe()}"
        if look.notice is not Notice.DOWNTIME:
            if waited >= min(_PATIENCE * config.cooldown, config.outage_timeout):
                return 0
        elif waited >= config.outage_timeout:
            self._pacer.give_up(self._pacer.home, host.last_error)
            return config.cooldown
        logger.warning("Waiting for %s: %s", host.origin, host.last_error)
        self._robots.forget(host)  # it got the same notice
        return min(waited + config.cooldown, _LONGEST_WAIT, config.outage_timeout - waited)
