"""What becomes of a URL whose request failed: another attempt, a finding or a dead letter."""

import asyncio
import random
import time

from sitecrawler.frontier.frontier import Run
from sitecrawler.model.reasons import SETTINGS_BEHIND, Outcome, Reason
from sitecrawler.model.records import DEAD_LETTERS, REFUSED, Entry
from sitecrawler.policy.retry import Failure
from sitecrawler.policy.urls import without_idle_parts
from sitecrawler.stages.admit import offer_usual_sitemap
from sitecrawler.utils.log import logger

# Outages excuse attempts, but a URL that brings the host down each time must end too.
_MOST_EXCUSED = 15
_NOT_BROKEN = (Reason.TOO_LARGE, Reason.TOO_NESTED, Reason.DROPPED, Reason.ROBOTS, Reason.NOT_HTML)


async def fail(run: Run, entry: Entry, failure: Failure, sent_at: float = 0) -> None:
    if not failure.transient:
        await conclude(run, entry, failure)
        return
    backoff, host = run.config.backoff, run.pacer.host(entry.url)
    failed_at = sent_at if host.breaker.excuses(sent_at) else time.time()
    attempts = entry.facts.setdefault("attempts", [])
    attempts.append({"at": failed_at, "error": failure.detail})

    def used() -> int:
        return sum(not host.breaker.excuses(attempt["at"]) for attempt in attempts)

    if used() >= backoff.attempts > 1:
        await run.pacer.make_sure(host, up_since=attempts[-2]["at"])
    if used() >= backoff.attempts or len(attempts) >= backoff.attempts + _MOST_EXCUSED:
        await conclude(run, entry, failure)
        return
    entry.due = backoff.wait(max(1, used()), random.random())
    entry.facts["detail"] = failure.detail
    logger.debug("Retrying %s in %.2f s: %s", entry.url, entry.due, failure.detail)
    run.crawler.stats.inc_value("retry/count")
    await run.commit(entry.conclude(Outcome.WAITING, failure.reason))
    asyncio.get_running_loop().call_later(entry.due + 0.002, run.changed.set)


async def conclude(run: Run, entry: Entry, failure: Failure) -> None:
    """Record a failure as final. One that might not recur makes a dead letter."""
    if await _retry_untagged(run, entry, failure):
        return
    reason, facts = failure.reason, entry.facts
    facts["detail"] = failure.detail
    if failure.status:
        facts["status"] = failure.status
    if not facts.get("sitemap"):
        run.symptoms.saw_error(failure.status, redirected="hops" in facts)
    if failure.transient:
        facts.setdefault("attempts", [{"at": time.time(), "error": failure.detail}])
        logger.warning("Dead letter %s: %s (%s)", entry.url, reason, failure.detail)
        entry.conclude(Outcome.DEAD, reason, DEAD_LETTERS)
    else:
        entry.penalty = 0  # it has had its turn, however it is found again
        outcome = Outcome.SKIPPED if reason in _NOT_BROKEN else Outcome.BROKEN
        if facts.get("sitemap") and not entry.referrer and outcome is Outcome.BROKEN:
            outcome, reason = Outcome.SKIPPED, Reason.NO_SITEMAP  # it was only a guess
        if reason in (Reason.TOO_LARGE, Reason.TOO_NESTED):
            logger.warning("Skipped %s: %s (%s)", entry.url, reason, failure.detail)
        group = reason if reason in SETTINGS_BEHIND else REFUSED * (failure.status in (401, 403))
        entry.conclude(outcome, reason, group)
    await offer_usual_sitemap(run, entry)
    await run.commit(entry)


async def _retry_untagged(run: Run, entry: Entry, failure: Failure) -> bool:
    """One record stands for all spellings, so a stale session id must not settle it."""
    plain = without_idle_parts(entry.url)
    if failure.reason not in (Reason.HTTP_ERROR, Reason.ROBOTS) or plain == entry.url:
        return False
    if run.gate.refusal(plain, is_start="start" in entry.facts):
        return False
    # A redirect from that spelling led here, and would again.
    if any(hop["url"] == plain for hop in entry.facts.get("hops", ())):
        return False
    logger.info("%s was refused (%s). Trying %s", entry.url, failure.detail, plain)
    entry.url, entry.due = plain, 0
    await run.commit(entry.conclude(Outcome.WAITING))
    return True
