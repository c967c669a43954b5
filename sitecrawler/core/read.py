"""What the downloader gave becomes a result: by extract and assess, or as a hop or a failure."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Protocol

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.httperror import HttpError

from sitecrawler.core.hops import Hops
from sitecrawler.core.parser import PageParser
from sitecrawler.core.retries import Retries
from sitecrawler.features.outages.plugin import Vetting
from sitecrawler.features.sitemaps.parser import opens_as_sitemap
from sitecrawler.features.sitemaps.plugin import Sitemaps
from sitecrawler.features.traps.plugin import Assessment, Assessor
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.changes import REQUESTER
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Link, Purpose
from sitecrawler.net.failures import FailedError, RedirectedError, classify, status_failure
from sitecrawler.net.meta import DOCUMENT, SENT_AT, SHORT, is_rate_limited
from sitecrawler.net.pacing import Pacer
from sitecrawler.net.redirects import describe
from sitecrawler.net.requesters import Requesters
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import page_access
from sitecrawler.page.document import TooNestedError
from sitecrawler.page.media import is_html, is_pdf, may_be_sitemap, media_type
from sitecrawler.utils.headers import declared_in, header, header_lines, validators_in

_NO_CONTENT = (204, 205)
_REFUSES_A_GUEST = (400, 401, 403, 405)
_ASKS_A_GUEST = Failure(Reason.ACTION, "a guest got the sign-in form", False)
_SHORT = Failure(Reason.CUT_OFF, "the page ended before its Content-Length", transient=True)

# In a refresh, takes a page's items and corrects their `change` if a column differs.
CompareRows = Callable[[list[Any]], None]


@dataclass(slots=True)
class Reading:
    result: results.Result  # unless the spider or a pipeline changes it
    discovered: Iterable[Entry] = ()
    # For the request's callback or, if it is an exception, its errback.
    delivery: Response | BaseException | None = None
    page: Page | None = None
    links: Sequence[Link] = ()
    listed: Sequence[str] = ()  # by a sitemap
    onward: Entry | None = None  # a redirect's target, which is leased
    is_doubtful: bool = False  # the page may yet turn out to be a variant
    yields: bool = False  # to any copy of it that is yet to come
    compare_rows: CompareRows | None = None


class Refreshing(Protocol):
    def reuse(
        self, entry: Entry, request: Request, response: Response
    ) -> tuple[Page, Assessment] | None: ...

    def is_displaced(self, entry: Entry) -> bool: ...

    async def compare(
        self, page: Page, assessment: Assessment
    ) -> tuple[Assessment, CompareRows | None]: ...


class Reader:
    def __init__(
        self,
        extractor: PageParser,
        assessor: Assessor,
        sitemaps: Sitemaps,
        hops: Hops,
        attempts: Retries,
        pacer: Pacer,
        vetting: Vetting,
        fails_on_loss: bool,
        render: Callable[[Page, Request], Awaitable[Page]] | None,
        documents: Callable[[Entry, Response], Awaitable[Response | Failure]] | None,
        refresh: Refreshing | None,
        requesters: Requesters,
    ) -> None:
        self._requesters = requesters
        self._extractor = extractor
        self._assessor = assessor
        self._sitemaps = sitemaps
        self._hops = hops
        self._attempts = attempts
        self._pacer = pacer
        self._vetting = vetting
        self._fails_on_loss = fails_on_loss
        self._render = render
        self._documents = documents
        self._refresh = refresh

    async def error(self, entry: Entry, request: Request, error: BaseException) -> Reading:
        if not isinstance(error, RedirectedError):
            failure = classify(error, self._pacer.host(request.url).has_responded)
            return await self._failed(entry, request, failure, error)
        if instead := await self._vetting.redirect(entry, request, error):
            return Reading(instead)
        result, onward = await self._hops.follow(entry, error)
        if onward:
            return Reading(result, onward=onward)
        ignored = IgnoreRequest(
            f"{result.reason}: {describe(entry.facts.get('hops', [error.hop]))}"
        )
        is_lost = result.reason is not Reason.REDIRECTED
        is_lost |= entry.purpose is Purpose.REQUEST and not result.group  # the chain is too long
        return Reading(result, self._sitemaps.instead_of(entry), ignored if is_lost else None)

    async def response(
        self, entry: Entry, request: Request, response: Response, rank: int, is_handled: bool
    ) -> Reading:
        """`is_handled` if the spider has asked for answers of this status."""
        if sent_at := request.meta.get(SENT_AT):
            entry.facts.setdefault("asked_at", round(sent_at, 3))
        content_type = header(response.headers, "Content-Type")
        has_body = 200 <= response.status < 300 and response.status not in _NO_CONTENT
        is_for_parse = entry.callback in ("", "parse") and entry.purpose is not Purpose.SITEMAP
        is_page = has_body and is_for_parse and is_html(content_type, response.body)
        is_page |= DOCUMENT in response.flags  # as an earlier crawl stored it
        may_be_pdf = has_body and is_for_parse and not is_page
        if self._documents and may_be_pdf and is_pdf(content_type, response.body):
            entry.facts["status"] = response.status
            read = await self._documents(entry, response)
            if isinstance(read, Failure):
                return await self._failed(entry, request, read)
            response, is_page = read, True
        if entry.may_list_urls and has_body and is_for_parse and _lists_urls(response, is_page):
            reading = await self._sitemap(entry, request, response, rank)
            if reading.result.reason is not Reason.NO_SITEMAP:
                entry.facts["status"] = response.status
                return reading
        if not is_page and (instead := await self._vetting.other(entry, request, response)):
            return Reading(instead)
        if not 200 <= response.status < 300 and not (is_handled and response.status < 400):
            retried = [403] if is_rate_limited(response) else self._pacer.retry_statuses
            failure = status_failure(response.status, retried)
            # A site may hide its members' URLs from a guest behind a 404.
            refusals = _REFUSES_A_GUEST + (404,) * ("may_act" in entry.facts)
            if "as_guest" in entry.facts and response.status in refusals:
                failure = Failure(Reason.ACTION, f"a guest got {failure.detail}", False)
            delivery = response if is_handled else HttpError(response, failure.detail)
            self._vetting.note_wall(entry, response)
            return await self._failed(entry, request, failure, delivery)
        entry.facts["status"] = response.status
        entry.facts.pop("detail", None)
        entry.facts.pop("wall", None)
        if entry.purpose is Purpose.SITEMAP:
            return await self._sitemap(entry, request, response, rank)
        if is_page:
            return await self._page(entry, request, response)
        if entry.callback:
            return await self._for_a_callback(entry, request, response)
        what = media_type(content_type) or "no Content-Type"
        what = what if has_body else status_failure(response.status, ()).detail
        return await self._failed(entry, request, Failure(Reason.NOT_HTML, what, False))

    async def _for_a_callback(self, entry: Entry, request: Request, response: Response) -> Reading:
        is_whole_page = response.status == 200 and isinstance(response, HtmlResponse)
        if self._render and is_whole_page and entry.method == "GET":
            try:
                page = await self._render(await self._extractor.page(entry, response), request)
                response = page.response
            except TooNestedError:
                pass
            except (RedirectedError, FailedError) as error:
                return await self.error(entry, request, error)
        return Reading(results.Answered(), delivery=response)

    async def _page(self, entry: Entry, request: Request, response: Response) -> Reading:
        entry.facts["seconds"] = round(request.meta.get("download_latency", 0), 3)
        if declared := declared_in(response.headers):
            entry.facts["headers"] = declared
        if not isinstance(response, HtmlResponse):  # it came with no type
            response = response.replace(cls=HtmlResponse)
        is_short = SHORT in response.flags and self._fails_on_loss
        known = self._refresh.reuse(entry, request, response) if self._refresh else None
        try:
            page = known[0] if known else await self._extractor.page(entry, response, True)
            if is_short and not _attempts_agree(entry):
                return await self._failed(entry, request, _SHORT)
            if self._render and entry.method == "GET" and DOCUMENT not in response.flags:
                page = await self._render(page, request)
        except TooNestedError as error:
            return await self._failed(entry, request, Failure(Reason.TOO_NESTED, str(error), False))
        except (RedirectedError, FailedError) as error:
            return await self.error(entry, request, error)
        _note_facts(page, response)
        if validators := entry.facts.get("validators"):
            vary = b",".join(header_lines(response.headers, "Vary")).decode("latin-1")
            validators |= {"Vary": vary} if vary else {}
            validators[REQUESTER] = self._requesters.digest(request, vary)
        if "as_guest" in entry.facts and page_access(entry.url, page.document, ()).asks:
            return await self._failed(entry, request, _ASKS_A_GUEST)
        if "may_act" in entry.facts:
            entry.facts.setdefault("remark", Reason.AS_GUEST)
        if instead := await self._vetting.page(page, request):
            return Reading(instead)
        if self._refresh and self._refresh.is_displaced(entry):
            return Reading(self._vetting.displaced(page))
        if entry.is_start and "hops" in entry.facts:
            await self._hops.landed(entry)
        assessment = known[1] if known else await self._assessor.assess(page)
        compare_rows = None
        if self._refresh and entry.purpose is Purpose.PAGE:
            assessment, compare_rows = await self._refresh.compare(page, assessment)
        discovered = assessment.discovered + await self._sitemaps.seeds(
            entry, page.document.sitemap
        )
        kind = results.Stored if entry.purpose is Purpose.PAGE else results.Answered
        remark = Reason.WRONG_LENGTH if is_short and not assessment.reason else assessment.reason
        result, links = kind(Reason(entry.facts.get("remark", remark))), assessment.links
        return Reading(
            result,
            discovered,
            page.response,
            page,
            links,
            is_doubtful=assessment.is_doubtful,
            yields=assessment.yields,
            compare_rows=compare_rows,
        )

    async def _sitemap(
        self, entry: Entry, request: Request, response: Response, rank: int
    ) -> Reading:
        verdict, discovered, listed = self._sitemaps.read(entry, response, rank)
        if isinstance(verdict, Failure):
            failed = await self._failed(entry, request, verdict)
            return replace(failed, discovered=chain(discovered, failed.discovered))
        is_useless = isinstance(verdict, results.Skipped)
        return Reading(
            verdict, self._sitemaps.instead_of(entry) if is_useless else discovered, listed=listed
        )

    async def _failed(
        self,
        entry: Entry,
        request: Request,
        failure: Failure,
        delivery: Response | BaseException | None = None,
    ) -> Reading:
        result = await self._attempts.after(entry, failure, request.meta.get(SENT_AT, 0))
        if isinstance(result, results.Retry):
            return Reading(result)
        return Reading(result, self._sitemaps.instead_of(entry), delivery)


def _note_facts(page: Page, served: Response) -> None:
    facts, document = page.entry.facts, page.document
    if document.codec != "utf-8":
        facts["codec"] = document.codec
    if document.noindex:
        facts["noindex"] = True
    is_plain = "codec" not in facts and media_type(page.header("Content-Type")) == "text/html"
    if validators := validators_in(served.headers, is_plain):
        facts["validators"] = validators


def _lists_urls(response: Response, is_page: bool) -> bool:
    """Whether a start URL's answer may be a sitemap or a feed."""
    media = media_type(header(response.headers, "Content-Type"))
    return opens_as_sitemap(response.body) or (not is_page and may_be_sitemap(media))


def _attempts_agree(entry: Entry) -> bool:
    return any(attempt["error"] == _SHORT.detail for attempt in entry.facts.get("attempts", ()))
