"""Probes a host that may be down, until it responds or is given up.

This module drives the circuit breaker, whose states are described in `breaker`. A watch is one task
for one host, and while it runs the pacer holds back that host's ordinary requests. It starts when
the breaker's threshold is reached, or on `Pacer.confirm_health` or `Pacer.check`. A host that has
never responded is not watched, so its URLs just use up their attempts.

The watch sends a probe, and after each failure waits for the cooldown and sends another. The probes
rotate through the known-good pages (`Host.probe_url`), so that one broken page cannot keep the
breaker open. Any status that would not be retried counts as success. In a soft outage that is not
enough, so there `Host.examine` makes the probe and judges its content.

The watch ends at the first success, or with `Pacer.give_up` once the outage timeout has passed.
Each change of state is saved in the ledger, and reported to the other workers of a fleet.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from scrapy.crawler import Crawler

from sitecrawler.config.values import Config
from sitecrawler.ledger import ending
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.breaker import State
from sitecrawler.net.failures import StoppingError
from sitecrawler.net.hosts import Examine, Host
from sitecrawler.net.probes import probe, probe_request
from sitecrawler.net.retry import Failure
from sitecrawler.net.waiting import Waiting
from sitecrawler.utils.errors import CrawlError


class HostProber:
    """Runs the watches: the tasks that probe hosts which may be down."""

    def __init__(
        self,
        crawler: Crawler,
        config: Config,
        ledger: Ledger,
        waiting: Waiting,
        give_up: Callable[[Host], None],
        stop: Callable[[ending.Ending], None],
    ) -> None:
        self._crawler = crawler
        self._config = config
        self._ledger = ledger
        self._waiting = waiting
        self._give_up = give_up
        self._stop = stop

    def watch(self, host: Host, examines: bool = False) -> None:
        """Start probing the host. With `examines`, a known-good page has to be unchanged."""
        if host.has_responded and not host.watch and not host.given_up:
            host.watch = asyncio.create_task(self._watch(host, examines))

    async def _watch(self, host: Host, examines: bool) -> None:
        try:
            with contextlib.suppress(StoppingError):
                await self._probe_until_up(host, host.examine if examines else None)
        except CrawlError as error:
            self._stop(ending.from_error(error))
        finally:
            host.watch = None
            self._waiting.wake(host.pace.site)

    async def _probe_until_up(self, host: Host, examine: Examine | None) -> None:
        breaker, failed_probes, began = host.breaker, 0, time.time()
        while True:
            url = host.probe_url(failed_probes)
            is_up = await (examine(failed_probes) if examine else self._probe(url))
            if not examine and not failed_probes:
                host.pace.throttle.probed(is_up)
            if is_up:
                break
            failed_probes += 1
            before = breaker.state
            breaker.probe_failed(time.time())
            self._waiting.wake(host.pace.site)
            await self._announce(
                host, before, f"{host.last_error}; next probe in {breaker.cooldown:g} s"
            )
            left = began + self._config.outage_timeout - time.time()
            if left <= 0 or host.given_up:
                self._give_up(host)
                return
            await self._waiting.sleep(min(breaker.cooldown, left), host)
            breaker.cooled()
            host.log(
                logging.INFO, "Circuit breaker for %s: open -> half-open (probing)", host.origin
            )
        if failed_probes and host.good_urls and not (examine or host.is_being_checked):
            host.worked(url)  # the other known-good pages may have broken
        before = breaker.state
        breaker.probe_succeeded(time.time())
        await self._announce(host, before, "the probe was answered")

    async def _announce(self, host: Host, before: State, cause: str) -> None:
        breaker = host.breaker
        is_open = breaker.state is State.OPEN
        if breaker.state is not before:
            change = f"{before} -> {breaker.state} ({cause})"
            level = logging.WARNING if is_open else logging.INFO
            host.log(level, "Circuit breaker for %s: %s", host.origin, change)
            self._crawler.stats.inc_value(f"sitecrawler/breaker/{breaker.state}")
            await self._ledger.note(f"outages {host.origin}", breaker.outages)
        if fleet := self._ledger.fleet:
            await fleet.report(host.origin, breaker.cooldown if is_open else None)

    async def _probe(self, url: str) -> bool:
        response = await probe(self._crawler, probe_request(url))
        if isinstance(response, Failure):
            return response.reason is Reason.TOO_LARGE
        return response.status not in self._config.retry_statuses
