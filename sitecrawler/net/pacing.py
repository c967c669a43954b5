"""Paces requests: each one waits here, just before the wire, until its host may be sent another.

A request may go when all of these hold:

- Its site has fewer requests in flight than the throttle's limit.
- The spacing has passed since the site's last request began. The spacing is the longest of
  Crawl-delay, DOWNLOAD_DELAY and the throttle's own.
- No pause that a Retry-After asked for is running.
- Its host is not being probed. A request with a ROLE, such as the probe itself, is exempt.
- Fewer than CONCURRENT_REQUESTS are in flight to all hosts.
- In a fleet, Redis grants a permit. Redis then keeps the spacing for all workers.

There is no queue. A blocked request sleeps until its time comes or `Waiting.wake` signals a change,
and then tests everything again. It raises instead if the run is ending, its sender has abandoned it
or its host is given up.

The result of each request feeds two controllers. The `Throttle`, one for a site, sets how fast to
go, from refusals and latency. The `Breaker`, one for an origin, decides whether to go at all, from
transient failures and probes. Neither counts a request with a ROLE. A URL that fails again,
although the host has served others since its last failure, is probably broken itself. So the
breaker ignores it, and the throttle does too unless it has evidence of rate limiting.
"""

import asyncio
import math
import random
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import filterfalse

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler import settings
from sitecrawler.config.scope import Scope, name_of, site_of
from sitecrawler.config.values import Config
from sitecrawler.ledger import ending
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.addresses import SERVED_FROM, realm_of_address
from sitecrawler.net.breaker import Breaker, State
from sitecrawler.net.failures import (
    FailedError,
    ProxyDownError,
    StaleConnectionError,
    StoppingError,
    classify,
    is_interruption,
    status_failure,
)
from sitecrawler.net.host_probes import HostProber
from sitecrawler.net.hosts import Host, Pace
from sitecrawler.net.meta import (
    CANCELLATION,
    CRAWLS_PROXY,
    ELSEWHERE,
    FAILED_AT,
    FRESH_CONNECTION,
    GUEST,
    HTML_ONLY,
    LEASE,
    ROLE,
    SENT_AT,
    is_rate_limited,
)
from sitecrawler.net.retry import Failure, retry_after
from sitecrawler.net.throttle import Throttle
from sitecrawler.net.waiting import AbandonedError, Cancellation, Waiting
from sitecrawler.utils.headers import header
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted
from sitecrawler.utils.urls import parse_url

_GRACE = 2.0  # seconds for requests in flight, once the run is ending
_SECONDS_A_NOTE = 1.0
_PAUSED = Failure(Reason.UNAVAILABLE, "its host has asked for a pause", True, is_last=True)
_LONGEST_SPACING_ELSEWHERE = 15.0  # a longer wait is another worker's pause


