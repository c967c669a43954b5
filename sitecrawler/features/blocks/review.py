"""Finds the URLs that were refused because of the crawler, and retries them.

`RefusalReview.run` is called each time that the queue is empty. It has two steps.

The survey reads the ledger, if anything new was committed, and groups the URLs by pattern. The URLs
that prove to be blocked join the group `BLOCKED`, which makes the crawl incomplete:

- URLs that gave one interstitial are blocked if they make a section of the site. A single URL is
  blocked if it gave a sign-in or consent page, and is a start URL or a later page of a list.
- URLs that gave a 403 or the like are blocked if their pattern has also been served, and the times
  or a probe show a quota or a rate limit. A later page of a list is always blocked.

The retry requeues a batch of each site's blocked URLs, since the site may relent. The queue then
empties, and the next call sees how the batch did:

- If all of it was served, the next batch is twice as large and goes at once.
- Otherwise the next batch is the one URL with the fewest tries, after a wait that doubles.
- Once the waits since a URL was last served would pass a limit, the review gives up. The limit is
  longer for a rate limiter.

A rate-limited URL that is refused again returns to `BLOCKED` by itself, so the survey is skipped
after a batch of only those. A blocked URL that was stored as a page has to wait for a resume.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.blocks.facts import facts_of
from sitecrawler.features.blocks.refusals import (
    LEAST_FOR_A_SECTION,
    Served,
    continues_a_list,
    is_a_quota,
    is_a_section,
    pattern_of,
    requested_at,
)
from sitecrawler.features.blocks.report import FIRST_BLOCKED
from sitecrawler.features.blocks.symptoms import Symptoms, sum_symptoms
from sitecrawler.ledger import results
from sitecrawler.ledger.notes import notes_by_site
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import BLOCKED, READ, REFUSED, Entry, Outcome, Purpose
from sitecrawler.net.redirects import PERMANENT_STATUSES
from sitecrawler.page.access import is_for_signing_in
from sitecrawler.page.interstitials import CONSENT, UNKNOWN_KIND, interstitial_named_by, leads_back
from sitecrawler.page.summary import PATIENCE, is_a_download, is_ban
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted
from sitecrawler.utils.url_keys import url_id
from sitecrawler.utils.urls import parse_url

# In cool-downs. At the default of a second, that outlasts a limit which counts by the minute.
_PATIENCE_WITH_A_LIMITER = 63
_LONGEST_WAIT = 16
_MOST_PATTERNS_PROBED = 20
_MOST_HOPS = 10


class _Interstitial(NamedTuple):
    """A page that may have been served in a URL's place."""

    is_named: bool  # its status, address or words say that it is for signing in or consenting
    fingerprint: str = ""


@dataclass
class _Retries:
    """How the retries of one site's blocked URLs stand."""

    batch: set[str] = field(default_factory=set)
    waited: int = 0  # cool-downs since a blocked URL was last served


