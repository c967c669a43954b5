"""What is known of each host's health and patience."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from sitecrawler.net.breaker import Breaker, State
from sitecrawler.net.retry import Failure
from sitecrawler.net.throttle import Throttle
from sitecrawler.utils.urls import parse_url

_GOOD_URLS_KEPT = 4
# A cache may go on serving the front page, so it is no probe until others have failed so often.
_INNER_PROBES = 4

# Takes the number of probes that have failed, and says whether a known page is as it was.
Examine = Callable[[int], Awaitable[bool]]


@dataclass
class Pace:
    """Shared by a host, its www. twin, and both schemes."""

    name: str
    throttle: Throttle
    open: int = 0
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
    origin: str
    pace: Pace
    breaker: Breaker
    good_urls: dict[str, str] = field(default_factory=dict)  # by section, the latest last
    front_page: str = ""  # the first that worked, and the likeliest to stay so
    noted_at: float = 0.0
    has_responded: bool = False
    last_error: str = ""
    address: object = None  # from which its last page came
    reported_down_at: float = 0.0  # when the fleet last said so
    limits_by_banning: bool = False  # its 403s come and go
    is_being_checked: bool = False  # its pages are done, so no probe asks for one
    awaits_robots: bool = False
    given_up: Failure | None = None
    watch: asyncio.Task[None] | None = None  # while it is probed, nothing else is sent
    examine: Examine | None = None

    def worked(self, url: str) -> None:
        """Keeps one URL of each recent section, so that no section can speak for the host."""
        self.has_responded = True
        self.front_page = self.front_page or url
        section = parse_url(url).target.split("/", 2)[1]
        self.good_urls.pop(section, None)
        self.good_urls[section] = url
        if len(self.good_urls) > _GOOD_URLS_KEPT:
            del self.good_urls[next(iter(self.good_urls))]

    def probe_url(self, failed_probes: int) -> str:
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
        """Why nothing can be sent for now, if so."""
        if self.given_up:
            return ""
        if self.awaits_robots:
            return f"waiting for robots.txt of {self.origin} ({self.last_error})"
        if self.breaker.state is not State.CLOSED:
            return f"{self.origin} is down ({self.last_error}), circuit {self.breaker.state}"
        if now < self.pace.paused_until:
            return f"{self.pace.name} asked for a pause, {self.pace.paused_until - now:.0f} s left"
        return ""
