"""Compares a page with its earlier version, and refetches to learn which differences are noise.

A page that differs goes through these steps:

1. It is refetched, unless earlier refetches already explain the difference or too many were wasted.
   A place that differs between two fetches is volatile, and is noise on this page.
2. The places are counted across pages, as volatile or as stable. A place in the template that was
   volatile on several pages is noise on all. One that was mostly stable needs no more refetches.
3. If a difference remains and may be sitewide, a sample of pages is compared, once a run.
   Boilerplate that changed alike on most of them is noise too.
4. If sitewide noise explains the rest, or the crawl writes Markdown, the extracted content is
   compared as well. That can only find a change that the steps above passed over.
"""

import asyncio
import re
import time
from collections import Counter
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.parser import PageParser
from sitecrawler.features.diff.columns import Columns, Side
from sitecrawler.features.diff.compare import Difference, Version, compare, noisy_text
from sitecrawler.features.diff.crawls import StoredCrawl, can_be_refetched
from sitecrawler.features.diff.noise import (
    FEWEST_PAGES,
    Noise,
    Sitewide,
    between_fetches,
    has_a_fixed_link,
    on_most_pages,
    without_edited,
)
from sitecrawler.features.diff.places import Place, WholeLine, only_in, places_between
from sitecrawler.features.diff.regions import Regions
from sitecrawler.features.refresh.validation import AS_BEFORE
from sitecrawler.ledger.bodies import is_rendered
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.records import PENDING, READ, Entry, Facts
from sitecrawler.net.failures import ends_the_run

# A clock that shows seconds has ticked after this long. A refetch waits if a line may be a clock.
_TICK = 1.05
_MAY_TICK = re.compile(r"\d[:.]\d\d[:.]\d|\d:\d\d|\d{6}|\d ?s(?:\b|e[ckg])", re.IGNORECASE)
# The first pages are refetched one at a time, as each may spare the others a request.
_SERIAL_REFETCHES = 10
# A random text may repeat by chance, so a page is refetched up to this many times.
_MOST_FETCHES = 3
# More fetches are needed to distinguish a list's fixed entry from a frequent random one.
_MOST_FETCHES_IN_DOUBT = 12
# Refetches that show nothing are limited to an allowance, plus one for every so many pages.
_WASTED_ALLOWANCE, _PAGES_PER_WASTED = 20, 20
_MOST_PLACES = 2000
_SENTENCE = re.compile(r"\D{15,}")
# If this many pages of the sample have not changed at all, the rest are not fetched.
_ENOUGH_UNCHANGED = 4


