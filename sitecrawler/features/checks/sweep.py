"""Goes over the stored pages, and queues a check for whatever they refer to.

The sweep waits until the pages are done. A check then never delays a page, and never requests a URL
that the crawl requests too. A sweep is also how checks are added to a finished crawl.
"""

import asyncio
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.features.checks.queue import CheckQueue
from sitecrawler.features.checks.rules import need_of
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import pack_links, unpack_references
from sitecrawler.ledger.records import READ, Content, Entry, Link, Outcome
from sitecrawler.ledger.references import Check, Kind, Need, Reference
from sitecrawler.output.link_status import links_besides
from sitecrawler.page.actions import acts, may_act
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.page.references import import_map_in, page_references
from sitecrawler.page.scripts import ImportMap
from sitecrawler.utils.urls import is_http, resolve

_REMEMBERED = 100_000


class Sweep:
    """Finds the references in stored pages, stylesheets and scripts, and queues their checks."""

    def __init__(self, crawl: SiteCrawl, queue: CheckQueue, checks: Container[Check]) -> None:
        self._parser = crawl.parser
        self._ledger = crawl.ledger
        self._queue = queue
        self._checks = checks
        self._has_warc = bool(crawl.arguments.get("warc"))
        self._queued: dict[tuple[str, Kind, Need, bool], None] = {}

    async def run(self) -> int:
        """Sweep all records, and return the number of pages of which only the links are known."""
        unread = 0
        self._queued.clear()
        async for entries in self._ledger.entries():
            for entry in filter(_may_refer, entries):
                if content := await self._ledger.content(entry.id):
                    unread += not await self._sweep_page(entry, content)
                await asyncio.sleep(0)
        return unread

    async def can_read_pages(self) -> bool:
        """Return True if pages have their HTML or references stored, judging by the first."""
        async for entries in self._ledger.entries():
            for entry in (each for each in entries if each.is_page):
                if content := await self._ledger.content(entry.id):
                    return bool(content.html or unpack_references(content.links)[2])
        return True

    async def queue_references(self, source: Entry, found: Iterable[Reference]) -> None:
        # Queue the greatest need first, so that no URL is requested twice.
        wanted: dict[tuple[str, Kind, Need, bool], None] = {}
        for kind, url, text, is_marked, is_malformed in found:
            address, _, fragment = url.partition("#")
            need = need_of(kind, fragment, self._checks, self._has_warc)
            is_mapped_folder = kind is Kind.POSSIBLE_MODULE and text.endswith("/")
            if need is not None and not (is_malformed or is_mapped_folder):
                does_act = is_marked or (
                    kind is Kind.LINK and may_act(text) and acts(address, text)
                )
                wanted[address, kind, need, does_act] = None
        for key in sorted(wanted, key=lambda key: -key[2]):
            if key not in self._queued:
                await self._queue.add(*key[:3], source, key[3])
                self._queued[key] = None
        if len(self._queued) > _REMEMBERED:  # menus came first, so the oldest are kept
            self._queued = dict(islice(self._queued.items(), _REMEMBERED // 2))

    async def import_map_for(self, script: Entry) -> ImportMap:
        """Return the import map of the first page that led to a script."""
        page_id = facts_of(script).get("loaded_by")
        content = await self._ledger.content(page_id) if page_id else None
        references = unpack_references(content.links)[2] if content else None
        return import_map_in(references.found if references else ())

    async def _sweep_page(self, entry: Entry, content: Content) -> bool:
        """Queue a record's checks. Return False for a page of which only the links are known."""
        url, links, references = unpack_references(content.links)
        if references is None and content.html:  # it was stored while checks were off
            (base, html), facts = unpack_html(content.html), entry.facts
            declared, codec = facts.get("headers", {}), facts.get("codec", "utf-8")
            reader = partial(page_references, base=base, declared=declared, codec=codec)
            with suppress(TooNestedError):
                references = await self._parser.read(html, reader)
                await self._ledger.amend(entry.id, pack_links(url, links, references))
        found = references.found if references else []
        if import_map_in(found):  # the checks of its scripts take this over
            facts_of(entry)["loaded_by"] = entry.id
        rest = links_besides(found, links)
        found += [Reference(Kind.LINK, link.url, link.text) for link in rest if _is_valid(link)]
        await self.queue_references(entry, found)
        return references is not None or entry.outcome not in READ


def _may_refer(entry: Entry) -> bool:
    is_read_file = entry.outcome is Outcome.CHECKED and entry.facts["need"] == Need.RULES
    return is_read_file or entry.outcome in READ or entry.outcome is Outcome.CALLBACK


def _is_valid(link: Link) -> bool:
    return is_http(link.url) and resolve(link.url, "") is not None
