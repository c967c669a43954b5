"""Sitemaps as a source of URLs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, filterfalse

from scrapy.http import Response

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.scope import folder_of, site_of
from sitecrawler.core.admission import Admission, is_given, unread_sitemap
from sitecrawler.core.discovery import Discovery
from sitecrawler.core.frontier import Frontier
from sitecrawler.features.sitemaps.parser import Sitemap, parse_sitemap
from sitecrawler.features.traps.names import Names
from sitecrawler.ledger import results
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome, Purpose
from sitecrawler.net.retry import Failure
from sitecrawler.net.robots import RobotsCache
from sitecrawler.net.robots_rules import RobotRules, robots_text
from sitecrawler.utils.compression import CorruptError, TooLargeError
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted
from sitecrawler.utils.urls import is_http, origin_of, resolve

# Indexes may not nest at all, but do. A generated one could nest for ever.
_DEEPEST_INDEX = 5
# So many are read at the start, since a sitemap says which of two copies is the page.
_READ_EARLY = 10
# A crawl with a lower cap wants few requests, and may never need a sitemap.
_SMALLEST_CAP = 1000
# Some sites list their other sitemaps as if they were pages.
_NAMES_A_SITEMAP = re.compile(
    r"site_?-?map[^?]{0,200}\.xml(?:\.gz)?(?:\?|$)|\.xml\.gz$", re.IGNORECASE
)


class Sitemaps:
    """`robots` is None where robots.txt is not obeyed, and `names` where no copies are compared."""

    def __init__(
        self,
        admission: Admission,
        robots: RobotsCache | None,
        arguments: Arguments,
        max_size: int,
        names: Names | None,
    ) -> None:
        self._names = names
        is_sample = 0 < arguments.max_pages < _SMALLEST_CAP
        self._early_left = _READ_EARLY if names and not is_sample else 0
        self._admission = admission
        self._robots = robots
        self._arguments = arguments
        self._max_size = max_size
        self._seeded: set[tuple[str, str]] = set()

    async def seeds(self, page: Entry, linked: str) -> list[Entry]:
        """The sitemaps of a start page's host, and of each other site at its first page."""
        arguments, site = self._arguments, site_of(page.url)
        is_wide = arguments.subdomains or arguments.scope.has_several_sites
        is_new_site = site not in self._seeded and (is_wide or not page.depth)
        if not arguments.sitemaps or not (page.is_start or is_new_site):
            return []
        if page.url not in arguments.scope:
            return []
        self._seeded.add(site)
        found = await self._sitemaps_of(page, linked)
        found = [each for each in found if each.url not in arguments.start_urls]
        return self._early(found) if page.is_start else found

    def instead_of(self, failed: Entry) -> list[Entry]:
        usual = _usual_sitemap(failed)
        return self._early(usual) if "early" in failed.facts else usual

    def _early(self, sitemaps: list[Entry]) -> list[Entry]:
        early, late = sitemaps[: self._early_left], sitemaps[self._early_left :]
        self._early_left -= len(early)
        if late and self._names:
            self._names.miss_a_sitemap()
        return [
            replace(each, outcome=Outcome.WAITING, facts={"early": True}) for each in early
        ] + late

    def pages_of(self, entry: Entry, listed: Iterable[str], rank: int) -> Iterable[Entry]:
        """They queue from `rank` on."""
        return self._admission.listed(entry, self._urls(entry, listed), rank)

    def _urls(self, entry: Entry, listed: Iterable[str]) -> Iterator[str]:
        locations = filterfalse(_NAMES_A_SITEMAP.search, listed)
        return _absolute(entry.url, locations, keeps_routes=bool(self._arguments.render))

    async def _sitemaps_of(self, page: Entry, linked: str) -> list[Entry]:
        robots_url, usual = (origin_of(page.url) + path for path in ("/robots.txt", "/sitemap.xml"))
        # A site that lives in a folder has no say in robots.txt.
        folders = [folder_of(page.first_url), folder_of(page.url)] * page.is_start
        guesses = (f"{origin_of(page.url)}{folder}/sitemap.xml" for folder in folders if folder)
        own = [unread_sitemap(url) for url in dict.fromkeys(guesses)]
        own += [
            unread_sitemap(url, page.url) for url in _absolute(page.url, filter(None, [linked]))
        ]
        if self._robots is None:
            return [unread_sitemap(robots_url), unread_sitemap(usual), *own]
        named = _absolute(robots_url, (await self._robots.rules_for(page.url)).sitemaps)
        at_root = [unread_sitemap(url, robots_url) for url in named] or [unread_sitemap(usual)]
        return at_root + own

    def read(
        self, entry: Entry, response: Response, rank: int
    ) -> tuple[results.Result | Failure, Iterable[Entry], Sequence[str]]:
        """How it went, what it leads to, and its pages as written. They queue from `rank` on."""
        try:
            sitemap = self._parse(entry.url, response.body)
        except TooLargeError as error:
            return Failure(Reason.TOO_LARGE, str(error), False), (), ()
        except CorruptError as error:
            return Failure(Reason.CUT_OFF, str(error), True), (), ()
        if sitemap is None:
            return results.Skipped(Reason.NO_SITEMAP), (), ()
        if is_given(entry):
            del sitemap.pages[: sitemap.first_entry or 0]
        children = list(_absolute(entry.url, sitemap.sitemaps))
        children += _absolute(entry.url, filter(_NAMES_A_SITEMAP.search, sitemap.pages))
        # With max_depth, all pages of depth 0 have to be known before any deeper is fetched.
        is_due = is_given(entry) and self._arguments.max_depth is not None
        followed = [
            unread_sitemap(url, entry.url, entry.depth + 1, is_due)
            for url in children
            if self._may_list(entry, url)
        ]
        for child in followed if is_given(entry) else ():
            child.facts["given"] = True
        self._admission.vouch_for(self._urls(entry, sitemap.pages))
        is_early = "early" in entry.facts and not sitemap.is_cut_off
        if is_early and self._names and not sitemap.is_feed:
            self._names.hear_sitemap(list(self._urls(entry, sitemap.pages)))
            followed = self._early(followed)
        pages = () if is_early else self.pages_of(entry, sitemap.pages, rank)
        discovered = chain(pages, followed, self.instead_of(entry) if sitemap.is_feed else ())
        if sitemap.is_cut_off:
            return Failure(Reason.CUT_OFF, "it stops before its end", True), discovered, ()
        detail = f"{counted(len(sitemap.pages), 'URL')} and {counted(len(children), 'sitemap')}"
        if len(followed) < len(children):
            detail += f", {len(children) - len(followed):,} off site or nested too deep"
        first = next(_absolute(entry.url, sitemap.pages), None)
        if is_given(entry) and first and (refusal := self._admission.check(first)[2]):
            way_in = ". To crawl that site, give it as a URL too" * (refusal is Reason.OFF_SITE)
            detail += f". The first, {first}, is skipped: {refusal.meaning}{way_in}"
        logger.info("Sitemap %s: %s", entry.url, detail)
        entry.facts["detail"] = detail
        if is_early and sitemap.pages:
            entry.facts["is_read"] = True
            return results.Unqueued(), discovered, sitemap.pages
        return results.Listed(), discovered, sitemap.pages

    def _may_list(self, index: Entry, url: str) -> bool:
        """An index that robots.txt names elsewhere may list its neighbours, and no one else's."""
        is_near = url in self._arguments.scope or site_of(url) == site_of(index.url)
        return index.depth < _DEEPEST_INDEX and (is_near or _is_robots(index.url))

    def _parse(self, url: str, body: bytes) -> Sitemap | None:
        if _is_robots(url):
            return Sitemap(sitemaps=RobotRules(robots_text(body), "").sitemaps)
        return parse_sitemap(body, url, self._max_size)


