"""Divides the cap on pages among the sites.

Every site may take the same number of URLs, its share. At first that is the cap divided by the
number of sites. When no site can go on, what the small ones have left over is divided among the
others, and so on. A slow site therefore gets as much as a quick one.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property

from sitecrawler.config.arguments import Arguments
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.ledger.notes import SITES, TAKEN, notes_by_site, site_note
from sitecrawler.ledger.protocols import Notes, Share
from sitecrawler.ledger.records import Entry, Purpose

_SHARE = "cap for each"  # the note that has the cap and the number of sites, and their share


def caps_of(arguments: Arguments) -> tuple[int, int]:
    """Return the cap on all pages and that on each site's, which takes the default cap's place."""
    site_cap = arguments.get("max_pages_per_site") or 0
    return 0 if site_cap and arguments.cap_is_default else arguments.max_pages, site_cap


def fair_share(cap: int, taken: Mapping[str, int], wanting: Collection[str]) -> int:
    """Return the most that each wanting site may have in all, so that the cap is not passed.

    If that lets no site take another URL, it is one more, and the cap decides which get the last.
    """
    counts = sorted(taken.get(site, 0) for site in wanting)
    left = cap - sum(taken.values())
    for sharing, count in enumerate(counts, 1):
        left += count
        if sharing == len(counts) or left < sharing * counts[sharing]:
            return max(left // sharing, counts[0] + (cap > sum(taken.values())))
    return 0


class Shares:
    """Counts URLs against the cap on all pages, each site's share of it, and each site's cap."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._crawl = crawl
        self._ledger = crawl.ledger
        self._scope = crawl.arguments.scope
        self._cap, self._site_cap = caps_of(crawl.arguments)
        self._terms = [self._cap, len(self._scope.site_names)]
        self._share = 0  # none, as long as there is no cap
        self.is_spent = False  # the cap on all pages

    async def open(self, notes: Notes) -> None:
        if "began" in notes and SITES not in notes:
            await self._count_again()
        if self._cap:
            # As if nothing were taken, for a worker that joins must not raise the others' shares.
            self._share = max(1, self._cap // len(self._scope.site_names))
            await self.catch_up()

    async def catch_up(self) -> bool:
        """Take over a share that another worker or run has raised, and return whether one has."""
        terms, share = await self._ledger.read_note(_SHARE) or (None, 0)
        return self._raise_to(share * (terms == self._terms))

    async def take(self, site: str, entries: list[Entry]) -> int:
        """Count a site's entries from the front, and return how many there was room for."""
        most = min(filter(None, (self._share, self._site_cap)), default=0)
        share = Share(site_note(site, TAKEN), most and most + self._given_back[site])
        cap = self._cap and self._cap + self._given_back.total()
        return await self._ledger.count_against_cap(entries, cap, share)

    async def divide_among(self, wanting: Collection[str]) -> bool:
        """Divide the rest of the cap, and return whether that has raised the share."""
        if not (self._cap and wanting):
            return False
        notes = notes_by_site(await self._ledger.notes())
        taken = {site: own.get(TAKEN, 0) - self._given_back[site] for site, own in notes.items()}
        self.is_spent = sum(taken.values()) >= self._cap
        below = [site for site in wanting if not 0 < self._site_cap <= taken.get(site, 0)]
        if self.is_spent or not self._raise_to(fair_share(self._cap, taken, below)):
            return False
        await self._ledger.note(_SHARE, [self._terms, self._share])
        return True

    @cached_property
    def _given_back(self) -> Counter[str]:
        """By site, the URLs that were taken and that a correction has removed."""
        by_site = Counter[str]()
        for origin, count in self._crawl.opening.room_given_back.items():
            by_site[self._scope.site_at(origin + "/")] += count
        return by_site

    def _raise_to(self, share: int) -> bool:
        is_higher, self._share = share > self._share, max(share, self._share)
        return is_higher

    async def _count_again(self) -> None:
        """Count what each site has taken in runs that did not, as when the crawl had one site."""
        taken = Counter[str]()
        async for entries in self._ledger.entries():
            taken.update(map(self._scope.site_of, filter(_was_taken, entries)))
        for site, count in taken.items():
            await self._ledger.note(site_note(site, TAKEN), count)


def _was_taken(entry: Entry) -> bool:
    """Return whether the URL was counted against the cap, as a redirect's target is not."""
    is_first = entry.first_url == entry.url or entry.id_of(entry.first_url) == entry.id
    return entry.counted and is_first and entry.purpose in (Purpose.PAGE, Purpose.REQUEST)
