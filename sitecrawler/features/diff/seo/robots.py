"""Compares two crawls' robots.txt, and finds the pages that search engines may no longer read."""

from collections.abc import Iterator
from itertools import chain

from sitecrawler.features.diff.changes import Change, PageChange
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.seo.deltas import Changed, Delta
from sitecrawler.features.diff.seo.hosts import Hosts
from sitecrawler.features.diff.seo.kinds import Kind
from sitecrawler.features.diff.seo.responses import status_in_words
from sitecrawler.ledger.notes import ROBOTS
from sitecrawler.ledger.records import Outcome
from sitecrawler.net.robots_rules import RobotRules, known_lines
from sitecrawler.page.directives import SEARCH_ENGINES
from sitecrawler.utils.text import counted
from sitecrawler.utils.url_keys import sitemap_id


def robots_changes(old: StoredCrawl, new: StoredCrawl, hosts: Hosts) -> Iterator[Changed]:
    """Yield a change for each robots.txt that both crawls have read, and whose rules differ."""
    earlier = robots_files(old)
    for origin in earlier:
        # A crawl that obeys robots.txt gets no page while it fails, and nor does a search engine.
        url = hosts.in_new(origin + "/robots.txt")
        if (record := new.archive.entry(sitemap_id(url))) and record.outcome is Outcome.DEAD:
            page = PageChange(url, Change.CHANGED, [], "", detail="its error forbids every page")
            yield Changed(page, [Delta(Kind.FORBIDDEN, "", status_in_words(record))])
    for origin, text in robots_files(new).items():
        old_origin = hosts.in_old(origin + "/").removesuffix("/")
        if old_origin not in earlier:
            continue
        was, now = _rules_in(earlier[old_origin], old_origin), _rules_in(text, origin)
        if was == now:
            continue
        forbidden = _newly_forbidden(old, new, hosts, origin, (earlier[old_origin], text))
        first = next(forbidden, "")
        pages = bool(first) + sum(1 for _ in forbidden)
        detail = f"it now forbids {counted(pages, 'page')}, such as {first}" * bool(first)
        before, after = ("\n".join(sorted(each)) for each in (was - now, now - was))
        delta = Delta(Kind.FORBIDDEN if first else Kind.ROBOTS_TXT, before, after)
        page = PageChange(origin + "/robots.txt", Change.CHANGED, [], "", detail=detail)
        yield Changed(page, [delta], pages)


def robots_files(crawl: StoredCrawl) -> dict[str, str]:
    """Return the text of each robots.txt that a crawl has read, by origin."""
    notes = crawl.notes.items()
    return {name.removeprefix(ROBOTS): note[0] for name, note in notes if name.startswith(ROBOTS)}


def _rules_in(text: str, origin: str) -> set[str]:
    """Return each rule with the robot that it is for, in one spelling."""
    rules, agents, has_rule = set[str](), list[str](), False
    for line in filter(None, known_lines(text).split("\n")):
        field, _, value = (each.strip() for each in line.partition(":"))
        field = field.capitalize()
        if field.startswith("User"):
            agents, has_rule = [*agents * (not has_rule), value.lower()], False
        elif field.startswith("Site"):
            rules.add(f"Sitemap: {value.removeprefix(origin)}")
        else:
            has_rule = True
            rules.update(f"{field}: {value} (for {each})" for each in agents if value)
    return rules


def _newly_forbidden(
    old: StoredCrawl, new: StoredCrawl, hosts: Hosts, origin: str, texts: tuple[str, str]
) -> Iterator[str]:
    """Yield the pages of either crawl that the old rules allow and the new ones do not.

    `origin` is the new crawl's.
    """
    pairs = [[RobotRules(text, name) for text in texts] for name in SEARCH_ENGINES]
    urls = chain(
        (hosts.in_new(page.url) for page in old.rows()),
        (page.url for page in new.rows() if not hosts.was_a_page(page)),
    )
    for url in urls:
        if url.startswith(origin + "/") and any(
            was.allows(url) > now.allows(url) for was, now in pairs
        ):
            yield url
