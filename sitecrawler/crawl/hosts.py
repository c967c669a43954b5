"""What is known of each host's health and patience."""

import asyncio
from dataclasses import dataclass, field

from sitecrawler.policy.breaker import Breaker, State
from sitecrawler.policy.retry import Failure
from sitecrawler.policy.throttle import Throttle

_GOOD_URLS_KEPT = 4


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
    good_urls: list[str] = field(default_factory=list)
    has_answered: bool = False
    last_error: str = ""
    awaits_robots: bool = False
    given_up: Failure | None = None
    watch: asyncio.Task[None] | None = None  # while it is probed, nothing else is sent

    def worked(self, url: str) -> None:
        """Keeps the first good URL, the likeliest to stay so, and the latest."""
        if url not in self.good_urls:
            self.good_urls.append(url)
            if len(self.good_urls) > _GOOD_URLS_KEPT:
                del self.good_urls[1]

    def probe_url(self, failed_probes: int) -> str:
        urls = self.good_urls or [self.origin + "/robots.txt"]
        return urls[failed_probes % len(urls)]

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
