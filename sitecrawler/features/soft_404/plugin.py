"""Compares suspect responses with what the site answers for a URL that cannot exist."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import filterfalse, islice
from typing import NamedTuple

from sitecrawler.config.feature import is_of_the_whole_site
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.prober import ProbeResult
from sitecrawler.core.visit import Visit
from sitecrawler.features.soft_404 import rules
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.notes import HAS_SOFT_404S
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.probes import follow_redirects
from sitecrawler.net.retry import Failure
from sitecrawler.page.document import Document
from sitecrawler.page.interstitials import interstitial_kind, interstitial_named_by
from sitecrawler.page.job import PageTask
from sitecrawler.page.summary import is_respelling
from sitecrawler.utils.urls import parse_url

_MOST_REQUESTS = 20  # to each origin, in a run
_MOST_HOPS = 4


class _Hop(NamedTuple):
    """One response on the way from a URL that cannot exist."""

    url: str
    result: ProbeResult


class Soft404Plugin(Plugin):
    """Marks the URLs that answer as a missing one does, and fails those that say so."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        arguments = crawl.arguments
        # Any other crawl asks only about the pages that say "not found".
        self._is_whole = is_of_the_whole_site(arguments.values) and not arguments.has_a_low_cap
        self._refusal = crawl.admission.refusal_of_probe
        self._fetches: dict[str, asyncio.Task[ProbeResult]] = {}
        self._requests = Counter[str]()
        self._has_marked = False

    async def on_redirect(self, visit: Visit, target: Entry) -> None:
        entry, hop = visit.entry, visit.redirect.hop
        entry.forget("soft_404")
        is_suspect = not (is_respelling(hop["url"], hop["to"]) or interstitial_named_by(hop["to"]))
        if not (self._is_whole and is_suspect and _may_be_missing(entry)):
            return
        for url in islice(self._missing_urls(entry.url), 1):
            _, result = await self._follow(url, only_respellings=True)
            to, its_own = (parse_url(each).without_query for each in (result.location, hop["to"]))
            if (result.status, to) == (hop["status"], its_own):
                await self._mark(entry)

    def page_tasks(self) -> Mapping[str, PageTask]:
        return {"soft 404": rules.read_ahead}

    async def on_page(self, visit: Visit, page: Page) -> results.Result | None:
        entry, document = visit.entry, page.document
        entry.forget("soft_404")
        if not _may_be_missing(entry):
            return None
        says_so = rules.says_not_found(document, entry.url)
        is_suspect = says_so or (self._is_whole and rules.is_unnamed(document, entry.url))
        if not is_suspect or interstitial_kind(entry.url, document):
            return None
        above = list(islice(self._missing_urls(entry.first_url), None if says_so else 1))
        for url in dict.fromkeys(above[:1] + above[-1:]):
            likeness = _likeness(entry, document, await self._follow(url, not says_so))
            if says_so and likeness is rules.Likeness.SAME:
                detail = f"{document.title[:100]!r}, as for {url}"
                return self.crawl.retries.final(entry, Failure(Reason.SOFT_404, detail, False))
            if likeness:
                await self._mark(entry)
                return None
        # A page may ignore its parameters, so this comparison is too weak to cost it its row.
        if says_so and (url := rules.with_missing_values(entry.url)) != entry.url:
            missing = await self._follow(url, only_respellings=True)
            if missing.url != entry.url and _likeness(entry, document, missing):
                await self._mark(entry)
        return None

    def _missing_urls(self, url: str) -> Iterator[str]:
        """Return URLs that cannot exist and that the crawl may ask for, nearest the root first."""
        return filterfalse(self._refusal, rules.missing_urls_above(url))

    async def _follow(self, url: str, only_respellings: bool) -> _Hop:
        """Return the last response on the way from a URL."""

        async def fetch(at: str) -> tuple[_Hop, str]:
            result = await self._fetch(at)
            goes_on = result.location and (
                not only_respellings or is_respelling(at, result.location)
            )
            return _Hop(at, result), result.location * bool(goes_on)

        return (await follow_redirects(url, fetch, _MOST_HOPS))[-1]

    async def _fetch(self, url: str) -> ProbeResult:
        """Return a URL's response. All who ask share one request."""
        if url not in self._fetches:
            origin = parse_url(url).origin
            if self._requests[origin] >= _MOST_REQUESTS or self._refusal(url):
                return ProbeResult(0)
            self._requests[origin] += 1
            purpose = "to see what the site gives for a missing page"
            fetch = self.crawl.prober.fetch(url, purpose, meta={"dont_cache": False})
            self._fetches[url] = asyncio.create_task(fetch)
        return await self._fetches[url]

    async def _mark(self, entry: Entry) -> None:
        entry.facts["soft_404"] = True
        if not self._has_marked:
            self._has_marked = True
            await self.crawl.ledger.note(HAS_SOFT_404S, True)


def _may_be_missing(entry: Entry) -> bool:
    """Return False for a start URL, the spider's own requests, and what may be an action."""
    is_plain = entry.purpose is Purpose.PAGE and entry.method == "GET" and "#" not in entry.url
    return is_plain and entry.facts.keys().isdisjoint(("start", "as_guest", "document"))


def _likeness(entry: Entry, page: Document, missing: _Hop) -> rules.Likeness:
    other = missing.result.page
    return rules.likeness(entry.url, page, missing.url, other) if other else rules.Likeness.NONE
