"""The state that is kept for each host: its health and its pace."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from sitecrawler.net.breaker import Breaker, State
from sitecrawler.net.retry import Failure
from sitecrawler.net.throttle import Throttle
from sitecrawler.utils.log import logger
from sitecrawler.utils.urls import parse_url

# Among several sites, the seconds for which one that has given no page may hold up the end.
SHORT_OUTAGE = 10.0
_GOOD_URLS_KEPT = 4
# A cache may go on serving the front page, so this many probes try inner pages first.
_INNER_PROBES = 4

# Takes the number of probes that have failed, and returns whether a known-good page is unchanged.
Examine = Callable[[int], Awaitable[bool]]


@dataclass
class Pace:
    """The rate of requests to one site, shared by a host, its www. twin and both schemes."""

    name: str
    throttle: Throttle
    site: str = ""  # the key of the given site that it belongs to
    open: int = 0  # requests in flight
    crawl_delay: float = 0.0
    delay: float = 0.0  # DOWNLOAD_DELAY, as drawn for the next request
    last_start: float = 0.0
    paused_until: float = 0.0
    fleet_busy_until: float = 0.0

    @property
    def spacing(self) -> float:
        return max(self.crawl_delay, self.delay, self.throttle.spacing)


@dataclass
class Host:
    """One origin's health: its circuit breaker, its known-good pages and its last error."""

    origin: str
    pace: Pace
    breaker: Breaker
    good_urls: dict[str, str] = field(default_factory=dict)  # by section, the latest last
    front_page: str = ""  # the first URL that worked, and the likeliest to keep working
    noted_at: float = 0.0  # when `good_urls` was last saved
    has_responded: bool = False
    last_error: str = ""
    failed_at: float = 0.0  # when a request last failed in a way that may pass
    # When the first request was sent since the last response that needed no retry, if one was.
    unanswered_since: float = 0.0
    address: object = None  # the IP address that its last page came from
    reported_down_at: float = 0.0  # when the fleet last reported it down
    limits_by_banning: bool = False  # its 403s come and go, so they are rate limiting
    is_being_checked: bool = False  # only link checks are left, so probes request robots.txt
    awaits_robots: bool = False
    is_one_of_many: bool = False  # the crawl has several sites
    has_warned: bool = False
    given_up: Failure | None = None
    watch: asyncio.Task[None] | None = None  # while it is probed, nothing else is sent
    examine: Examine | None = None

    def log(self, level: int, message: str, *arguments: object) -> None:
        """Log news of an outage. Among many sites, all but the first warning is only detail."""
        is_detail = self.is_one_of_many and self.has_warned
        logger.log(logging.DEBUG if is_detail else level, message, *arguments)
        self.has_warned |= level == logging.WARNING

    def worked(self, url: str) -> None:
        """Note a known-good page. One is kept for each recent section, so probes vary."""
        self.has_responded = True
        self.front_page = self.front_page or url
        section = parse_url(url).target.split("/", 2)[1]
        self.good_urls.pop(section, None)
        self.good_urls[section] = url
        if len(self.good_urls) > _GOOD_URLS_KEPT:
            del self.good_urls[next(iter(self.good_urls))]

    def probe_url(self, failed_probes: int) -> str:
        """Return the URL to probe next, rotating through the known-good pages."""
        if self.is_being_checked:
            return self.origin + "/robots.txt"
        front = self.front_page or self.origin + "/robots.txt"
        urls = [*reversed(self.good_urls.values())] or [front]
        inner = [url for url in urls if url != front]
        if urls[0] == front:
            turns = [front, *inner]
        elif failed_probes < _INNER_PROBES:
            turns = inner
        else:
            turns, failed_probes = [front, *inner], failed_probes - _INNER_PROBES
        return turns[failed_probes % len(turns)]

    def obstacle(self, now: float) -> str:
        """Return why nothing can be sent to the host for now, or ""."""
        if self.given_up:
            return ""
        if self.awaits_robots:
            return f"waiting for robots.txt of {self.origin} ({self.last_error})"
        if self.breaker.state is not State.CLOSED:
            return f"{self.origin} is down ({self.last_error}), circuit {self.breaker.state}"
        if now < self.pace.paused_until:
            return f"{self.pace.name} asked for a pause, {self.pace.paused_until - now:.0f} s left"
        return ""
