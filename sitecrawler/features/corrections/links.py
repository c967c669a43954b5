"""Queues the URLs that were skipped and are now wanted, from the stored pages and sitemaps.

A skipped URL's record does not tell whether its link may act, leads into a trap or is the next of
a chain. So the page with the link is parsed again, and the plug-ins that choose links see it.
"""

import asyncio
from collections import Counter
from collections.abc import Container
from copy import deepcopy
from dataclasses import replace
from itertools import chain

from scrapy import Request
from scrapy.http import HtmlResponse, Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.visit import Visit
from sitecrawler.features.corrections.patterns import CORRECTED
from sitecrawler.features.corrections.records import Rewriter
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import unpack_links
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import LISTED, READ, Content, Entry, Link, Outcome, Purpose
from sitecrawler.net.meta import HTML_ONLY
from sitecrawler.net.probes import own_request, probe
from sitecrawler.page.nesting import TooNestedError

_CHOOSE_LINKS = ("sitemaps", "controls", "actions", "traps", "next_page")
# A weak link, such as a menu's, is looked at on so many pages, in case one of them lists it.
_MOST_PAGES = 5
_UTF_8 = {"Content-Type": "text/html; charset=utf-8"}


class StoredLinks:
    """Admits the links of stored pages again, where the gate's verdict on them has changed."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._crawl = crawl
        self._ledger = crawl.ledger
        self._admission = crawl.admission
        self._open: Counter[str] = Counter()  # by id, the pages on which a link may yet be read

    async def follow(self, starts: Container[str] = ()) -> None:
        """Queue the links that are now wanted. The pages in `starts` also give their sitemaps."""
        self._open.clear()
        async for entries in self._ledger.entries():
            self._open.update({each.id: _MOST_PAGES for each in entries if self._is_open(each)})
        async for entries in self._ledger.entries():
            for entry in (each for each in entries if each.outcome in READ):
                if self._open or entry.id in starts:
                    await self._follow_from(entry, entry.id in starts)
                    await asyncio.sleep(0)

    async def reread_sitemaps(self, may_fetch: bool) -> None:
        """Have each sitemap's URLs queued again. An index is not stored, and has to be fetched."""
        async for entries in self._ledger.entries():
            for entry in (each for each in entries if each.outcome is Outcome.SITEMAP):
                if (content := await self._ledger.content(entry.id)) and content.html:
                    due = replace(entry, outcome=Outcome.WAITING)
                    due.facts["is_read"] = True  # type: ignore[typeddict-unknown-key]
                    await self._ledger.replace(due, content)
                elif may_fetch:
                    await Rewriter(self._crawl).fetch_again(entry)

    def _is_open(self, entry: Entry) -> bool:
        """Return whether a link, perhaps in another spelling, could now get the URL fetched."""
        if not entry.is_unfetched or entry.purpose is not Purpose.PAGE:
            return False
        is_near = entry.reason is Reason.MAX_DEPTH and not self._admission.too_deep(entry)
        return is_near or entry.reason in CORRECTED

    async def _follow_from(self, entry: Entry, is_new_start: bool) -> None:
        crawl, content = self._crawl, await self._ledger.content(entry.id) or Content()
        links = unpack_links(content.links)[1] if content.links else []
        is_last = self._admission.too_deep(Entry("", "", depth=entry.depth + 1))
        wanted = {
            link.id: link
            for link in links
            if link.id in self._open and not is_last
            if self._admission.check(link.url)[2] in (Reason.NONE, Reason.ACTION)
        }
        if not (wanted or is_new_start):
            return
        visit = await self._visit_to(deepcopy(entry), content, list(wanted.values()))
        for plugin in filter(None, map(crawl.plugins.get, _CHOOSE_LINKS)) if visit.page else ():
            await plugin.on_links(visit)
        for each in visit.linked:
            self._open[each.id] -= 1
            if each.penalty <= LISTED or self._open[each.id] <= 0:
                del self._open[each.id]
        await crawl.discovery.submit(chain(visit.linked, visit.discovered))

    async def _visit_to(self, entry: Entry, content: Content, wanted: list[Link]) -> Visit:
        """Return a visit that has come as far as these links. It is never committed."""
        admission, page = self._admission, await self._page(entry, content)
        response = page.response if page else Response(entry.url)
        visit = Visit(entry, Request(entry.url), response, self._ledger.epoch, results.Stored())
        if page:
            if controls := self._crawl.plugins.get("controls"):
                await controls.on_page(visit, page)
            for link in wanted:  # it may be from a header, or in another encoding
                page.document.links.setdefault(link.url, link.text)
            admission.admit_links(visit, page)
            ids = {link.id for link in wanted}
            visit.page, wanted = page, [link for link in visit.links if link.id in ids]
        else:
            visit.refusals = {
                link.url: refusal
                for link in wanted
                if (refusal := admission.check_link(link.url, link.text, False)[1])
            }
        visit.new_links = wanted
        visit.linked = admission.entries_for(entry, wanted, visit.refusals)
        return visit

    async def _page(self, entry: Entry, content: Content) -> Page | None:
        """Parse the page as it was stored or, if its HTML was not, as it is now."""
        parser = self._crawl.parser
        if not content.html:
            request = own_request(entry.url, {HTML_ONLY: True})
            is_plain = entry.facts.keys().isdisjoint(("as_guest", "document"))
            found = await probe(self._crawl.crawler, request) if is_plain else None
            if not (isinstance(found, Response) and found.status == 200):
                return None
            response = found
        else:
            body = unpack_html(content.html)[1].encode(errors="replace")
            response = HtmlResponse(entry.url, body=body, headers=_UTF_8)
        try:
            return await parser.page(entry, response)
        except TooNestedError:
            return None
