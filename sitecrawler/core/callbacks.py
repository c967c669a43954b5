"""Calls the spider's callback or errback, inside the spider middlewares."""

from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from itemadapter import is_item
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from sitecrawler.core.parser import FieldError
from sitecrawler.items import Page
from sitecrawler.ledger import plain
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import ends_the_run

# The entry and the page for which the running callback was called.
current: ContextVar[tuple[Entry, Page | None] | None] = ContextVar("current", default=None)


@dataclass(slots=True)
class Output:
    """All that a callback has yielded, so that a page's items are stored together or not at all."""

    items: list[Any] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    error: BaseException | None = None
    was_called: bool = False  # a spider middleware may refuse the response
    had_items: bool = False  # before the spider middlewares

    @property
    def has_no_items(self) -> bool:
        """Whether the callback itself yielded none, as against a middleware dropping them."""
        return self.was_called and not (self.had_items or self.items)


class Callbacks:
    """Runs a request's callback or errback as Scrapy does, and collects its output."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    def handles(self, entry: Entry, status: int) -> bool:
        """Whether the spider wants a response of this status, by Scrapy's `HttpErrorMiddleware`."""
        if entry.purpose is Purpose.SITEMAP:
            return False
        meta, settings = plain.decode(entry.meta), self._crawler.settings
        if meta.get("handle_httpstatus_all"):
            return True
        if "handle_httpstatus_list" in meta:
            return status in meta["handle_httpstatus_list"]
        if status in getattr(self._crawler.spider, "handle_httpstatus_list", ()):
            return True
        # The settings apply only to a spider's own requests. A link is a row only with a 2xx.
        allowed = map(int, settings.getlist("HTTPERROR_ALLOWED_CODES"))
        is_allowed = settings.getbool("HTTPERROR_ALLOW_ALL") or status in allowed
        return is_allowed and entry.purpose is Purpose.REQUEST

    async def run(self, request: Request, delivery: Response | BaseException) -> Output:
        output, scraper = Output(), self._crawler.engine.scraper
        given = delivery if isinstance(delivery, Response) else Failure(delivery)  # type: ignore[no-untyped-call]
        values: AsyncIterator[Any]
        try:
            if isinstance(given, Response) and scraper.spidermw.middlewares:
                call = partial(self._call, output)
                values = await scraper.spidermw.scrape_response_async(call, given, request)
            else:
                values = await self._call(output, given, request)
            async for value in values:
                _add(output, value)
        except BaseException as error:
            if ends_the_run(error):
                raise
            if isinstance(error, IgnoreRequest) and not output.was_called:
                return output
            if error is not delivery and not isinstance(error, FieldError):
                scraper.handle_spider_error(Failure(), request, given)  # type: ignore[no-untyped-call]
            if error is not delivery and not isinstance(error, CloseSpider):
                output.error = error
        return output

    async def _call(
        self, output: Output, given: Response | Failure, request: Request
    ) -> AsyncIterator[Any]:
        """Call it as Scrapy does, but in this task, where whatever it raises can be caught."""
        assert self._crawler.spider
        if isinstance(given, Response):
            request, output.was_called = given.request or request, True
            returned = (request.callback or self._crawler.spider.parse)(given, **request.cb_kwargs)
        else:
            given.request = request  # type: ignore[attr-defined]
            returned = request.errback(given) if request.errback else given
        returned = await ensure_awaitable(returned)
        if isinstance(returned, Failure):
            returned.raiseException()
        return _noting_items(output, returned)


async def _noting_items(output: Output, returned: Any) -> AsyncIterator[Any]:
    if isinstance(returned, AsyncIterator):
        async for value in returned:
            output.had_items |= _is_item(value)
            yield value
    else:
        for value in arg_to_iter(returned):
            output.had_items |= _is_item(value)
            yield value


def _is_item(value: Any) -> bool:
    return isinstance(value, dict) or is_item(value)


def _add(output: Output, value: Any) -> None:
    if isinstance(value, Request):
        output.requests.append(value)
    elif _is_item(value):
        output.items.append(value)
    elif value is not None:
        raise TypeError(f"A callback may yield items and Requests, not a {type(value).__name__}")
