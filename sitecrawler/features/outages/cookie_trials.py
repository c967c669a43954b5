"""Retries a refused URL with the cookies that the jar has put aside, one candidate at a time.

A refusal is an error, a redirect or a placeholder page. If a candidate gets the real page, the jar
is asked to admit its cookies for all requests.
"""

from collections import Counter, deque

from scrapy import Request

from sitecrawler.features.outages.detector import OutageDetector
from sitecrawler.features.outages.facts import facts_of
from sitecrawler.features.outages.held import HostHistory
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.cookies import Candidate, Jar
from sitecrawler.page.summary import ResponseSummary
from sitecrawler.utils.urls import parse_url

# A site that gives no more pages than these without a choice of language is behind that choice.
_FEW_PAGES = 5
# Limits on failed trials: for one cookie on one kind of refusal in one section, and in all.
_FAILURES_PER_KIND = 2
_MOST_FAILURES = 60
_TRIALS_PER_URL = 3


class CookieTrials:
    """The trials of put-aside cookies, with a record of which have worked and which have failed."""

    def __init__(self, jar: Jar, detector: OutageDetector) -> None:
        self._jar = jar
        self._detector = detector
        self._placeholders: deque[ResponseSummary] = deque(maxlen=4)
        self._first_unlocked: str | None = None  # the hash of the first page behind a placeholder
        self._failures: Counter[tuple[str, str, str]] = Counter()
        self._working: set[str] = set()  # the names of cookies that have got a page

    async def wants_another_try(
        self, entry: Entry, request: Request, summary: ResponseSummary
    ) -> bool:
        """Return whether to fetch the URL again, and note in its record with which cookies."""
        facts = facts_of(entry)
        if entry.purpose is Purpose.SITEMAP or not self._jar.has_any_aside:
            return False
        history = self._detector.history_of(entry.url)
        if not self._is_refusal(summary, history):
            if facts.get("cookies_of") and "gated" in facts:
                await self._record_success(entry, summary, history)
            return False
        setters = facts.get("cookies_of", [])
        if not {hop["url"] for hop in facts.get("hops", ())}.isdisjoint(setters):
            return False  # a chain that is gathering its own cookies
        if setters:
            facts["cookies_of"] = []  # or they would change the page that it leads to
            self._failures.update(
                _failure_key(names, summary) for names in facts.get("tried", ())[-1:]
            )
        elif self._jar.has_admitted_since(request):
            return True
        if not (candidate := self._next_for(entry, summary)):
            return False
        facts["cookies_of"] = candidate.setters
        facts["tried"] = [*facts.get("tried", ()), candidate.names]
        facts["gated"] = "stand-in" if summary.is_page else "refusal"
        if summary.is_page:
            self._placeholders.append(summary)
            self._detector.recheck_copies_of(summary)
        return True

    def _next_for(self, entry: Entry, summary: ResponseSummary) -> Candidate | None:
        url, tried, jar = entry.url, facts_of(entry).get("tried", []), self._jar
        has_budget = self._failures.total() < _MOST_FAILURES
        for each in sorted(jar.candidates(), key=lambda each: each.names not in self._working):
            # A chain that comes back for its own cookie is given it anyway.
            setters = [setter for setter in each.setters if setter != url]
            is_due = has_budget or each.names in self._working
            is_due &= self._failures[_failure_key(each.names, summary)] < _FAILURES_PER_KIND
            is_due &= each.names not in tried and len(tried) < _TRIALS_PER_URL
            if each.is_preference and summary.is_page:  # only the page that offers the choice
                is_due &= summary.is_bare and not summary.links.isdisjoint(setters)
            if is_due and setters and jar.for_url(url, setters) != jar.for_url(url):
                return each._replace(setters=setters)
        return None

    async def _record_success(
        self, entry: Entry, summary: ResponseSummary, history: HostHistory
    ) -> None:
        facts = facts_of(entry)
        self._working.update(facts.get("tried", ())[-1:])
        if facts["gated"] == "stand-in":
            # One page proves nothing: it may be the placeholder in another language.
            self._first_unlocked = self._first_unlocked or summary.content_hash
            if self._first_unlocked == summary.content_hash:
                return
        await self._jar.admit(facts["cookies_of"], history.good_pages < _FEW_PAGES)

    def _is_refusal(self, summary: ResponseSummary, history: HostHistory) -> bool:
        if not summary.is_page:
            return True
        is_known = any(map(summary.is_same, self._placeholders))
        return is_known or summary.asks_for_cookies or history.is_placeholder(summary)


def _failure_key(names: str, summary: ResponseSummary) -> tuple[str, str, str]:
    return (
        names,
        summary.label if summary.label.startswith("HTTP") else summary.form.name,
        parse_url(summary.url).section,
    )
