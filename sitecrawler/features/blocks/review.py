"""Finds the URLs that were refused because of the crawler, and comes back to them later.

Once the queue is empty, the refused URLs are compared with those that were served. The ones that
prove to be blocked join the group `BLOCKED`, which makes the crawl incomplete. The site may relent,
so they are asked for again: one at a time with growing waits while it refuses, and in growing
batches while it serves. Those that were stored as pages have to wait for a resume.
"""

from collections import defaultdict
from typing import NamedTuple

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.prober import Prober
from sitecrawler.features.blocks.facts import facts_of
from sitecrawler.features.blocks.refusals import (
    LEAST_FOR_A_SECTION,
    Served,
    asked_at,
    continues_a_list,
    is_a_quota,
    is_a_section,
    pattern_of,
)
from sitecrawler.features.blocks.report import FIRST_BLOCKED
from sitecrawler.features.blocks.symptoms import Symptoms, symptoms_of
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import BLOCKED, READ, REFUSED, Entry, Outcome, Purpose
from sitecrawler.net.redirects import PERMANENT_STATUSES
from sitecrawler.page.access import is_for_signing_in
from sitecrawler.page.interstitials import CONSENT, INTERSTITIAL, leads_back, wall_named_by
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


class _Wall(NamedTuple):
    """What may have answered in a URL's place."""

    is_named: bool  # its status, address or words say that it is for signing in or consenting
    likeness: str = ""