class Pacer:
    """The gate that every request passes, and the owner of each host's state."""

    def __init__(
        self,
        crawler: Crawler,
        config: Config,
        ledger: Ledger,
        start_url: str,
        stop: Callable[[ending.Ending], None],
        scope: Scope | None = None,
    ) -> None:
        self._scope = scope or Scope(start_url, subdomains=False)
        self._config = config
        self._ledger = ledger
        self._stop = stop
        self._paces: dict[tuple[str, str], Pace] = {}
        self._waiting = Waiting()
        self.sleep = self._waiting.sleep
        self._prober = HostProber(crawler, config, ledger, self._waiting, self.give_up, stop)
        self._deadlines: dict[asyncio.Timeout, Host] = {}
        self._connections = asyncio.Semaphore(config.total_concurrency)
        self.concurrency = config.concurrency
        self.total_concurrency = config.total_concurrency
        self.retry_statuses = config.retry_statuses
        # Among several sites, one that is down is waited for less, unless the user has set a time.
        is_default = config.outage_timeout == settings.SITECRAWLER_OUTAGE_TIMEOUT
        self.shortens_outages = is_default and self._scope.has_several_sites
        self.hosts: dict[str, Host] = {}
        self.home = self.host(start_url)

    def host(self, url: str) -> Host:
        origin, scope = parse_url(url).origin, self._scope
        if origin not in self.hosts:
            site = site_of(url)
            if site not in self._paces:
                key = scope.key_of(scope.site_at(url))
                self._paces[site] = Pace(name_of(site), Throttle(self._config.concurrency), key)
            host = Host(origin, self._paces[site], Breaker(self._config.cooldown))
            host.is_one_of_many, self.hosts[origin] = scope.has_several_sites, host
        return self.hosts[origin]

    def restore(self, notes: Notes, is_ruled_out: Callable[[str], bool]) -> None:
        if start_page := notes.get("start_page"):
            self.home = self.host(start_page)
            self.home.worked(start_page)
        for name, value in notes.items():
            kind, _, origin = name.partition(" ")
            if kind == "outages":
                self.host(origin + "/").breaker.outages = value
            elif kind == "paused":
                self.host(origin + "/").pace.paused_until = value
            elif kind == "good":
                for url in (*value[:1], *filterfalse(is_ruled_out, value[1:])):
                    self.host(url).worked(url)

    async def send(
        self, request: Request, download: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """Download the request when its turn comes, and once more if the connection was stale."""
        try:
            return await self._send(request, download)
        except StaleConnectionError:
            # Here and not in the handler, so that the second request is paced too.
            request.meta[FRESH_CONNECTION] = True
            return await self._send(request, download)

    async def _send(
        self, request: Request, download: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        host, fleet = self.host(request.url), self._ledger.fleet
        ticket = uuid.uuid4().hex if fleet else ""
        cancellation = request.meta.get(CANCELLATION) or Cancellation()
        await self._wait_for_turn(host, ticket, request.meta.get(ROLE, ""), cancellation)
        request.meta[SENT_AT] = sent_at = time.time()
        host.unanswered_since = host.unanswered_since or sent_at
        try:
            async with self._deadline(host, cancellation):
                response = await download(request)
        except BaseException as error:
            if is_interruption(error):
                raise
            if self._waiting.is_closed:
                raise StoppingError from None
            if cancellation.is_abandoned:
                raise AbandonedError from None
            if host.given_up:
                raise FailedError(host.given_up) from None
            if isinstance(error, StaleConnectionError):
                raise
            if isinstance(error, ProxyDownError) and CRAWLS_PROXY in request.meta:
                host.unanswered_since = 0.0  # the host has not been asked
                raise
            if fleet and not host.has_responded:
                await self._load_good_urls(host)
            failure = classify(error, host.has_responded)
            self._saw_failure(host, request, failure)
            if isinstance(error, Exception):
                raise
            raise FailedError(failure) from error  # Scrapy would lose it, and wait for ever
        else:
            await self._saw_response(host, request, response)
            return response
        finally:
            self._end_turn(host.pace)
            if fleet:
                await fleet.release(host.pace.name, ticket)

    @asynccontextmanager
    async def _deadline(self, host: Host, cancellation: Cancellation) -> AsyncIterator[None]:
        """Run a download under a timeout that `close`, `give_up` or the cancellation may set.

        The timeout is forgotten as soon as the download ends, as setting it then would raise.
        """
        async with asyncio.timeout(0 if cancellation.is_abandoned else None) as deadline:
            self._deadlines[deadline] = host
            cancellation.deadline = deadline
            try:
                yield
            finally:
                del self._deadlines[deadline]
                cancellation.deadline = None

    async def confirm_health(self, host: Host, up_since: float) -> None:
        """Wait until the host is known to be up or down. Probe it if no success is that recent."""
        if host.breaker.last_success < up_since:
            self._prober.watch(host)
        while host.watch and host.breaker.state is State.CLOSED:
            await self._waiting.for_change(site=host.pace.site)

    def probe(self, host: Host) -> None:
        """Hold back the host's requests until it has answered one for a known-good page."""
        self._prober.watch(host)

    def check(self, host: Host) -> None:
        """Hold back the host's requests until a probe finds a known-good page unchanged."""
        self._prober.watch(host, examines=True)

    def give_up(self, host: Host, cause: str = "", limit: float | None = None) -> None:
        """Give a host up, which fails its URLs.

        In a crawl of one site, a host that has served pages ends the run instead.
        """
        limit = self._config.outage_timeout if limit is None else limit
        cause = cause or host.last_error
        # The start URL may only redirect to its twin, which another worker may have followed.
        stands_for_home = host.pace is self.home.pace and not self.home.good_urls
        if not host.is_one_of_many and (host is self.home or host.good_urls or stands_for_home):
            self._stop(ending.site_down(host.origin, limit, cause))
            self.close()
        elif not host.given_up:
            detail = f"{host.origin} stayed down for {limit:g} s ({cause})"
            host.given_up = Failure(Reason.HOST_DOWN, detail, transient=True, is_last=True)
            logger.warning("%s, so the crawl goes on without it.", detail)
            for deadline, its_host in self._deadlines.items():
                if its_host is host and not deadline.expired():
                    deadline.reschedule(0)
            self._waiting.wake(host.pace.site)

    def hindrance(self) -> str:
        """Return what pauses or slows the crawl, or ""."""
        now = time.time()
        if obstacles := [found for host in self.hosts.values() if (found := host.obstacle(now))]:
            which = f" for {counted(len(obstacles), 'host')}" * self._scope.has_several_sites
            return f"paused{which}: {obstacles[0]}"
        if (fleet := self._ledger.fleet) and fleet.trouble:
            return f"paused: {fleet.trouble}"
        if self._scope.has_several_sites:
            return ""
        pace = self.home.pace
        if pace.throttle.slowed:
            spacing = pace.throttle.spacing
            rate = f" and {1 / spacing:.3g} a second" if spacing else ""
            return f"slowed to {pace.throttle.limit} at once{rate}, as the site is struggling"
        return f"one request in {pace.crawl_delay:g} s, by Crawl-delay" if pace.crawl_delay else ""

    def close(self) -> None:
        """Refuse further requests, and give those in flight a short time to finish."""
        if not self._waiting.is_closed:
            for deadline in self._deadlines:
                if not deadline.expired():
                    deadline.reschedule(asyncio.get_running_loop().time() + _GRACE)
            self._waiting.close()

    async def _load_good_urls(self, host: Host) -> None:
        """Load other workers' known-good pages, so that this one too waits out an outage."""
        for url in await self._ledger.read_note("good " + host.origin) or ():
            host.worked(url)

    async def _wait_for_turn(
        self, host: Host, ticket: str, role: str, cancellation: Cancellation
    ) -> None:
        pace, fleet = host.pace, self._ledger.fleet
        while True:
            if self._waiting.is_closed:
                raise StoppingError
            if cancellation.is_abandoned:
                raise AbandonedError
            if host.given_up:
                raise FailedError(host.given_up)
            if role == ELSEWHERE and pace.paused_until > time.time():
                raise FailedError(_PAUSED)  # it would hold up work that can go on
            if (wait := self._time_to_wait(host, role)) > 0:
                await self._waiting.for_change(wait, pace.site)
                continue
            await self._connections.acquire()
            # Anything may have changed while all connections were in use.
            is_over = self._waiting.is_closed or host.given_up
            is_due = not is_over and self._time_to_wait(host, role) <= 0
            pace.open += 1
            if is_due and (not fleet or await self._fleet_permits(host, ticket, role)):
                break
            self._end_turn(pace)  # a probe may have found no room meanwhile
        pace.last_start = time.time()
        if self._config.delay:
            jitter = self._config.delay_jitter
            pace.delay = self._config.delay * (1 + random.uniform(-jitter, jitter))

    def _time_to_wait(self, host: Host, role: str) -> float:
        pace = host.pace
        if (host.watch and not role) or pace.open >= pace.throttle.limit:
            return math.inf
        # In a fleet, Redis keeps the spacing.
        spaced = pace.fleet_busy_until if self._ledger.fleet else pace.last_start + pace.spacing
        return max(spaced, pace.paused_until) - time.time()

    def _end_turn(self, pace: Pace) -> None:
        pace.open -= 1
        self._connections.release()
        self._waiting.wake(pace.site)

    async def _fleet_permits(self, host: Host, ticket: str, role: str) -> bool:
        pace, fleet = host.pace, self._ledger.fleet
        assert fleet
        permit = await fleet.permit(
            pace.name, host.origin, ticket, pace.spacing, pace.crawl_delay, probe=bool(role)
        )
        if permit.host_is_down:
            host.reported_down_at = time.time()
        if permit.host_is_down and not role:
            host.last_error = host.last_error or "as another worker found"
            host.has_responded = True
            self.check(host)
        if role == ELSEWHERE and permit.wait > _LONGEST_SPACING_ELSEWHERE + pace.spacing:
            pace.paused_until = time.time() + permit.wait
        if permit.wait:
            pace.fleet_busy_until = time.time() + min(permit.wait, 1.0)
        elif self._waiting.is_closed or time.time() < pace.paused_until:
            await fleet.release(pace.name, ticket)
            return False
        return not permit.wait

    async def _saw_response(self, host: Host, request: Request, response: Response) -> None:
        now, sent_at, pace = time.time(), request.meta[SENT_AT], host.pace
        host.has_responded = True
        address = response.ip_address
        is_direct = LEASE in request.meta and not request.meta.get("proxy")
        if address and address != host.address and is_direct:
            host.address = address
            await self._ledger.note(SERVED_FROM + realm_of_address(address).name, True)
        if response.status not in self.retry_statuses and not is_rate_limited(response):
            host.unanswered_since = 0.0
            if response.status == 403 and host.limits_by_banning:
                host.limits_by_banning = pace.throttle.banned(
                    sent_at, now, parse_url(request.url).section
                )
            elif ROLE not in request.meta:
                host.breaker.succeeded(sent_at)
                latency = request.meta.get("download_latency", now - sent_at)
                reading = max(0.0, now - sent_at - latency)
                was_refused, section = FAILED_AT in request.meta, parse_url(request.url).section
                pace.throttle.served(latency, now, reading, was_refused, section)
                # A probe will repeat this request, and with cookies.
                is_repeatable = request.meta.get(HTML_ONLY) and GUEST not in request.meta
                if response.status == 200 and is_repeatable:
                    await self._note_good_url(host, request.url, now)
            return
        self._saw_failure(host, request, status_failure(response.status, [response.status]))
        asked, date = (header(response.headers, name) for name in ("Retry-After", "Date"))
        seconds = retry_after(asked, date, now)
        if seconds and (seconds := min(seconds, self._config.retry_after_max)):
            if now >= pace.paused_until:
                logger.info("Pausing %s for %g s, as its Retry-After asks", pace.name, seconds)
            pace.paused_until = max(pace.paused_until, now + seconds)
            if self._ledger.fleet:
                await self._ledger.fleet.pause(pace.name, seconds)
            else:
                await self._ledger.note("paused " + host.origin, pace.paused_until)

    async def _note_good_url(self, host: Host, url: str, now: float) -> None:
        host.worked(url)
        if now > host.noted_at + _SECONDS_A_NOTE:
            host.noted_at = now
            urls = [host.front_page, *host.good_urls.values()]
            await self._ledger.note("good " + host.origin, urls)

    def _saw_failure(self, host: Host, request: Request, failure: Failure) -> None:
        if not failure.transient:
            return
        host.last_error, host.failed_at = failure.detail, time.time()
        if ROLE in request.meta:
            return
        # A URL that has failed while others worked is no evidence against the host.
        is_own_fault = request.meta.get(FAILED_AT, math.inf) < host.breaker.last_success
        now, throttle = time.time(), host.pace.throttle
        if (
            failure.may_be_limiter
            and host.has_responded
            and (throttle.blames_load or not is_own_fault)
        ):
            slow_down = throttle.refused if failure.status in (403, 429) else throttle.unavailable
            slow_down(request.meta[SENT_AT], now, parse_url(request.url).section)
        if not is_own_fault and host.breaker.failed(now):
            self._prober.watch(host)
