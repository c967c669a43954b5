"""Sitemaps as a source of URLs."""

import zlib
from collections.abc import Iterable, Iterator

from scrapy.http import Response

from sitecrawler.extract.compression import TooLargeError
from sitecrawler.extract.links import is_http, origin_of, resolve
from sitecrawler.extract.sitemaps import Sitemap, parse_sitemap
from sitecrawler.frontier import attempts
from sitecrawler.frontier.frontier import Run
from sitecrawler.model.reasons import Outcome, Reason
from sitecrawler.model.records import Entry
from sitecrawler.policy.retry import Failure
from sitecrawler.policy.robots import RobotRules, robots_text
from sitecrawler.policy.scope import site_of
from sitecrawler.stages.admit import Offers, offer_usual_sitemap
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted

# Indexes may not nest at all, but do. A generated one could nest for ever.
_DEEPEST_INDEX = 5


async def seed(run: Run, offers: Offers, page: Entry) -> None:
    """Offer the sitemaps of the start page's host, and of each subdomain at its first page."""
    is_new_subdomain = run.arguments.subdomains and site_of(page.url) not in run.sites_seeded
    if not run.arguments.sitemaps or not ("start" in page.facts or is_new_subdomain):
        return
    run.sites_seeded.add(site_of(page.url))
    robots_url = origin_of(page.url) + "/robots.txt"
    if run.config.obey_robots:
        await _seed_from(offers, await run.robots.rules_for(page.url), robots_url)
    else:
        await offers.sitemaps([robots_url, origin_of(page.url) + "/sitemap.xml"], "", 0)


async def _seed_from(offers: Offers, rules: RobotRules, robots_url: str) -> None:
    named = list(_absolute(robots_url, rules.sitemaps))
    if named:
        await offers.sitemaps(named, robots_url, 0)
    else:
        await offers.sitemaps([origin_of(robots_url) + "/sitemap.xml"], "", 0)


async def visit_sitemap(run: Run, offers: Offers, entry: Entry, response: Response) -> None:
    entry.facts["status"] = response.status
    try:
        sitemap = _read(run, entry.url, response.body)
    except TooLargeError as error:
        await attempts.conclude(run, entry, Failure(Reason.TOO_LARGE, str(error), False))
        return
    except zlib.error as error:
        await attempts.fail(run, entry, Failure(Reason.CUT_OFF, f"bad gzip: {error}", True))
        return
    if sitemap is None or sitemap.is_feed:
        await offer_usual_sitemap(run, entry)
    if sitemap is None:
        await run.commit(entry.conclude(Outcome.SKIPPED, Reason.NO_SITEMAP))
        return
    await offers.listed(entry, _absolute(entry.url, sitemap.pages))
    children = list(_absolute(entry.url, sitemap.sitemaps))
    # An index that robots.txt names elsewhere may list its own neighbours, and no one else's.
    followed = [
        url
        for url in children
        if entry.depth < _DEEPEST_INDEX
        and (_is_robots(entry.url) or url in run.gate.scope or site_of(url) == site_of(entry.url))
    ]
    await offers.sitemaps(followed, entry.url, entry.depth + 1)
    if sitemap.is_cut_off:
        await attempts.fail(run, entry, Failure(Reason.CUT_OFF, "it stops before its end", True))
        return
    entry.facts["detail"] = (
        f"{counted(len(sitemap.pages), 'URL')} and {counted(len(children), 'sitemap')}"
    )
    if len(followed) < len(children):
        entry.facts["detail"] += f", {len(children) - len(followed):,} off site or nested too deep"
    logger.info("Sitemap %s: %s", entry.url, entry.facts["detail"])
    await run.commit(entry.conclude(Outcome.SITEMAP))


def _read(run: Run, url: str, body: bytes) -> Sitemap | None:
    if _is_robots(url):
        return Sitemap(sitemaps=RobotRules(robots_text(body), "").sitemaps)
    return parse_sitemap(body, url, run.config.sitemap_max_size)


def _is_robots(url: str) -> bool:
    """With ROBOTSTXT_OBEY off, robots.txt is read only as a list of sitemaps."""
    return url == origin_of(url) + "/robots.txt"


def _absolute(base: str, locations: Iterable[str]) -> Iterator[str]:
    for location in locations:
        if (url := resolve(base, location)) and is_http(url):
            yield url
