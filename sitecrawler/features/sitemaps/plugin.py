"""Finds sitemaps and queues the URLs that they list."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from scrapy.http import Response

from sitecrawler.config.scope import folder_of, site_of
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import refused
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.reader import is_for_parse
from sitecrawler.core.visit import Visit
from sitecrawler.features.sitemaps.coverage import coverage
from sitecrawler.features.sitemaps.facts import COUNTED_AT, COVERAGE, facts_of
from sitecrawler.features.sitemaps.parser import Sitemap, opens_as_sitemap, parse_sitemap
from sitecrawler.ledger import results
from sitecrawler.ledger.compression import pack_html, unpack_html
from sitecrawler.ledger.notes import ROBOTS
from sitecrawler.ledger.packing import pack_links
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Content, Entry, Outcome, Purpose, total
from sitecrawler.ledger.sitemaps import NAMES_A_SITEMAP, absolute, pages_among
from sitecrawler.net.retry import Failure
from sitecrawler.net.robots_rules import RobotRules, robots_text
from sitecrawler.page.media import may_be_sitemap, media_type
from sitecrawler.utils.compression import CorruptError, TooLargeError
from sitecrawler.utils.headers import header
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted
from sitecrawler.utils.url_keys import sitemap_id
from sitecrawler.utils.urls import parse_url

if TYPE_CHECKING:
    from sitecrawler.features.traps.copies import Copies

# The protocol forbids nested indexes, but sites have them. A generated one could nest for ever.
_DEEPEST_INDEX = 5
# This many are read at the start, since a sitemap says which of two duplicates to keep.
_READ_EARLY = 10


class SitemapsPlugin(Plugin):
    """Adds sitemaps to the ledger, reads them, and queues their pages."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._admission = crawl.admission
        self._robots = crawl.robots if crawl.config.obey_robots else None
        self._arguments = crawl.arguments
        self._copies: Copies | None = None  # if the crawl compares them
        self._most_early = 0
        self._early = Counter[str]()  # by site
        self._seeded: set[tuple[str, str]] = set()

    async def open(self, notes: Notes) -> None:
        traps = self.crawl.plugins.get("traps")
        if traps and traps.learner.enabled:
            self._copies = traps.copies
            self._most_early = 0 if self._arguments.has_a_low_cap else _READ_EARLY

    async def close(self) -> None:
        """Note how many of the sitemaps' URLs are rows. A run that is cut short does not wait."""
        crawl, arguments = self.crawl, self._arguments
        has_sitemaps = total(await crawl.frontier.tally(), Outcome.SITEMAP, Outcome.UNREAD)
        if has_sitemaps and crawl.closer.ending and crawl.closer.ending.reason in COUNTED_AT:
            in_feed = [Outcome.PAGE] + [Outcome.VARIANT] * arguments.keeps_variants
            counts = await coverage(crawl.ledger, in_feed, arguments.keeps_routes)
            await crawl.ledger.note(COVERAGE, counts)

    async def before_fetch(self, entry: Entry) -> bool:
        """Queue the URLs of a sitemap that was read early, now that the queue needs them.

        Queued at once, they would all have had depth 1, and no page for their referrer.
        """
        if "is_read" not in entry.facts:
            return False
        crawl = self.crawl
        entry.forget("is_read", "early")
        if content := await crawl.ledger.content(entry.id):
            listed, rank = unpack_html(content.html)[1].split("\n"), crawl.frontier.rank + 1
            await crawl.discovery.submit(self._pages_of(entry, listed, rank))
        # Without its content, which Redis may have lost, it is fetched again.
        await crawl.frontier.commit(entry, results.Listed() if content else results.Retry())
        return True

    async def on_response(self, visit: Visit) -> results.Result | Failure | None:
        """Read a URL that the user gave, if it turns out to be a sitemap or a feed."""
        entry, response = visit.entry, visit.response
        if not (entry.may_list_urls and is_for_parse(entry, response)):
            return None
        media = media_type(header(response.headers, "Content-Type"))
        if not (opens_as_sitemap(response.body) or (not visit.is_page and may_be_sitemap(media))):
            return None
        if result := self._read(visit):
            entry.facts["status"] = response.status
        return result

    async def on_file(self, visit: Visit) -> results.Result | Failure | None:
        if visit.entry.purpose is not Purpose.SITEMAP:
            return None
        result = self._read(visit)
        visit.has_failed = result is None
        return result or results.Skipped(Reason.NO_SITEMAP)

    async def on_links(self, visit: Visit) -> None:
        if visit.entry.purpose is Purpose.SITEMAP and _is_robots(visit.entry.first_url):
            await self._note_robots(visit)
        if visit.page:
            visit.discovered = await self._sitemaps_to_add(visit.entry, visit.page.document.sitemap)
        elif visit.has_failed:
            visit.discovered = chain(visit.discovered, self._fallbacks(visit.entry))

    async def _note_robots(self, visit: Visit) -> None:
        """Store a robots.txt that is not obeyed, for `diff` to compare."""
        response, origin = visit.download, parse_url(visit.entry.first_url).origin
        if (
            not self._robots
            and isinstance(response, Response)
            and response.status in (200, 404, 410)
        ):
            text = robots_text(response.body) if response.status == 200 else ""
            await self.crawl.ledger.note(ROBOTS + origin, [text, self.crawl.config.robots_agent])

    async def _sitemaps_to_add(self, page: Entry, linked: str) -> list[Entry]:
        """Return the sitemaps of a start page's host, or of another site at its first page."""
        arguments, site = self._arguments, site_of(page.url)
        is_wide = arguments.subdomains or arguments.scope.has_several_sites
        is_new_site = site not in self._seeded and (is_wide or not page.depth)
        if not arguments.get("sitemaps") or not (page.is_start or is_new_site):
            return []
        if page.url not in arguments.scope:
            return []
        self._seeded.add(site)
        is_first = page.is_start or (arguments.scope.has_several_sites and "given" in page.facts)
        found = await self._sitemaps_of(page, linked)
        found = [each for each in found if each.url not in arguments.start_urls]
        return self._for_site_of(page, self._mark_early(found, page) if is_first else found)

    def _for_site_of(self, source: Entry, sitemaps: list[Entry]) -> list[Entry]:
        """Give a site its own records of sitemaps elsewhere, which no other's cap may hold back."""
        scope = self._arguments.scope
        for each in sitemaps:
            if scope.is_elsewhere(each.url, site := scope.site_of(source)):
                each.facts["site"] = site
                each.id = each.id_of(each.url)
        return sitemaps

    def _fallbacks(self, failed: Entry) -> list[Entry]:
        usual = _default_sitemaps(failed)
        return self._mark_early(usual, failed) if "early" in failed.facts else usual

    def _mark_early(self, sitemaps: list[Entry], source: Entry) -> list[Entry]:
        """Return the sitemaps, with as many as are still allowed marked to be read at once."""
        site = self._arguments.scope.site_of(source)
        left = self._most_early - self._early[site]
        early, late = sitemaps[:left], sitemaps[left:]
        self._early[site] += len(early)
        if late and self._copies:
            self._copies.names_at(source).note_unread_sitemap()
        early = [replace(each, outcome=Outcome.WAITING, facts={}) for each in early]
        for each in early:
            facts_of(each)["early"] = True
        return early + late

    def _pages_of(self, sitemap: Entry, listed: Iterable[str], rank: int) -> Iterator[Entry]:
        """Yield a sitemap's pages, queued from `rank` on, at depth 0 if the user gave it."""
        admission, depth = self._admission, 0 if _is_given(sitemap) else 1
        for entry_id, url, refusal in map(admission.check_once, self._urls(sitemap, listed)):
            entry = Entry(entry_id, url, depth=depth, referrer=sitemap.url, rank=depth)
            entry.facts["in_sitemap"] = True
            if refusal is Reason.ACTION and admission.needs_a_guest(url):
                refusal, entry.facts["as_guest"] = Reason.NONE, True
            if refusal := refusal or admission.too_deep(entry):
                refused(entry, refusal)
            elif self._arguments.max_depth is None:
                entry.rank = admission.turns_at(url).rank("sitemap", rank)
            yield entry

    def _urls(self, entry: Entry, listed: Iterable[str]) -> Iterator[str]:
        return pages_among(entry.url, listed, self._arguments.keeps_routes)

    async def _sitemaps_of(self, page: Entry, linked: str) -> list[Entry]:
        origin = parse_url(page.url).origin
        robots_url, usual = origin + "/robots.txt", origin + "/sitemap.xml"
        # A site that lives in a folder cannot edit robots.txt, so try the folder's own sitemap.
        folders = [folder_of(page.first_url), folder_of(page.url)] * page.is_start
        guesses = (f"{origin}{folder}/sitemap.xml" for folder in folders if folder)
        own = [_unread_sitemap(url) for url in dict.fromkeys(guesses)]
        own += [
            _unread_sitemap(url, page.url) for url in absolute(page.url, filter(None, [linked]))
        ]
        if self._robots is None:
            return [_unread_sitemap(robots_url), _unread_sitemap(usual), *own]
        named = absolute(robots_url, (await self._robots.rules_for(page.url)).sitemaps)
        at_root = [_unread_sitemap(url, robots_url) for url in named] or [_unread_sitemap(usual)]
        return at_root + own

    def _read(self, visit: Visit) -> results.Result | Failure | None:
        """Give the visit the URLs that its sitemap lists. Return None if it is not one."""
        entry, response, rank = visit.entry, visit.response, self.crawl.frontier.rank + 1
        try:
            sitemap = self._parse(entry.url, response.body)
        except TooLargeError as error:
            return Failure(Reason.TOO_LARGE, str(error), False)
        except CorruptError as error:
            return Failure(Reason.CUT_OFF, str(error), True)
        if sitemap is None:
            return None
        if _is_given(entry):
            del sitemap.pages[: sitemap.first_entry or 0]
        children = list(absolute(entry.url, sitemap.sitemaps))
        children += absolute(entry.url, filter(NAMES_A_SITEMAP.search, sitemap.pages))
        # With max_depth, all pages of depth 0 have to be known before any deeper is fetched.
        is_due = _is_given(entry) and self._arguments.max_depth is not None
        followed = [
            _unread_sitemap(url, entry.url, entry.depth + 1, is_due)
            for url in children
            if self._may_list(entry, url)
        ]
        for child in followed if _is_given(entry) else ():
            child.facts["given"] = True
        if actions := self.crawl.plugins.get("actions"):
            actions.mark_as_pages(self._urls(entry, sitemap.pages))
        is_early = "early" in entry.facts and not sitemap.is_cut_off
        if is_early and self._copies and not sitemap.is_feed:
            self._copies.names_at(entry).note_sitemap(list(self._urls(entry, sitemap.pages)))
            followed = self._mark_early(followed, entry)
        followed = self._for_site_of(entry, followed)
        pages = () if is_early else self._pages_of(entry, sitemap.pages, rank)
        visit.discovered = chain(pages, followed, self._fallbacks(entry) if sitemap.is_feed else ())
        if sitemap.is_cut_off:
            return Failure(Reason.CUT_OFF, "it stops before its end", True)
        detail = f"{counted(len(sitemap.pages), 'URL')} and {counted(len(children), 'sitemap')}"
        if len(followed) < len(children):
            detail += f", {len(children) - len(followed):,} off site or nested too deep"
        first = next(absolute(entry.url, sitemap.pages), None)
        if _is_given(entry) and first and (refusal := self._admission.check(first)[2]):
            advice = ". To crawl that site, give it as a URL too" * (refusal is Reason.OFF_SITE)
            detail += f". The first, {first}, is skipped: {refusal.meaning}{advice}"
        logger.debug("Sitemap %s: %s", entry.url, detail)
        entry.facts["detail"] = detail
        if sitemap.is_feed:
            facts_of(entry)["is_feed"] = True
        if sitemap.pages:  # they are stored in the place of a page's HTML, one on each line
            listed = pack_html(entry.url, "\n".join(sitemap.pages))
            visit.content = Content(links=pack_links(entry.url, []), html=listed)
        if is_early and sitemap.pages:
            facts_of(entry)["is_read"] = True
            return results.Unqueued()
        return results.Listed()

    def _may_list(self, index: Entry, url: str) -> bool:
        """Return True if an index may list this sitemap: one in scope, or on its own site."""
        is_near = url in self._arguments.scope or site_of(url) == site_of(index.url)
        return index.depth < _DEEPEST_INDEX and (is_near or _is_robots(index.url))

    def _parse(self, url: str, body: bytes) -> Sitemap | None:
        if _is_robots(url):
            return Sitemap(sitemaps=RobotRules(robots_text(body), "").sitemaps)
        return parse_sitemap(body, url, self.crawl.config.sitemap_max_size)


