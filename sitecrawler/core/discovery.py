"""Puts links and a spider's own Requests into the ledger."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from scrapy import Request, Spider, signals

from sitecrawler.core.frontier import refused
from sitecrawler.core.scrapy_internals import GuardedSignals
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import ASKED_FOR, Entry, Outcome, Purpose
from sitecrawler.net.meta import PREFIX
from sitecrawler.net.requests import UnstorableError, dump
from sitecrawler.utils.errors import ExitCode
from sitecrawler.utils.url_keys import digest, request_id, url_id
from sitecrawler.utils.urls import resolve

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


# This key of Request.meta carries the entry from here to the scheduler's queue.
_ENTRY = PREFIX + "entry"
_BATCH = 1000


class _Occasions:
    """Numbers the repeats of each request.

    A second run of the same code then gives the same ids, in whatever order it yields them.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._counts: Counter[str] = Counter()

    def next(self, fingerprint: str) -> str:
        self._counts[fingerprint] += 1
        return f"{self._source} {self._counts[fingerprint]}"


class Discovery:
    """Queues links and a spider's own Requests, through Scrapy's scheduler where that matters."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        assert crawl.crawler.spider
        self._crawler = crawl.crawler
        self._signals = GuardedSignals(crawl.crawler)
        self._spider: Spider = crawl.crawler.spider
        self._frontier = crawl.frontier
        self._admission = crawl.admission
        self._seen = crawl.seen
        self._scope = crawl.arguments.scope
        self._start_ids = set(map(url_id, crawl.arguments.start_urls))
        self._keeps_routes = crawl.arguments.keeps_routes
        self._stop = crawl.closer.stop
        # scrapy-redis's scheduler counts what it is given.
        self._is_shared = crawl.ledger.fleet is not None
        self._unprompted = _Occasions("start")

    async def submit(
        self, entries: Iterable[Entry], requests: Sequence[tuple[Request, Entry]] = ()
    ) -> None:
        """Return once the entries are in the ledger. `requests` are as `prepare` gives them."""
        for request, entry in requests:
            self._schedule(request, entry)
        remaining = iter(entries)
        while batch := list(islice(remaining, _BATCH)):
            needs_requests = self._is_shared or self._is_watched
            for entry in batch:
                if self._seen.covers(entry.id, entry.depth, entry.penalty):
                    continue
                if needs_requests and entry.outcome is Outcome.QUEUED:
                    self._schedule(Request(entry.url, meta={"verbatim_url": True}), entry)
                elif not self._seen.is_repeat(entry):
                    self._frontier.enqueue(entry)
            await self._frontier.flush()
        await self._frontier.flush()

    async def submit_list(self, entries: Iterable[Entry]) -> None:
        if self._is_watched:
            await self.submit(entries)
            return
        for entry in entries:
            self._frontier.enqueue(entry)
        await self._frontier.flush()

    @property
    def _is_watched(self) -> bool:
        """Whether a signal handler waits for Requests, which take longer to make than to store."""
        watched = (signals.request_scheduled, signals.request_dropped)
        return any(map(self._signals.has_handler, watched))

    def prepare(
        self, requests: Iterable[Request], parent: Entry, links: Iterable[Entry]
    ) -> list[tuple[Request, Entry]]:
        """Return an entry for each of a callback's Requests. Raise if one cannot be stored."""
        linked = {entry.id: entry for entry in links}
        occasions = _Occasions(parent.id)
        return [(each, self._entry_for(each, parent, occasions, linked)) for each in requests]

    def entry_of(self, request: Request) -> Entry:
        """Return the entry of a request that has reached the scheduler, from any source."""
        if _ENTRY not in request.meta:
            try:
                request.meta[_ENTRY] = self._entry_for(request, None, self._unprompted, {})
            except UnstorableError as error:  # no page yielded it, so none can be its dead letter
                self._stop(Ending("failed", ExitCode.FAILED, f"{error}."))
                raise
        entry: Entry = request.meta[_ENTRY]
        return entry

    def take(self, request: Request) -> Entry:
        """Detach a request's entry, with whatever a `request_scheduled` handler has changed."""
        entry = self.entry_of(request)
        del request.meta[_ENTRY]
        if entry.outcome is not Outcome.LEASED:
            is_bare = not (request.headers or request.cookies or request.cb_kwargs)
            if entry.callback:
                entry.facts["request"] = self._stored(request)
            elif not is_bare or len(request.meta) > 1:
                entry.facts["request"] = dump(request, self._spider)
        return entry

    def drop(self, request: Request) -> None:
        del request.meta[_ENTRY]

    def schedule(self, request: Request, entry: Entry) -> bool:
        """Schedule a request. Return False if a `request_scheduled` handler has refused it."""
        request.meta[_ENTRY] = entry
        self._crawler.engine.crawl(request)
        return request.meta.pop(_ENTRY, None) is None

    def _stored(self, request: Request) -> dict[str, object]:
        return {"callback": "parse", **dump(request, self._spider)}

    def identify(self, request: Request, entry: Entry, occasions: _Occasions | None = None) -> None:
        """Give the entry the request, and the purpose and id that follow from it.

        A GET for `parse` is a page like any other. With `occasions`, each request that has
        `dont_filter` gets an id of its own.
        """
        entry.facts["request"] = self._stored(request)
        is_apart = request.dont_filter and occasions is not None
        is_plain = request.method == "GET" and not (request.body or entry.meta.get("allow_offsite"))
        if entry.callback == "parse" and is_plain and not is_apart:
            entry.purpose, entry.id = Purpose.PAGE, url_id(entry.url)
            return
        fingerprint = self._crawler.request_fingerprinter.fingerprint(request).hex()
        occasion = occasions.next(fingerprint) if occasions and is_apart else ""
        entry.facts["fingerprint"] = digest(f"{fingerprint} {occasion}")
        entry.purpose = Purpose.REQUEST
        entry.id = request_id(entry.facts["fingerprint"], entry.url)

    def _schedule(self, request: Request, entry: Entry) -> None:
        if not self.schedule(request, entry):
            is_new = entry.outcome is Outcome.QUEUED
            self._frontier.enqueue(refused(entry, Reason.DROPPED) if is_new else entry)

    def _entry_for(
        self,
        request: Request,
        parent: Entry | None,
        occasions: _Occasions,
        links: Mapping[str, Entry],
    ) -> Entry:
        url = resolve("about:blank", request.url, keeps_route=self._keeps_routes)
        entry = Entry("", url or request.url)
        entry.rank = self._admission.rank_after(parent, request.priority)
        if parent:
            entry.depth, entry.referrer = parent.depth + 1, parent.url
            self._scope.pass_site_on(parent, entry)
            if policy := parent.facts.get("referrer_policy"):
                entry.facts["linked_under"] = policy
        # start() customarily sets dont_filter, and does not mean a second fetch by it.
        is_custom = (
            parent is None and (request.callback or self._spider.parse) == self._spider.parse
        )
        self.identify(request, entry, None if is_custom and request.method == "GET" else occasions)
        if parent and entry.purpose is Purpose.REQUEST:
            entry.facts["page"] = parent.owner
        link = links.get(entry.id)
        if link and (link.outcome is Outcome.QUEUED or link.reason in TRAP_REASONS):
            # The link's verdict stands. Otherwise a spider that follows every link would never end.
            entry = replace(link, facts={**link.facts, "request": entry.facts["request"]})
            entry.penalty = entry.penalty or ASKED_FOR
            return entry
        entry.penalty = ASKED_FOR
        if entry.id in self._start_ids:
            entry.facts["start"] = True
        refusal = self._admission.refusal(entry) if url else Reason.INVALID_URL
        return refused(entry, refusal) if refusal else entry