class RefusalReview:
    """The review of refused URLs, with the state of its retries."""

    def __init__(self, crawl: SiteCrawl, symptoms: Mapping[str, Symptoms]) -> None:
        arguments = crawl.arguments
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._prober = crawl.prober
        self._config = crawl.config
        self._scope = arguments.scope
        self._symptoms = symptoms  # by site
        # A session judges sign-in pages itself. In a list that is only checked, they are results.
        self._checks_interstitials = arguments.follow and not arguments.credentials.claim_a_session
        self._reads_documents = bool(arguments.get("documents"))
        self._surveyed_at = 0  # in URLs committed
        # By site, whether each pattern proved to be limited.
        self._probed = defaultdict[str, dict[str, bool]](dict)
        self._retries = defaultdict[str, _Retries](_Retries)
        self._is_retrying_only_limited = False
        self._tries: Counter[str] = Counter()

    async def run(self) -> bool:
        """Survey the refusals, requeue a batch, and return whether there is more to fetch."""
        # A limiter's refusal stays in its group, but an interstitial has to be recognised again.
        if self._frontier.committed > self._surveyed_at and not self._is_retrying_only_limited:
            self._surveyed_at = self._frontier.committed
            is_refused = any(each.group == REFUSED for each in await self._frontier.tally())
            if is_refused or await self._has_seen_interstitial():
                await self._survey()
        if await self._retry_blocked():
            return True
        was_tried, self._is_retrying_only_limited = self._is_retrying_only_limited, False
        return was_tried and await self.run()

    async def _has_seen_interstitial(self) -> bool:
        if not self._checks_interstitials:
            return False
        if any(each.has_seen_interstitial for each in self._symptoms.values()):
            return True
        notes = await self._ledger.notes()
        noted = map(sum_symptoms, [notes, *notes_by_site(notes).values()])
        return any(each.has_seen_interstitial for each in noted)

    async def _survey(self) -> None:
        """Move the URLs that prove to be blocked to the group `BLOCKED`."""
        served: dict[str, Served] = {}
        forbidden = defaultdict[str, list[Entry]](list)
        behind = defaultdict[tuple[str, _Interstitial], list[Entry]](list)
        at_start = set[str]()
        async for entries in self._ledger.entries():
            for entry in entries:
                if entry.purpose is not Purpose.PAGE or "as_guest" in entry.facts:
                    continue
                if entry.is_start:
                    at_start.add(facts_of(entry).get("likeness", ""))
                if self._checks_interstitials and (
                    interstitial := await self._interstitial_at(entry)
                ):
                    behind[pattern_of(entry.url), interstitial].append(entry)
                elif entry.group == REFUSED and entry.facts.get("status") != 401:
                    forbidden[pattern_of(entry.url)].append(entry)
                if entry.outcome in READ:
                    page, pattern = Served(requested_at(entry), entry.url), pattern_of(entry.url)
                    served[pattern] = max(page, served.get(pattern, page))
        blocked = []
        for (_, interstitial), group in behind.items():
            # What the start URL gives too is an app's shell, or blocks the whole site.
            is_whole = is_a_section(group) and (
                interstitial.is_named or interstitial.fingerprint not in at_start
            )
            for entry in group:
                was_blocked = "is_walled" in entry.facts
                if (
                    is_whole
                    or was_blocked
                    or (interstitial.is_named and await self._hides_more(entry))
                ):
                    facts_of(entry)["is_walled"] = True
                    blocked.append(entry)
        for pattern, group in forbidden.items():
            is_whole = pattern in served and await self._is_limited(pattern, group, served[pattern])
            for entry in (each for each in group if is_whole or continues_a_list(each)):
                facts_of(entry).update({"wall": Reason.BLOCKED, "is_limited": True})
                blocked.append(entry)
        await self._frontier.revise(
            (each, results.Blocked(each.reason, BLOCKED)) for each in blocked
        )

    async def _interstitial_at(self, entry: Entry) -> _Interstitial | None:
        """Return what was served in the URL's place, if that may be an interstitial."""
        # A site may keep its files for members and hide no page, unless the files are to be rows.
        if is_a_download(entry.url) and not self._reads_documents:
            return None
        if entry.is_start and "asks" in entry.facts:  # asking again could lock the account
            return None
        if entry.outcome is Outcome.BROKEN and entry.group in (REFUSED, BLOCKED):
            return _Interstitial(is_named=True) if _asks_to_sign_in(entry) else None
        end = entry
        for _ in range(_MOST_HOPS):
            if end.outcome is Outcome.REDIRECT:
                end = await self._ledger.get(end.facts["target"]) or entry
        kind = facts_of(end).get("gate", "") * (end.outcome in READ)
        is_redirect = end is not entry and end.outcome is not Outcome.BROKEN
        if not (kind or is_redirect) or _names_an_interstitial(entry):
            return None
        if is_redirect and _names_an_interstitial(end):
            return _Interstitial(is_named=True)
        is_named, is_sent_there = kind not in ("", UNKNOWN_KIND), leads_back(end.url, entry.url)
        is_temporary = is_redirect and entry.facts["hops"][-1]["status"] not in PERMANENT_STATUSES
        returns_afterwards = is_sent_there and is_temporary
        if (kind and is_sent_there) or (returns_afterwards and end.reason is Reason.OFF_SITE):
            return _Interstitial(is_named, parse_url(end.url).without_query)
        if kind or (returns_afterwards and end.outcome in READ):
            return _Interstitial(
                is_named, facts_of(end).get("likeness") or end.facts.get("original", end.id)
            )
        return None

    async def _hides_more(self, entry: Entry) -> bool:
        """Return whether more pages are likely to lie behind this one URL."""
        if entry.is_start:
            return not entry.is_page
        if not continues_a_list(entry):
            return False
        # A list may have a box to sign in with on each of its pages.
        before = await self._ledger.get(url_id(entry.referrer))
        return entry.outcome not in READ or not before or "gate" not in before.facts

    async def _is_limited(self, pattern: str, refused: list[Entry], last: Served) -> bool:
        """Return whether a pattern's 403s come from a quota or a rate limit.

        They are the URLs' own if one comes again while a page of the pattern is still served.
        """
        if is_a_quota(refused, last):
            return True
        probed = self._probed[self._scope.site_at(last.url)]
        if pattern not in probed and len(probed) < _MOST_PATTERNS_PROBED:
            is_served = (await self._prober.summarize(refused[0].url, False)).is_page
            is_limited = is_served or is_ban(await self._prober.summarize(last.url, False))
            probed[pattern] = is_limited
        return probed.get(pattern, False)

    async def _retry_blocked(self) -> bool:
        """Requeue each site's next batch of blocked URLs. Return False if none has one."""
        blocked = [each async for entries in self._ledger.in_group(BLOCKED) for each in entries]
        if blocked:
            await self._ledger.note(FIRST_BLOCKED, min(each.url for each in blocked))
        due: dict[str, list[Entry]] = {site: [] for site in self._retries}
        for entry in blocked:
            if entry.outcome not in READ and not entry.callback:
                due.setdefault(self._scope.site_of(entry), []).append(entry)
        batches = [self._next_batch(site, entries) for site, entries in due.items()]
        if not (retried := [entry for batch, _ in batches for entry in batch]):
            return False
        self._is_retrying_only_limited = all(map(_is_rate_limited, retried))
        for batch, delay in batches:
            await self._frontier.forget_responses(batch)
            await self._frontier.requeue(batch, delay)
        self._frontier.changed.set()
        return True

    def _next_batch(self, site: str, due: list[Entry]) -> tuple[list[Entry], float]:
        """Return the URLs of a site to retry and the delay. There are none once time is up."""
        retries, cooldown = self._retries[site], self._config.cooldown
        still_blocked = retries.batch & {each.id for each in due}
        if still_blocked != retries.batch:
            retries.waited = 0
        is_serving = bool(retries.batch) and not still_blocked
        wait = 0 if is_serving else min(retries.waited + 1, _LONGEST_WAIT)
        is_many = sum(map(_is_rate_limited, due)) >= LEAST_FOR_A_SECTION
        is_many = is_many or any("is_limited" in each.facts for each in due)
        patience = _PATIENCE_WITH_A_LIMITER if is_many else PATIENCE
        total = retries.waited + wait
        if not due or total > patience or total * cooldown > self._config.outage_timeout:
            retries.batch = set()
            return [], 0
        due.sort(key=lambda each: self._tries[each.id])
        batch = due[: 2 * len(retries.batch) if is_serving else 1]
        retries.batch, retries.waited = {each.id for each in batch}, total
        self._tries.update(retries.batch)
        if delay := wait * cooldown:
            who = site if self._scope.has_several_sites else "The site"
            logger.info(
                "%s has blocked %s. Asking again in %g s", who, counted(len(due), "URL"), delay
            )
        return batch, delay


def _is_rate_limited(blocked: Entry) -> bool:
    return blocked.facts.get("wall") == Reason.BLOCKED


def _asks_to_sign_in(refused: Entry) -> bool:
    return refused.facts.get("status") == 401 or refused.facts.get("wall") == Reason.SIGN_IN


def _names_an_interstitial(entry: Entry) -> bool:
    """Return whether the URL is that of a sign-in or consent page.

    A URL that speaks of cookies does not count if it gave an ordinary page.
    """
    is_ordinary = entry.outcome in READ and "gate" not in entry.facts
    is_consent = interstitial_named_by(entry.url) == CONSENT and not is_ordinary
    return is_consent or is_for_signing_in(entry.url, ())
