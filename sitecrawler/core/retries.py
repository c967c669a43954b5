"""What becomes of a URL whose request failed: another attempt, a finding or a dead letter."""

import random
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from sitecrawler.core.frontier import Frontier
from sitecrawler.core.plugin import Plugin
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.reasons import Reason, Trait
from sitecrawler.ledger.records import (
    BLOCKED,
    DEAD_LETTERS,
    REFUSALS,
    REFUSED,
    Attempt,
    Entry,
    Purpose,
)
from sitecrawler.net.retry import Backoff, Failure
from sitecrawler.page.summary import Notice, ResponseSummary
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import without_idle_parts

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


# Attempts during an outage do not count, but a URL that brings the host down each time must end.
_MOST_EXCUSED = 15
_MOST_LIMITED = 8


class Retries:
    """Decides whether a failed request is tried again, and names the result when it is not."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._backoff = crawl.config.backoff
        self._pacer = crawl.pacer
        self._gate = crawl.gate

    async def after(self, entry: Entry, failure: Failure, sent_at: float) -> results.Result:
        if not failure.is_retryable:
            return self.final(entry, failure)
        backoff, host = self._backoff_for(entry), self._pacer.host(entry.url)
        failed_at = sent_at if host.breaker.excuses(sent_at) else time.time()
        attempts = entry.facts.setdefault("attempts", [])
        attempts.append({"at": failed_at, "error": failure.detail})
        is_limited = failure.may_be_limiter and host.pace.throttle.blames_load
        if is_limited and sum("limited" in attempt for attempt in attempts) < _MOST_LIMITED:
            attempts[-1]["limited"] = True

        def used() -> int:
            excuses = host.breaker.excuses
            return sum("limited" not in each and not excuses(each["at"]) for each in attempts)

        if used() >= backoff.attempts > 1:
            await self._pacer.confirm_health(host, up_since=attempts[-2]["at"])
        allowed = backoff.attempts + ("last_try" in entry.facts)
        if used() >= allowed or len(attempts) >= allowed + _MOST_EXCUSED:
            return self.final(entry, failure)
        if entry.meta.get("dont_retry"):  # not even after an outage
            return self.final(entry, failure)
        delay = backoff.wait(max(1, used()), random.random())
        entry.facts["detail"] = failure.detail
        logger.debug("Retrying %s in %.2f s: %s", entry.url, delay, failure.detail)
        self._crawl.crawler.stats.inc_value("retry/count")
        return results.Retry(failure.reason, delay=delay)

    def final(self, entry: Entry, failure: Failure) -> results.Result:
        """Return the result of a URL's last attempt. A transient failure makes a dead letter."""
        if plain := self._untagged(entry, failure):
            logger.debug("%s was refused (%s). Trying %s", entry.url, failure.detail, plain)
            entry.url = plain
            return results.Retry()
        reason, facts = failure.reason, entry.facts
        facts["detail"] = failure.detail
        if failure.status:
            facts["status"] = failure.status
        self._crawl.plugins.collect(Plugin.on_failure, entry, failure)
        is_blocked = entry.is_blocked
        if failure.transient and not entry.is_long_shot:
            facts.setdefault("attempts", [{"at": time.time(), "error": failure.detail}])
            # A URL on its last try has had its warning, and so has a host that is given up.
            log = (
                logger.debug
                if "last_try" in facts or reason is Reason.HOST_DOWN
                else logger.warning
            )
            log("Gave up on %s: %s (%s)", entry.url, reason, failure.detail)
            return results.Dead(reason, BLOCKED if is_blocked else DEAD_LETTERS)
        entry.penalty = 0  # so that no other link to it queues it again
        if Trait.GAP in reason.traits:
            logger.warning("Skipped %s: %s (%s)", entry.url, reason, failure.detail)
        is_reviewed = reason.settings or reason in (Reason.SIGN_IN, Reason.SIGNED_OUT)
        group = reason if is_reviewed else REFUSED * (failure.status in REFUSALS)
        if Trait.NO_FAULT in reason.traits:
            return results.Skipped(reason, group)
        return broken(entry, reason, BLOCKED if is_blocked else group)

    def gave_notice(self, entry: Entry, notice: ResponseSummary) -> results.Result:
        """Make a dead letter of a URL that kept giving a notice while its host was up."""
        detail = f"it answered with {notice.describe()}"
        attempt: Attempt = {"at": time.time(), "error": detail}
        entry.facts["attempts"] = [*entry.facts.get("attempts", [attempt]), attempt]
        if notice.notice is Notice.CHALLENGE:
            entry.facts["wall"] = Reason.BLOCKED
        return self.final(entry, Failure(Reason.UNAVAILABLE, detail, transient=True))

    def _backoff_for(self, entry: Entry) -> Backoff:
        retries = entry.meta.get("max_retry_times")
        if isinstance(retries, int):
            return replace(self._backoff, attempts=1 + max(0, retries))
        return self._backoff

    def _untagged(self, entry: Entry, failure: Failure) -> str | None:
        """Return the URL without its session id or tracking tags, if those may have failed it."""
        plain = without_idle_parts(entry.url)
        if failure.reason not in (Reason.HTTP_ERROR, Reason.ROBOTS) or plain == entry.url:
            return None
        if "verbatim" in entry.facts:
            return None
        if entry.purpose is Purpose.REQUEST or self._gate.refusal(plain, is_start=entry.is_start):
            return None
        # A redirect from that spelling led here, and would again.
        return None if any(hop["url"] == plain for hop in entry.facts.get("hops", ())) else plain


def broken(entry: Entry, reason: Reason, group: str = "") -> results.Result:
    if entry.is_guess:
        return results.Skipped(Reason.NO_SITEMAP, group)
    if "earlier" in entry.facts and not entry.linked and entry.facts.get("status") in (404, 410):
        return results.Skipped(Reason.GONE)  # nothing links to it, so nothing is broken
    if "guessed" in entry.facts and not entry.linked:
        return results.Skipped(Reason.WRONG_GUESS, group or Reason.WRONG_GUESS)
    return results.Broken(reason, group)


async def give_last_tries(frontier: Frontier, records: Records) -> None:
    """Requeue the dead letters once, since what failed earlier may work by the end of the crawl."""
    async for entries in records.in_group(DEAD_LETTERS):
        due = list(filter(_deserves_a_last_try, entries))
        for entry in due:
            entry.facts["last_try"] = True
        await frontier.revise((entry, results.Retry(entry.reason)) for entry in due)


def _deserves_a_last_try(entry: Entry) -> bool:
    # A single attempt means that no more were wanted. A spider's errback has had the failure.
    was_retried = len(entry.facts.get("attempts", ())) > 1
    is_settled = "last_try" in entry.facts or "request" in entry.facts or entry.is_start
    return was_retried and not is_settled and entry.reason is not Reason.HOST_DOWN