def _default_sitemaps(failed: Entry) -> list[Entry]:
    """Return what to try after a useless sitemap: /sitemap.xml, and then /sitemap_index.xml."""
    url = failed.first_url
    if failed.is_guess and url == parse_url(url).origin + "/sitemap.xml":
        return [_unread_sitemap(parse_url(url).origin + "/sitemap_index.xml")]
    if failed.purpose is Purpose.SITEMAP and failed.referrer.endswith("/robots.txt"):
        return [_unread_sitemap(failed.referrer.removesuffix("robots.txt") + "sitemap.xml")]
    return []


def _is_robots(url: str) -> bool:
    """Return True for robots.txt, which is read as an index if ROBOTSTXT_OBEY is off."""
    return url == parse_url(url).origin + "/robots.txt"


def _is_given(sitemap: Entry) -> bool:
    """Return True if the user gave this sitemap, or an index that led to it."""
    return sitemap.is_start or "given" in sitemap.facts


def _unread_sitemap(url: str, referrer: str = "", depth: int = 0, is_due: bool = False) -> Entry:
    """Return a sitemap's record. With `is_due`, it is fetched before the queue runs low."""
    return Entry(
        sitemap_id(url),
        url,
        Outcome.WAITING if is_due else Outcome.UNREAD,
        depth=depth,
        referrer=referrer,
        counted=True,
        purpose=Purpose.SITEMAP,
    )
