"""Asks the site what changes by itself, when a page differs from the earlier crawl's."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any

from sitecrawler.changes.compare import Difference, Version, compare
from sitecrawler.changes.crawls import StoredCrawl, can_be_asked_again
from sitecrawler.changes.noise import FEWEST_PAGES, Noise, between_fetches, is_beside, on_most_pages
from sitecrawler.changes.places import Place, only_in, places_between
from sitecrawler.changes.regions import Regions
from sitecrawler.fetch.probes import Prober
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import PENDING, READ, Entry, Facts
from sitecrawler.refresh.validation import AS_BEFORE, is_rendered
from sitecrawler.store.compression import unpack_html
from sitecrawler.store.protocols import Records

# A clock that shows seconds has moved after this long. It is worth the wait for such a line.
_TICK = 1.05
_MAY_TICK = re.compile(r"\d[:.]\d\d[:.]\d|\d:\d\d|\d{6}|\d ?s(?:\b|e[ckg])", re.IGNORECASE)
# The first pages are fetched again one at a time, as each may spare the others a request.
_ASKED_IN_TURN = 10
# A place in the content counts for other pages once so many have shown it changing.
_PAGES_OF_A_TEMPLATE = 8
# Second fetches that show nothing are limited to so many, plus one for every so many pages.
_FRUITLESS, _PAGES_A_FRUITLESS = 20, 20
_MOST_PLACES = 2000
# If so many pages of the sample have not changed at all, the rest are not asked for.
_ENOUGH_UNCHANGED = 4


class Evidence:
    """What this process has seen change by itself. Another worker or run finds out anew."""

    def __init__(
        self,
        earlier: StoredCrawl,
        records: Records,
        prober: Prober,
        refusal: Callable[[Entry], Reason],
        sleep: Callable[[float], Awaitable[None]],
    ) -> None:
        self._earlier = earlier
        self._records = records
        self._prober = prober
        self._refusal = refusal
        self._sleep = sleep
        self._moving: Counter[Place] = Counter()  # by the pages that showed it in two fetches
        self._still: Counter[Place] = Counter()  # and by those on which only the crawls differed
        self._of_template: set[Place] = set()
        self._sitewide: set[Place] | None = None
        self._pages = self._asked = self._fruitless = 0
        self._turn, self._sampling = asyncio.Lock(), asyncio.Lock()

    async def weigh(self, entry: Entry, old: Version, new: Version) -> tuple[Difference, Noise]:
        """What has changed, and the noise that two fetches have shown.

        If nothing has but what changed on most pages at once, the difference still has that text.
        """
        self._pages += 1
        own: set[Place] = set()
        noise = Noise(own, self._of_template)
        if not compare(old, new, Noise()).what:
            return Difference([]), Noise()
        if self._is_worth_asking(entry, old, new):
            lines = only_in(new.regions, old.regions)
            if any(_MAY_TICK.search(each) for line in lines for each in line.key):
                await self._sleep(max(0, new.at + _TICK - time.time()))
            async with self._turn if self._asked < _ASKED_IN_TURN else nullcontext():
                if self._is_worth_asking(entry, old, new):
                    own |= await self._fetch_again(entry, old, new)
        if (found := compare(old, new, noise)).what and self._may_be_sitewide(old, new):
            async with self._sampling:
                if self._sitewide is None:
                    self._sitewide = on_most_pages(await self._sample(entry, new))
            rest = compare(old, new, noise._replace(sitewide=self._sitewide))
            found = rest if rest.what else found._replace(what=[])
        return found, noise

    def _is_worth_asking(self, entry: Entry, old: Version, new: Version) -> bool:
        is_a_file = entry.facts.get("validators", {}).keys() >= {"ETag", "Last-Modified"}
        has_room = self._fruitless < _FRUITLESS + self._pages / _PAGES_A_FRUITLESS
        if is_a_file or not (has_room and can_be_asked_again(entry)):
            return False
        still = {place for place, pages in self._still.items() if pages >= FEWEST_PAGES}
        return bool(compare(old, new, Noise(still, self._of_template)).what)

    async def _fetch_again(self, entry: Entry, old: Version, new: Version) -> set[Place]:
        """A third fetch follows if a random text has come out partly the same by chance."""
        self._asked += 1
        entry.facts["fetched_twice"] = True
        etag, found = entry.facts.get("validators", {}).get("ETag"), set[Place]()
        purpose = "again, to see what changes by itself"
        headers = {"If-None-Match": etag} if etag else None
        for _ in range(2):
            again = await self._fetch(entry.url, purpose, entry.facts, headers=headers)
            # The old page may come once more from a cache or a mirror, after an edit.
            if not again or not compare(old, again, Noise()).what:
                break
            found |= between_fetches(new.regions, again.regions)
            moved = {line.text for line in only_in(new.regions, again.regions)}
            if moved.isdisjoint(compare(old, new, Noise(found)).after.split("\n")):
                break
        self._fruitless += compare(old, new, Noise(found)) == compare(old, new, Noise())
        _count(self._moving, found)
        noisy = {line for place in found for line in place.cover(new.regions)}
        between = places_between(old.regions, new.regions)
        _count(self._still, {each for each in between if noisy.isdisjoint(each.cover(new.regions))})
        for place in found:
            fewest = FEWEST_PAGES if is_beside(place, new.regions) else _PAGES_OF_A_TEMPLATE
            if self._moving[place] >= fewest and len(self._of_template) < _MOST_PLACES:
                self._of_template.add(place)
        return found

    def _may_be_sitewide(self, old: Version, new: Version) -> bool:
        """Whether lines were added, or most pages had a place that has changed here."""
        if self._sitewide is not None:
            return bool(self._sitewide)
        if len(self._earlier.sample) < FEWEST_PAGES:
            return False
        others = [version.regions for _, version in self._sample_as_it_was]
        return len(new.regions.lines) > len(old.regions.lines) or any(
            2 * sum(bool(place.cover(each)) for each in others) > len(others)
            for place in places_between(old.regions, new.regions)
        )

    @cached_property
    def _sample_as_it_was(self) -> list[tuple[Entry, Version]]:
        earlier = self._earlier
        return [(was, old) for was in earlier.sample if (old := earlier.version(was))]

    async def _sample(self, entry: Entry, new: Version) -> list[tuple[Regions, Regions]]:
        """The old and the new version of each page of the sample that is still there."""
        pairs, unchanged = list[tuple[Regions, Regions]](), 0
        for was, old in self._sample_as_it_was:
            if now := new if was.id == entry.id else await self._now(was):
                pairs.append((old.regions, now.regions))
                unchanged += not compare(old, now, Noise()).what
            if unchanged >= _ENOUGH_UNCHANGED > len(pairs) - unchanged:
                return []
        return pairs

    async def _now(self, was: Entry) -> Version | None:
        """From the ledger if this crawl has the page already, and otherwise from the site."""
        known = await self._records.get(was.id)
        if known and known.outcome in READ:
            content = await self._records.content(was.id)
            if content and content.html:
                return Version(was.url, *unpack_html(content.html), 0, self._earlier.local)
        elif known and known.outcome not in PENDING:
            return None
        entry = known or Entry(was.id, was.url, depth=was.depth, facts={"earlier": True})
        if self._refusal(entry) or not (can_be_asked_again(entry) and can_be_asked_again(was)):
            return None
        purpose = "to see what has changed on most pages"
        return await self._fetch(was.url, purpose, was.facts, meta={AS_BEFORE: was.id})

    async def _fetch(self, url: str, purpose: str, facts: Facts, **more: Any) -> Version | None:
        page = (await self._prober.fetch(url, purpose, is_rendered(facts), **more)).page
        return Version(url, page.base, page.html, 0, self._earlier.local) if page else None


def _count(counts: Counter[Place], places: set[Place]) -> None:
    """When there is no room left, the places that the fewest pages have had are forgotten."""
    counts.update(places)
    if len(counts) > _MOST_PLACES:
        for place, _ in counts.most_common()[_MOST_PLACES // 2 :]:
            del counts[place]
