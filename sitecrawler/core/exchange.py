"""Leases go out to the engine as Requests, and come back with the downloader's answer."""

from collections.abc import Awaitable, Callable

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from sitecrawler.core.closing import Closer
from sitecrawler.core.discovery import Discovery
from sitecrawler.core.response_order import ResponseOrder
from sitecrawler.core.scoping import Scoping
from sitecrawler.core.visit import Visitor
from sitecrawler.features.checks.plugin import Checking
from sitecrawler.features.sitemaps.plugin import EarlySitemaps
from sitecrawler.features.traps.verdicts import VariantJudge
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome, Purpose
from sitecrawler.net import retry
from sitecrawler.net.failures import exception_failure
from sitecrawler.net.meta import LEASE
from sitecrawler.net.requests import RequestBuilder

_REFUSED = retry.Failure(Reason.DROPPED, "by a handler of request_scheduled", transient=False)


class Exchange:
    def __init__(
        self,
        requests: RequestBuilder,
        discovery: Discovery,
        visitor: Visitor,
        decider: VariantJudge,
        checking: Checking,
        scoping: Scoping,
        closer: Closer,
        order: ResponseOrder,
        sitemaps: EarlySitemaps,
        settle: Callable[[Entry], Awaitable[bool]] | None,
    ) -> None:
        self._settle = settle
        self._sitemaps = sitemaps
        self._order = order
        self._requests = requests
        self._discovery = discovery
        self._visitor = visitor
        self._decider = decider
        self._checking = checking
        self._scoping = scoping
        self._closer = closer

    async def requests_for(self, entries: list[Entry]) -> list[Request]:
        """Those that were leased for their verdicts get them instead. A check goes its own way."""
        for check in (each for each in entries if each.purpose is Purpose.CHECK):
            self._checking.start(check)
        entries = [each for each in entries if each.purpose is not Purpose.CHECK]
        for sitemap in (each for each in entries if "is_read" in each.facts):
            await self._sitemaps.queue(sitemap)
        if held := [each for each in entries if "held" in each.facts]:
            await self._decider.decide(held)
        made = [await self.request_for(each) for each in entries if each.outcome is Outcome.LEASED]
        return list(filter(None, made))

    async def request_for(self, entry: Entry) -> Request | None:
        """None if it has to wait, or is a dead letter, as when its callback is gone."""
        await self._scoping.catch_up(entry)
        if self._settle and not await self._settle(entry):
            return None
        try:
            request = self._requests.for_lease(entry)
        except Exception as error:
            await self._visitor.abandon(entry, exception_failure(error))
            return None
        self._order.sent(entry.id)
        return request

    async def receive(self, answer: Response | Failure, request: Request) -> None:
        with self._closer.on_error():
            entry: Entry = request.meta.pop(LEASE)
            if isinstance(answer, Response):
                request = answer.request or request  # a middleware may have replaced it
                request.meta.pop(LEASE, None)
            given = answer if isinstance(answer, Response) else answer.value
            assert given is not None
            onward = await self._visitor.visit(entry, request, given)
            if onward:
                await self._follow(onward)

    async def close(self) -> None:
        await self._checking.close()

    async def _follow(self, target: Entry) -> None:
        """A redirect passes the scheduler again, as in any Scrapy project."""
        if request := await self.request_for(target):
            request.dont_filter = True
            if not self._discovery.schedule(request, target):
                await self._visitor.abandon(target, _REFUSED)
