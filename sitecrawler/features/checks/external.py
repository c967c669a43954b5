"""Politeness towards external hosts, and limits on how long one can keep the crawl waiting."""

import asyncio
import time
from dataclasses import dataclass, field

from scrapy.http import Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.checks.requests import CheckRequests, external_timeout
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.addresses import Realm
from sitecrawler.net.hosts import Pace
from sitecrawler.net.meta import SHORT, TRUNCATE_AT
from sitecrawler.net.retry import Failure
from sitecrawler.net.robots import fetch_robots
from sitecrawler.net.robots_rules import RobotRules, robots_text
from sitecrawler.utils.urls import parse_url

_CONCURRENCY = 2
_MAX_ACTIVE = 4  # further leases go back to the ledger, so a slow host blocks no other
_SLOW = 2.0  # seconds
_LONGEST_DELAY = 30.0
_LONGEST_PAUSE = 60.0
_LONGEST_OWN_PAUSE = 10.0  # for the throttled URL itself, which is likely to be throttled again
_LONGEST_CRAWL_DELAY = 10.0
_FAILURES_IN_A_ROW = 8
_FAILURES_WITH_NO_RESPONSE = 4
_TIMEOUT_WEIGHT = 2  # a timeout counts as this many failures
_ROBOTS_SIZE = 512 * 1024
_ROBOTS_HOPS = 5
_ROBOTS_TIMEOUT = 10.0
_HOSTS_REMEMBERED = 2000
_KEPT_REFUSING = Failure(Reason.BLOCKED, "its host kept asking us to slow down", False)
_KEPT_WAITING = Failure(Reason.TIMEOUT, "its host kept failing to answer in time", False)


@dataclass
class ExternalHost:
    """The load, speed, failures and robots.txt rules of one external host."""

    pace: Pace
    slots: asyncio.Semaphore
    first_seen: float
    active: int = 0  # the leases that are being sent or are waiting for a slot
    duration: float = 0.0  # a moving average of its requests' seconds
    booked_until: float = 0.0
    has_responded: bool = False
    hangs_at_head: bool = False
    failures: int = 0
    given_up: Failure | None = None
    paused_for: float = 0.0
    pause_counted_to: float = 0.0
    robots: dict[str, asyncio.Task[RobotRules | None]] = field(default_factory=dict)

    def delay_for_room(self) -> float:
        """Return the seconds until the host may have room for another check, or 0 if it has."""
        is_slow = self.duration > _SLOW
        if self.active < (_CONCURRENCY if is_slow else _MAX_ACTIVE if self.duration else 1):
            return 0
        now = time.time()
        step = max(self.pace.spacing, self.duration / _CONCURRENCY, 0.002)
        # While little is known of the host, a wrong guess must cost little.
        horizon = now + min(0.05 + abs(now - self.first_seen) / 2, _LONGEST_DELAY)
        self.booked_until = min(max(self.booked_until, now) + step, horizon)
        return self.booked_until - now if self.duration else horizon - now

    def pause(self, was_throttled: bool, limit: float) -> float | Failure:
        """Return the seconds left of the host's pause, or a failure if that is too long."""
        now, until = time.time(), self.pace.paused_until
        if until <= now:
            return 0
        self.paused_for += max(0.0, until - max(self.pause_counted_to, now))
        self.pause_counted_to = until
        longest = _LONGEST_OWN_PAUSE if was_throttled else _LONGEST_PAUSE
        if until - now > longest or self.paused_for > limit:
            return Failure(Reason.BLOCKED, "its host has asked for a long pause", False)
        return until - now

    def record_duration(self, seconds: float) -> None:
        self.duration += (seconds - self.duration) / 4 if self.duration else max(seconds, 0.001)

    def record_response(self, response: Response | Failure, is_first: bool) -> None:
        """Count timeouts and throttling, and give up on the host after too many in a row.

        Only a URL's first attempt counts, since a repeated failure says nothing new of the host.
        """
        if isinstance(response, Response):
            self.has_responded, is_late = True, SHORT in response.flags
            is_refusal = response.status == 429 or (
                response.status == 503 and "Retry-After" in response.headers
            )
        else:
            is_late, is_refusal = response.reason is Reason.TIMEOUT, False
        self.failures += is_first * (is_refusal or is_late * _TIMEOUT_WEIGHT)
        if not (is_late or is_refusal):
            self.failures = 0
        elif self.failures >= (
            _FAILURES_IN_A_ROW if self.has_responded else _FAILURES_WITH_NO_RESPONSE
        ):
            self.given_up = _KEPT_REFUSING if is_refusal else _KEPT_WAITING


class ExternalHosts:
    """The most recently used external hosts, and their robots.txt files."""

    def __init__(self, crawl: SiteCrawl, requests: CheckRequests) -> None:
        self._pacer = crawl.pacer
        self._config = crawl.config
        self._requests = requests
        self._hosts: dict[str, ExternalHost] = {}

    def of(self, url: str) -> ExternalHost:
        pace = self._pacer.host(url).pace
        host = self._hosts.pop(pace.name, None) or ExternalHost(
            pace, asyncio.Semaphore(min(_CONCURRENCY, self._config.concurrency)), time.time()
        )
        if len(self._hosts) >= _HOSTS_REMEMBERED:
            del self._hosts[next(name for name, each in self._hosts.items() if not each.active)]
        self._hosts[pace.name] = host
        return host

    async def refusal(self, host: ExternalHost, url: str, realm: Realm) -> Failure | None:
        """Return a failure if robots.txt forbids the URL. An unavailable file forbids nothing."""
        if not self._config.obey_robots:
            return None
        origin = parse_url(url).origin
        if origin not in host.robots:
            host.robots[origin] = asyncio.create_task(self._rules(host, origin, realm))
        rules = await host.robots[origin]
        if rules and not rules.allows(url):
            return Failure(Reason.ROBOTS, "its site's robots.txt forbids it", False)
        if rules and rules.crawl_delay > _LONGEST_CRAWL_DELAY:
            detail = f"its site's robots.txt asks for {rules.crawl_delay:g} s between requests"
            return Failure(Reason.ROBOTS, detail, False)
        host.pace.crawl_delay = max(host.pace.crawl_delay, rules.crawl_delay if rules else 0)
        return None

    async def _rules(self, host: ExternalHost, origin: str, realm: Realm) -> RobotRules | None:
        timeout = min(external_timeout(self._config), _ROBOTS_TIMEOUT)
        meta: dict[str, object] = {TRUNCATE_AT: _ROBOTS_SIZE, "download_timeout": timeout}

        async def send(url: str) -> Response | Failure:
            host.record_response(
                response := await self._requests.get(url, meta, realm), is_first=True
            )
            return response

        response = await fetch_robots(origin, send, _ROBOTS_HOPS)
        if isinstance(response, Failure) or response.status != 200:
            return None
        return RobotRules(robots_text(response.body), self._config.robots_agent)