class RefusalReview:
    """Reviews the refused URLs each time that the queue is empty."""

    def __init__(
        self,
        frontier: Frontier,
        ledger: Ledger,
        symptoms: Symptoms,
        prober: Prober,
        config: Config,
        arguments: Arguments,
    ) -> None:
        self._frontier = frontier
        self._ledger = ledger
        self._symptoms = symptoms
        self._prober = prober
        self._cooldown = config.cooldown
        self._outage_timeout = config.outage_timeout
        # A session judges sign-in pages itself. In a list that is only checked, they are results.
        self._minds_walls = arguments.follow and not arguments.credentials.claim_a_session
        self._reads_documents = bool(arguments.get("documents"))
        self._surveyed_at = 0  # in URLs committed
        self._probed: dict[str, bool] = {}  # whether each pattern proved to be limited
        self._batch: set[str] = set()
        self._only_limits_are_tried = False
        self._tries: defaultdict[str, int] = defaultdict(int)
        self._waited = 0  # cool-downs since a blocked URL was last served

    async def __call__(self) -> bool:
        """Return whether there is more to fetch."""
        # A limiter's refusal stays in its group, but a wall's has to be recognised again.
        if self._frontier.committed > self._surveyed_at and not self._only_limits_are_tried:
            self._surveyed_at = self._frontier.committed
            is_refused = any(each.group == REFUSED for each in await self._frontier.tally())
            if is_refused or await self._has_met_a_wall():
                await self._survey()
        if await self._ask_again():
            return True
        was_tried, self._only_limits_are_tried = self._only_limits_are_tried, False
        return was_tried and await self()

    async def _has_met_a_wall(self) -> bool:
        return self._minds_walls and (
            self._symptoms.has_met_a_wall or symptoms_of(await self._ledger.notes()).has_met_a_wall
        )

    async def _survey(self) -> None:
        served: dict[str, Served] = {}
        forbidden = defaultdict[str, list[Entry]](list)
        walled = defaultdict[tuple[str, _Wall], list[Entry]](list)
        at_start = set[str]()
        async for entries in self._ledger.entries():
            for entry in entries:
                if entry.purpose is not Purpose.PAGE or "as_guest" in entry.facts:
                    continue
                if entry.is_start:
                    at_start.add(facts_of(entry).get("likeness", ""))
                if self._minds_walls and (wall := await self._wall_at(entry)):
                    walled[pattern_of(entry.url), wall].append(entry)
                elif entry.group == REFUSED and entry.facts.get("status") != 401:
                    forbidden[pattern_of(entry.url)].append(entry)
                if entry.outcome in READ:
                    page, pattern = Served(asked_at(entry), entry.url), pattern_of(entry.url)
                    served[pattern] = max(page, served.get(pattern, page))
        blocked = []
        for (_, wall), group in walled.items():
            # What the start URL gives too is an app's shell, or a wall around the whole site.
            is_whole = is_a_section(group) and (wall.is_named or wall.likeness not in at_start)
            for entry in group:
                was_walled = "is_walled" in entry.facts
                if is_whole or was_walled or (wall.is_named and await self._hides_more(entry)):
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

    async def _wall_at(self, entry: Entry) -> _Wall | None:
        """Return what answered in the URL's place, if that may be a wall."""
        # A site may keep its files for members and hide no page, unless the files are to be rows.
        if is_a_download(entry.url) and not self._reads_documents:
            return None
        if entry.outcome is Outcome.BROKEN and entry.group in (REFUSED, BLOCKED):
            return _Wall(is_named=True) if _asks_to_sign_in(entry) else None
        end = entry
        for _ in range(_MOST_HOPS):
            if end.outcome is Outcome.REDIRECT:
                end = await self._ledger.get(end.facts["target"]) or entry
        gate = facts_of(end).get("gate", "") * (end.outcome in READ)
        is_redirect = end is not entry and end.outcome is not Outcome.BROKEN
        if not (gate or is_redirect) or _names_a_wall(entry):
            return None
        if is_redirect and _names_a_wall(end):
            return _Wall(is_named=True)
        is_named, is_sent_there = gate not in ("", INTERSTITIAL), leads_back(end.url, entry.url)
        is_temporary = is_redirect and entry.facts["hops"][-1]["status"] not in PERMANENT_STATUSES
        is_a_detour = is_sent_there and is_temporary
        if (gate and is_sent_there) or (is_a_detour and end.reason is Reason.OFF_SITE):
            return _Wall(is_named, parse_url(end.url).without_query)
        if gate or (is_a_detour and end.outcome in READ):
            return _Wall(
                is_named, facts_of(end).get("likeness") or end.facts.get("original", end.id)
            )
        return None

    async def _hides_more(self, entry: Entry) -> bool:
        """Whether pages are likely to lie behind this one URL."""
        if entry.is_start:
            return entry.outcome is not Outcome.PAGE
        if not continues_a_list(entry):
            return False
        # A list may have a box to sign in with on each of its pages.
        before = await self._ledger.get(url_id(entry.referrer))
        return entry.outcome not in READ or not before or "gate" not in before.facts

    async def _is_limited(self, pattern: str, refused: list[Entry], last: Served) -> bool:
        """A 403 is the URL's own if it comes again while a page of its pattern is served."""
        if is_a_quota(refused, last):
            return True
        if pattern not in self._probed and len(self._probed) < _MOST_PATTERNS_PROBED:
            is_served = (await self._prober.summarize(refused[0].url, False)).is_page
            is_limited = is_served or is_ban(await self._prober.summarize(last.url, False))
            self._probed[pattern] = is_limited
        return self._probed.get(pattern, False)

    async def _ask_again(self) -> bool:
        blocked = [each async for entries in self._ledger.in_group(BLOCKED) for each in entries]
        if blocked:
            await self._ledger.note(FIRST_BLOCKED, min(each.url for each in blocked))
        due = [each for each in blocked if each.outcome not in READ and not each.callback]
        still_blocked = self._batch & {each.id for each in due}
        if still_blocked != self._batch:
            self._waited = 0
        is_serving = bool(self._batch) and not still_blocked
        wait = 0 if is_serving else min(self._waited + 1, _LONGEST_WAIT)
        limited = [each for each in due if each.facts.get("wall") == Reason.BLOCKED]
        is_many = len(limited) >= LEAST_FOR_A_SECTION or any("is_limited" in e.facts for e in due)
        patience = _PATIENCE_WITH_A_LIMITER if is_many else PATIENCE
        total = self._waited + wait
        if not due or total > patience or total * self._cooldown > self._outage_timeout:
            self._batch = set()
            return False
        due.sort(key=lambda each: self._tries[each.id])
        batch = due[: 2 * len(self._batch) if is_serving else 1]
        self._batch, self._waited = {each.id for each in batch}, total
        for entry in batch:
            self._tries[entry.id] += 1
        if delay := wait * self._cooldown:
            urls = counted(len(due), "URL")
            logger.info("The site has blocked %s. Asking again in %g s", urls, delay)
        self._only_limits_are_tried = self._batch <= {each.id for each in limited}
        await self._frontier.forget_responses(batch)
        await self._frontier.requeue(batch, delay)
        self._frontier.changed.set()
        return True


def _asks_to_sign_in(refused: Entry) -> bool:
    return refused.facts.get("status") == 401 or refused.facts.get("wall") == Reason.SIGN_IN


def _names_a_wall(entry: Entry) -> bool:
    """An address that speaks of cookies does not count if it gave an ordinary page."""
    is_ordinary = entry.outcome in READ and "gate" not in entry.facts
    is_consent = wall_named_by(entry.url) == CONSENT and not is_ordinary
    return is_consent or is_for_signing_in(entry.url, ())
