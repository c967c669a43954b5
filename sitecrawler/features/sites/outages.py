"""Gives up the sites that are down, once they are all that the crawl is waiting for.

While other sites have work, waiting costs nothing, and a host has the whole outage timeout.
"""

import time
from collections.abc import Mapping

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.ledger.records import Purpose
from sitecrawler.net.breaker import State
from sitecrawler.net.hosts import SHORT_OUTAGE, Host

# In seconds: for a host that has served pages, and for one that has never responded at all.
_AFTER_PAGES = 30.0
_SILENCE = 20.0
# A rate limiter's pause is waited out, and a longer one is taken for maintenance.
_LONGEST_PAUSE = 120.0
# Beyond so many hosts that are down, waiting does cost, since their leases are in memory.
_MOST_DOWN = 200
_IDLE = 1.0  # seconds with no other work, since there may be none for a moment in mid-crawl


class Patience:
    """Watches whether hosts that are down are all that is left, and then gives them up."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._pacer = crawl.pacer
        self._frontier = crawl.frontier
        self._worked_at = time.time()  # when the crawl last had other work

    def check(self) -> None:
        pacer, now = self._pacer, time.time()
        # Checks of other sites have their own rules for a host that is down.
        busy = {
            "" if entry.purpose is Purpose.CHECK else pacer.host(entry.url).origin
            for entry in self._frontier.leases.values()
        }
        hosts = (host for host in pacer.hosts.values() if host.watch or host.origin in busy)
        outages = {host.origin: outage for host in hosts if (outage := _outage_of(host, now))}
        for host in map(pacer.hosts.get, busy - outages.keys()):
            # Timeouts one after another would take minutes to add up to a probe.
            if host and 0 < host.unanswered_since < host.failed_at - _AFTER_PAGES:
                pacer.probe(host)
        if not outages or self._is_our_network_down(outages):
            self._worked_at = now
            return
        if busy - outages.keys():
            self._worked_at = now
        if now < self._worked_at + _IDLE and len(outages) <= _MOST_DOWN:
            return
        for origin, (since, patience) in outages.items():
            host = pacer.hosts[origin]
            if now - since >= patience + 2 * host.pace.crawl_delay:
                pacer.give_up(host, host.last_error or "it did not respond", round(now - since))

    def _is_our_network_down(self, outages: Mapping[str, tuple[float, float]]) -> bool:
        """Return whether all hosts are down, or several went down after the last success at any."""
        hosts = self._pacer.hosts
        if len(outages) == len(hosts):
            return True
        last_success = max(each.breaker.last_success for each in hosts.values())
        began = (since for origin, (since, _) in outages.items() if hosts[origin].good_urls)
        return sum(since >= last_success for since in began) > 1


def _outage_of(host: Host, now: float) -> tuple[float, float] | None:
    """Return since when a host has been down and how long to wait for it, or None if it is not."""
    breaker, pause = host.breaker, host.pace.paused_until - now
    is_closed = breaker.state is State.CLOSED
    if host.given_up or (0 < pause <= _LONGEST_PAUSE and is_closed and not host.awaits_robots):
        return None
    if not host.good_urls or host.awaits_robots:
        if 0 < host.unanswered_since <= host.failed_at:
            return host.unanswered_since, SHORT_OUTAGE
        if host.unanswered_since and not host.has_responded:
            return host.unanswered_since, _SILENCE
    if not is_closed or pause > 0 or (host.watch and breaker.failing_since):
        return breaker.failing_since or host.failed_at or now, _AFTER_PAGES
    return None
