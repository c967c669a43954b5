"""Tries the cookies that were put aside on a URL that is refused without them."""

import time
from collections import Counter, deque

from sitecrawler.features.outages.detector import OutageDetector
from sitecrawler.features.outages.facts import facts_of
from sitecrawler.features.outages.held import HeldResponses
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.cookies import Candidate, Jar
from sitecrawler.page.summary import ResponseSummary
from sitecrawler.utils.urls import parse_url

# A site that gives no more pages than these without a choice of language is behind that choice.
_FEW_PAGES = 5
# Failed trials: of one cookie on one kind of refusal in one section, and in all.
_FAILURES_A_KIND = 2
_MOST_FAILURES = 60
_TRIALS_A_URL = 3


class CookieTrials:
    def __init__(self, jar: Jar, spells: OutageDetector) -> None:
        self._jar = jar
        self._spells = spells
        self._stand_ins: deque[ResponseSummary] = deque(maxlen=4)
        self._behind: str | None = None  # the hash of the first page that one of them hid
        self._admitted_at = 0.0
        self._failures: Counter[tuple[str, str, str]] = Counter()
        self._have_opened: set[str] = set()

    async def wants_another_try(self, entry: Entry, look: ResponseSummary, sent_at: float) -> bool:
        facts = facts_of(entry)
        if entry.purpose is Purpose.SITEMAP or not self._jar.has_any_aside:
            return False
        docket = self._spells.docket_of(entry.url)
        if not self._is_refusal(look, docket):
            if facts.get("cookies_of") and "gated" in facts:
                await self._opened(entry, look, docket)
            return False
        setters = facts.get("cookies_of", [])
        if not {hop["url"] for hop in facts.get("hops", ())}.isdisjoint(setters):
            return False  # a chain that is gathering its own cookies
        if setters:
            facts["cookies_of"] = []  # or they would change the page that it leads to
            self._failures.update(_kind(names, look) for names in facts.get("tried", ())[-1:])
        elif sent_at < self._admitted_at:
            return True
        if not (candidate := self._next_for(entry, look)):
            return False
        facts["cookies_of"] = candidate.setters
        facts["tried"] = [*facts.get("tried", ()), candidate.names]
        facts["gated"] = "stand-in" if look.is_page else "refusal"
        if look.is_page:
            self._stand_ins.append(look)
            self._spells.doubt_copies_of(look)
        return True

    def _next_for(self, entry: Entry, look: ResponseSummary) -> Candidate | None:
        url, tried, jar = entry.url, facts_of(entry).get("tried", []), self._jar
        has_budget = self._failures.total() < _MOST_FAILURES
        for each in sorted(jar.candidates(), key=lambda each: each.names not in self._have_opened):
            # A chain that comes back for its own cookie is given it anyway.
            setters = [setter for setter in each.setters if setter != url]
            is_due = has_budget or each.names in self._have_opened
            is_due &= self._failures[_kind(each.names, look)] < _FAILURES_A_KIND
            is_due &= each.names not in tried and len(tried) < _TRIALS_A_URL
            if each.is_preference and look.is_page:  # only the page that offers the choice
                is_due &= look.is_bare and not look.links.isdisjoint(setters)
            if is_due and setters and jar.for_url(url, setters) != jar.for_url(url):
                return each._replace(setters=setters)
        return None

    async def _opened(self, entry: Entry, look: ResponseSummary, docket: HeldResponses) -> None:
        facts = facts_of(entry)
        self._have_opened.update(facts.get("tried", ())[-1:])
        if facts["gated"] == "stand-in":
            # One page proves nothing: it may be the stand-in in another language.
            self._behind = self._behind or look.content_hash
            if self._behind == look.content_hash:
                return
        if await self._jar.admit(facts["cookies_of"], docket.good_pages < _FEW_PAGES):
            self._admitted_at = time.time()

    def _is_refusal(self, look: ResponseSummary, docket: HeldResponses) -> bool:
        if not look.is_page:
            return True
        is_known = any(map(look.is_same, self._stand_ins))
        return is_known or look.asks_for_cookies or docket.is_stand_in(look)


def _kind(names: str, look: ResponseSummary) -> tuple[str, str, str]:
    return (
        names,
        look.label if look.label.startswith("HTTP") else look.form.name,
        parse_url(look.url).section,
    )