class NoiseDetector:
    """Learns which parts of a site change by themselves. Each worker and run learns anew."""

    def __init__(self, earlier: StoredCrawl, crawl: SiteCrawl) -> None:
        self._earlier = earlier
        self._crawl = crawl
        self._parser = crawl.parser
        self._writes_markdown = bool(crawl.arguments.get("markdown_dir"))
        self._volatile: Counter[Place] = Counter()  # pages where it differed between fetches
        self._stable: Counter[Place] = Counter()  # pages where it differed only between crawls
        self._of_template: set[Place] = set()
        self._in_rotation: set[Place] = set()  # the texts that a widget was seen to pick from
        self._sitewide: Sitewide | None = None
        self._pages = self._refetched = self._wasted = 0
        self._serial, self._sampling = asyncio.Lock(), asyncio.Lock()

    async def difference(
        self, entry: Entry, old: Version, new: Version
    ) -> tuple[Difference, Noise]:
        """Return what has changed, and the noise that refetches have shown.

        If the only change is sitewide, the difference has no `what`, but still has that text.
        """
        await self._parse_if_different(old, new)
        self._pages += 1
        found, noise = compare(old, new, Noise()), Noise()
        if found.what:
            own = await self._own_noise(entry, old, new)
            noise = Noise(own | self._rotated(old, new), self._of_template)
            found = compare(old, new, noise)
        if found.what and self._may_be_sitewide(old, new):
            async with self._sampling:
                if self._sitewide is None:
                    self._sitewide = on_most_pages(await self._sample(entry, new), can_refetch=True)
            if (rest := compare(old, new, noise._replace(sitewide=self._sitewide))).what:
                return rest, noise
        elif found.what or not self._writes_markdown or old.html == new.html:
            return found, noise
        in_article = await _between_articles(
            self._parser, old, new, noise, self._writes_markdown, self._boilerplate_of(entry)
        )
        return (in_article if in_article.what else found._replace(what=[])), noise

    def _boilerplate_of(self, entry: Entry) -> set[int]:
        """Return the keys of what the page's content is without, in either crawl."""
        records = entry, self._earlier.archive.entry(entry.id)
        return {key for each in records if each for key in each.facts.get("boilerplate", ())}

    async def _parse_if_different(self, old: Version, new: Version) -> None:
        if old.html != new.html:
            await old.parse_with(self._parser)
            await new.parse_with(self._parser)

    async def _own_noise(self, entry: Entry, old: Version, new: Version) -> set[Place]:
        if self._is_worth_refetching(entry, old, new):
            lines = only_in(new.regions, old.regions)
            if any(_MAY_TICK.search(each) for line in lines for each in line.key):
                await self._crawl.pacer.sleep(max(0, new.at + _TICK - time.time()))
            async with self._serial if self._refetched < _SERIAL_REFETCHES else nullcontext():
                if self._is_worth_refetching(entry, old, new):
                    return await self._fetch_again(entry, old, new)
        return set()

    def _rotated(self, old: Version, new: Version) -> set[Place]:
        return self._in_rotation & _unmatched_sentences(old.regions, new.regions)

    def _is_worth_refetching(self, entry: Entry, old: Version, new: Version) -> bool:
        is_a_file = entry.facts.get("validators", {}).keys() >= {"ETag", "Last-Modified"}
        if is_a_file or not can_be_refetched(entry):
            return False
        widgets = {each.kind for each in self._in_rotation}
        known = {each for each in _mostly(self._stable, self._volatile) if each.kind not in widgets}
        is_unexplained = bool(self._remaining(old, new, known | self._rotated(old, new)).what)
        return is_unexplained and (
            self._has_requests_left() or self._may_be_volatile(old, new, set())
        )

    def _remaining(self, old: Version, new: Version, own: set[Place]) -> Difference:
        """Return what differs outside `own` and the noise that other pages have shown so far."""
        return compare(old, new, Noise(own, self._of_template, self._sitewide or {}))

    def _has_requests_left(self) -> bool:
        return self._wasted < _WASTED_ALLOWANCE + self._pages / _PAGES_PER_WASTED

    def _may_be_volatile(self, old: Version, new: Version, own: set[Place]) -> bool:
        """Return whether some of the remaining difference is volatile on other pages."""
        others = _mostly(self._volatile, self._stable)
        return self._remaining(old, new, own) != self._remaining(old, new, own | others)

    async def _fetch_again(self, entry: Entry, old: Version, new: Version) -> set[Place]:
        self._refetched += 1
        entry.facts["fetched_twice"] = True
        etag, found = entry.facts.get("validators", {}).get("ETag"), set[Place]()
        purpose = "again, to see what changes by itself"
        headers = {"If-None-Match": etag} if etag else None
        texts = _unmatched_sentences(old.regions, new.regions)
        fetches, own, is_in_doubt = [new.regions], set[Place](), False
        for turn in range(1, _MOST_FETCHES_IN_DOUBT + 1):
            if not (again := await self._fetch(entry.url, purpose, entry.facts, headers=headers)):
                break
            await self._parse_if_different(old, again)
            moved = set[str]()
            # The old page may come once more from a cache or a mirror, after an edit.
            if compare(old, again, Noise()).what:
                found |= (places := between_fetches(new.regions, again.regions))
                fetches += [again.regions] * bool(places)
                if places and len(self._in_rotation) < _MOST_PLACES:
                    self._in_rotation |= _unmatched_sentences(new.regions, again.regions)
                moved = {line.text for line in only_in(new.regions, again.regions)}
            rest = self._remaining(old, new, found)
            own = without_edited(found, old.regions, fetches)
            is_in_doubt = own != found and self._remaining(old, new, own) != rest
            if turn >= _MOST_FETCHES and not (is_in_doubt and self._has_requests_left()):
                break
            # A widget with few texts often repeats one, and at first it is not known to be a
            # widget.
            may_repeat = bool(texts and (self._in_rotation or self._refetched <= FEWEST_PAGES))
            may_repeat &= not found
            is_settled = moved.isdisjoint(rest.after.split("\n")) and not is_in_doubt
            if is_settled and not (may_repeat or self._may_be_volatile(old, new, found)):
                break
        is_wasted = self._remaining(old, new, found) == self._remaining(old, new, set())
        self._wasted += is_wasted or is_in_doubt
        self._learn(found, old.regions, fetches)
        return own

    def _learn(self, found: set[Place], old: Regions, fetches: list[Regions]) -> None:
        """Record what one page's fetches imply for other pages."""
        new = fetches[0]
        _count(self._volatile, found)
        lines = {
            place: {*place.cover(old), *place.cover(new)}
            for place in found | places_between(old, new)
        }
        noisy = {line for place in found for line in lines.pop(place)}
        stable = {place for place in lines if noisy.isdisjoint(lines[place])}
        self._stable.subtract(lines.keys() - stable)  # another part of their lines is volatile
        _count(self._stable, stable)
        for place in found:
            is_in_template = any(map(new.is_in_template, place.cover(new)))
            has_room = len(self._of_template) < _MOST_PLACES
            is_shown = self._volatile[place] >= FEWEST_PAGES
            if is_in_template and has_room and is_shown and not has_a_fixed_link(place, fetches):
                self._of_template.add(place)

    def _may_be_sitewide(self, old: Version, new: Version) -> bool:
        """Return whether lines were added, or most pages had a place that has changed here."""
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
        """Return the old and the new version of each page of the sample that still exists."""
        pairs, unchanged = list[tuple[Regions, Regions]](), 0
        for was, old in self._sample_as_it_was:
            if now := new if was.id == entry.id else await self._current_version(was):
                await self._parse_if_different(old, now)
                pairs.append((old.regions, now.regions))
                unchanged += not compare(old, now, Noise()).what
            if unchanged >= _ENOUGH_UNCHANGED > len(pairs) - unchanged:
                return []
        return pairs

    async def _current_version(self, was: Entry) -> Version | None:
        """Return a page from the ledger if this crawl has it already, or else from the site."""
        known = await self._crawl.ledger.get(was.id)
        if known and (known.outcome in READ or "held" in known.facts):
            content = await self._crawl.ledger.content(was.id)
            if content and content.html:
                at = known.facts.get("at", 0)
                return Version(was.url, *unpack_html(content.html), at, self._earlier.strip_hosts)
        elif known and known.outcome not in PENDING:
            return None
        entry = known or Entry(was.id, was.url, depth=was.depth, facts={"earlier": True})
        if self._crawl.admission.refusal(entry) or not (
            can_be_refetched(entry) and can_be_refetched(was)
        ):
            return None
        purpose = "to see what has changed on most pages"
        return await self._fetch(was.url, purpose, was.facts, meta={AS_BEFORE: was.id})

    async def _fetch(self, url: str, purpose: str, facts: Facts, **more: Any) -> Version | None:
        page = (await self._crawl.prober.fetch(url, purpose, is_rendered(facts), **more)).page
        return (
            Version(url, page.base, page.html, time.time(), self._earlier.strip_hosts)
            if page
            else None
        )