class EarlySitemaps:
    """Queues the URLs of a sitemap that was read early, once the queue needs them.

    Queued at once, they would all have depth 1, and no page for their referrer.
    """

    def __init__(
        self, sitemaps: Sitemaps, frontier: Frontier, records: Records, discovery: Discovery
    ) -> None:
        self._sitemaps = sitemaps
        self._frontier = frontier
        self._records = records
        self._discovery = discovery

    async def queue(self, entry: Entry) -> None:
        del entry.facts["is_read"], entry.facts["early"]
        if not (content := await self._records.content(entry.id)):  # Redis has lost it
            await self._frontier.commit(entry, results.Retry())
            return
        listed, rank = unpack_html(content.html)[1].split("\n"), self._frontier.rank + 1
        await self._discovery.submit(self._sitemaps.pages_of(entry, listed, rank))
        await self._frontier.commit(entry, results.Listed())


def _usual_sitemap(failed: Entry) -> list[Entry]:
    """When robots.txt names a sitemap of no use, /sitemap.xml is tried, and then its index."""
    asked = failed.first_url
    if failed.is_guess and asked == origin_of(asked) + "/sitemap.xml":
        return [unread_sitemap(origin_of(asked) + "/sitemap_index.xml")]
    if failed.purpose is Purpose.SITEMAP and failed.referrer.endswith("/robots.txt"):
        return [unread_sitemap(failed.referrer.removesuffix("robots.txt") + "sitemap.xml")]
    return []


def _is_robots(url: str) -> bool:
    """With ROBOTSTXT_OBEY off, robots.txt is read only as a list of sitemaps."""
    return url == origin_of(url) + "/robots.txt"


def _absolute(base: str, locations: Iterable[str], keeps_routes: bool = False) -> Iterator[str]:
    for location in locations:
        if (url := resolve(base, location, keeps_route=keeps_routes)) and is_http(url):
            yield url
