"""Fetches and caches each origin's robots.txt, before any other request to that origin."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.config.values import Config
from sitecrawler.ledger.notes import ROBOTS
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.failures import FailedError, StoppingError, status_failure
from sitecrawler.net.hops import redirect_location
from sitecrawler.net.hosts import Host
from sitecrawler.net.meta import ROLE, SHORT, TRUNCATE_AT
from sitecrawler.net.pacing import Pacer
from sitecrawler.net.probes import follow_redirects, own_request, probe
from sitecrawler.net.redirects import REDIRECT_STATUSES
from sitecrawler.net.retry import Failure
from sitecrawler.net.robots_rules import MAX_ROBOTS_SIZE, RobotRules, robots_text
from sitecrawler.utils.log import logger

_FRESH_FOR = 24 * 3600
_FAILURE_STANDS_FOR = 300
_MOST_HOPS = 10
_LONGEST_WAIT = 30.0


class RobotsCache:
    """The rules of each origin. Concurrent callers share one fetch, which lasts for a day."""

    def __init__(self, crawler: Crawler, config: Config, pacer: Pacer, ledger: Ledger) -> None:
        self._ledger = ledger
        self._crawler = crawler
        self._config = config
        self._pacer = pacer
        self._fetches: dict[str, asyncio.Task[RobotRules | Failure]] = {}
        self._expiry: dict[str, float] = {}
        self._short: dict[str, bytes] = {}
        self.known: dict[str, RobotRules] = {}

    async def rules_for(self, url: str) -> RobotRules:
        host = self._pacer.host(url)
        if time.time() > self._expiry.get(host.origin, 0):
            self._expiry[host.origin] = float("inf")
            self._fetches[host.origin] = asyncio.create_task(self._load(host))
        result = await self._fetches[host.origin]
        if isinstance(result, Failure):
            raise FailedError(replace(result, is_last=True))
        return result

    def forget(self, host: Host) -> None:
        self._expiry.pop(host.origin, None)

    async def _load(self, host: Host) -> RobotRules | Failure:
        try:
            result = await self._fetch_with_retries(host)
        finally:
            host.awaits_robots = False
        if isinstance(result, Failure):
            self._expiry[host.origin] = time.time() + _FAILURE_STANDS_FOR
            return result
        self._expiry[host.origin] = time.time() + _FRESH_FOR
        rules = self.known[host.origin] = RobotRules(result, self._config.robots_agent)
        # For `explain`, which says whether a URL that the crawl never saw would be allowed.
        await self._ledger.note(ROBOTS + host.origin, [result, self._config.robots_agent])
        if rules.crawl_delay > host.pace.crawl_delay:
            # Count the delay from now, as the request may have been slow to reach the server.
            host.pace.crawl_delay, host.pace.last_start = rules.crawl_delay, time.time()
            log = logger.debug if host.is_one_of_many else logger.info
            log("Obeying Crawl-delay of %g s on %s", rules.crawl_delay, host.origin)
        return rules

    async def _fetch_with_retries(self, host: Host) -> str | Failure:
        """Return the text of robots.txt. A failure is never taken as permission."""
        config, began, failures = self._config, time.time(), 0
        while isinstance(result := await self._fetch(host), Failure) and result.transient:
            if host.given_up:
                return host.given_up
            failures += 1
            host.awaits_robots, host.last_error = True, f"robots.txt: {result.detail}"
            wait = config.backoff.wait(failures, 0.5)
            if not host.has_responded:
                if failures >= config.backoff.attempts:
                    break
            elif (left := began + config.outage_timeout - time.time()) > 0:
                wait = min(max(wait, 0.1), _LONGEST_WAIT, left)
                host.log(
                    logging.WARNING, "Waiting for %s/robots.txt: %s", host.origin, result.detail
                )
            else:
                self._pacer.give_up(host)
                if not host.given_up:
                    raise StoppingError
                return host.given_up
            await self._pacer.sleep(wait, host)
        return result

    async def _fetch(self, host: Host) -> str | Failure:
        slot = "robots " + host.origin
        meta = {ROLE: "robots", "download_slot": slot, TRUNCATE_AT: MAX_ROBOTS_SIZE}
        response = await fetch_robots(
            host.origin,
            lambda url: probe(self._crawler, own_request(url, meta), host=host),
            _MOST_HOPS,
        )
        if isinstance(response, Failure):
            return response
        if 200 <= response.status < 300:
            # A body that stops short in the same way twice is complete, with a wrong length.
            if SHORT in response.flags and self._short.pop(response.url, None) != response.body:
                self._short[response.url] = response.body
                return Failure(Reason.CUT_OFF, "it was cut off", transient=True)
            return robots_text(response.body)
        if response.status >= 500 or response.status in (408, 429):
            return status_failure(response.status, [response.status])
        return ""


async def fetch_robots(
    origin: str, send: Callable[[str], Awaitable[Response | Failure]], most_hops: int
) -> Response | Failure:
    """Return the last response to a request for robots.txt, which may redirect to any site."""

    async def fetch(url: str) -> tuple[Response | Failure, str]:
        response = await send(url)
        if isinstance(response, Failure) or response.status not in REDIRECT_STATUSES:
            return response, ""
        target, fault = redirect_location(url, response)
        return response, "" if fault else target

    return (await follow_redirects(origin + "/robots.txt", fetch, most_hops + 1))[-1]