def _unmatched_sentences(one: Regions, other: Regions) -> set[Place]:
    """Return the sentences outside the content that only one version has.

    Lines with digits and short lines are left out, since a figure or a status may be an edit.
    """
    return {
        WholeLine(line.block.kind, line.key)
        for page, lines in ((one, only_in(one, other)), (other, only_in(other, one)))
        for line in lines
        if page.is_outside_content(line) and _SENTENCE.fullmatch(line.text)
    }


def _mostly(counts: Counter[Place], others: Counter[Place]) -> set[Place]:
    """Return the places that `counts` has on several pages, and on more pages than `others`."""
    return {each for each, pages in counts.items() if pages >= max(FEWEST_PAGES, others[each] + 1)}


def _count(counts: Counter[Place], places: set[Place]) -> None:
    """Count the places, and forget the rarest ones when there are too many."""
    counts.update(places)
    if len(counts) > _MOST_PLACES:
        for place, _ in counts.most_common()[_MOST_PLACES // 2 :]:
            del counts[place]


async def _between_articles(
    parser: PageParser, old: Version, new: Version, noise: Noise, with_head: bool, cut: set[int]
) -> Difference:
    """Compare two versions as Markdown. `with_head` adds the fields of the front matter."""
    sides = []
    for each in (old, new):
        columns = await _columns(parser, each, with_head, cut)
        sides.append(Side([columns], each.at, each.strip_hosts, partial(noisy_text, each, noise)))
    return Columns({}, {}).compare(*sides)


async def _columns(
    parser: PageParser, version: Version, with_head: bool, cut: set[int]
) -> dict[str, str]:
    """Return a page's Markdown as a column, or its whole HTML if extraction fails."""
    from sitecrawler.page.article import article_of

    try:
        head = (await parser.read_content(version.html, version.base, cut, article_of))._asdict()
    except BaseException as error:  # a native library's panic is no Exception
        if ends_the_run(error):
            raise
        return {"content": version.html}
    return {"content": head.pop("markdown")} | (head if with_head else {})
