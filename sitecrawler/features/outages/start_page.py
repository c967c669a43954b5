"""Waits out a start page that reads like a notice, when there is no known-good page to probe."""

import logging
import time

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.outages.held import MOST_NOTICE_LINKS
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.hosts import SHORT_OUTAGE
from sitecrawler.net.retry import Failure
from sitecrawler.page.summary import PATIENCE, Notice, ResponseSummary

_LONGEST_WAIT = 30.0


class StartNotices:
    """The wait for each host whose start page gives a notice, which may end in giving it up."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._prober = crawl.prober
        self._pacer = crawl.pacer
        self._robots = crawl.robots
        self._config = crawl.config
        self._waiting_since: dict[str, float] = {}  # by origin

    async def wait_for(self, summary: ResponseSummary) -> float:
        """Return the seconds until the start page is fetched again, or 0 to accept it."""
        host, config = self._pacer.host(summary.url), self._config
        served = summary.served or summary
        has_menu = summary.own_links(()) > MOST_NOTICE_LINKS
        if has_menu and not await self._prober.is_everywhere(served):
            return 0
        since = self._waiting_since.setdefault(host.origin, time.time())
        waited, limit = time.time() - since, config.outage_timeout
        if self._pacer.shortens_outages:
            limit = SHORT_OUTAGE
        host.last_error = f"it answers with {summary.describe()}"
        if summary.notice is not Notice.DOWNTIME:  # a challenge or an empty page may never end
            limit = min(PATIENCE * config.cooldown, limit)
        if waited < limit:
            host.log(logging.WARNING, "Waiting for %s: %s", host.origin, host.last_error)
            self._robots.forget(host)  # robots.txt got the same notice
            return min(waited + config.cooldown, _LONGEST_WAIT, limit - waited)
        if summary.notice is not Notice.DOWNTIME and not await self._prober.is_everywhere(served):
            return 0
        hint = ", which looks like a bot wall" * (summary.notice is Notice.CHALLENGE)
        if host.is_one_of_many:  # the others go on without it
            host.given_up = Failure(Reason.UNAVAILABLE, host.last_error + hint, True, is_last=True)
        else:
            self._pacer.give_up(self._pacer.home, host.last_error + hint, limit)
        return config.cooldown
