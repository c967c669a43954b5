"""The steps of a visit that read a download. Each returns a result or a failure if it has one."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.httperror import HttpError

from sitecrawler.config.secrets import without_secrets
from sitecrawler.core.callbacks import Callbacks
from sitecrawler.core.plugin import Plugin
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import FailedError, RedirectedError, classify, status_failure
from sitecrawler.net.meta import (
    DOCUMENT,
    OPEN_ENDED,
    SENT_AT,
    SHORT,
    is_rate_limited,
    type_and_name,
)
from sitecrawler.net.redirects import describe
from sitecrawler.net.requesters import REQUESTER, Requesters
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import page_access
from sitecrawler.page.directives import referrer_policy
from sitecrawler.page.document import referrer_policies
from sitecrawler.page.file_types import KIND_OF, document_type
from sitecrawler.page.media import is_html, media_type
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.utils.headers import declared_in, header, validators_in

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl
    from sitecrawler.core.visit import Visit

_NO_CONTENT = (204, 205)
_REFUSES_A_GUEST = (400, 401, 403, 405)
_ASKS_A_GUEST = Failure(Reason.ACTION, "a guest got the sign-in form", False)
_SHORT = Failure(Reason.CUT_OFF, "the page ended before its Content-Length", transient=True)

_End = results.Result | Failure


class Reader:
    """Turns a download into a page with its links, a redirect, a file or a failure."""

    def __init__(self, crawl: "SiteCrawl", callbacks: Callbacks) -> None:
        self._crawl = crawl
        self._plugins = crawl.plugins
        self._callbacks = callbacks
        self._requesters = Requesters(crawl.arguments.credentials, crawl.crawler.settings)

    async def check_download(self, visit: "Visit") -> _End | None:
        """Follow a redirect, name a download error, or note what kind of response has come."""
        entry, response = visit.entry, visit.download
        if not isinstance(response, Response):
            return await self._on_error(visit, response)
        if sent_at := visit.request.meta.get(SENT_AT):
            entry.facts.setdefault("asked_at", round(sent_at, 3))
        status, content_type = response.status, header(response.headers, "Content-Type")
        is_handled = 300 <= status < 400 and self._callbacks.handles(entry, status)
        visit.is_error = not (200 <= status < 300 or is_handled)
        visit.is_page = DOCUMENT in response.flags or (
            is_for_parse(entry, response) and is_html(content_type, response.body)
        )
        if visit.is_page and not isinstance(response, HtmlResponse):  # it came with no type
            visit.download = response.replace(cls=HtmlResponse)
        if not visit.is_page:
            note_response(entry, response)
        return None

    async def check_status(self, visit: "Visit") -> _End | None:
        """End the visit of an error or a file. Only a page goes on."""
        entry, response = visit.entry, visit.response
        if visit.is_error:
            return self._status_failure(visit)
        entry.facts["status"] = response.status
        entry.facts.pop("detail", None)
        if visit.is_page:
            return None
        try:
            if end := await self._plugins.first(Plugin.on_file, visit):
                return end
        except (RedirectedError, FailedError) as error:
            return await self._on_error(visit, error)
        if entry.callback:
            visit.delivery = visit.response
            return results.Answered()
        what = media_type(header(response.headers, "Content-Type")) or "no Content-Type"
        what = what if _has_body(response) else status_failure(response.status, ()).detail
        return Failure(Reason.NOT_HTML, what, False)

    async def parse(self, visit: "Visit") -> _End | None:
        """Parse the page in the pool, unless a plug-in has supplied it."""
        entry, response = visit.entry, visit.response
        entry.facts["seconds"] = round(visit.request.meta.get("download_latency", 0), 3)
        if declared := declared_in(response.headers):
            entry.facts["headers"] = declared
        try:
            page = visit.page or await self._crawl.parser.page(entry, response, is_for_row=True)
            if self._is_short(response) and not _was_short_before(entry):
                return _SHORT
            visit.page = await self._plugins.first(Plugin.on_parse, visit, page) or page
        except TooNestedError as error:
            return Failure(Reason.TOO_NESTED, str(error), False)
        except (RedirectedError, FailedError) as error:
            return await self._on_error(visit, error)
        self._note_page(visit, visit.page)
        return None

    async def judge_page(self, visit: "Visit") -> _End | None:
        """End the visit if the page is not the one that its URL stands for."""
        entry, page = visit.entry, visit.page
        assert page
        if "as_guest" in entry.facts and page_access(entry.url, page.document, ()).asks:
            return _ASKS_A_GUEST
        if "may_act" in entry.facts:
            entry.facts.setdefault("remark", Reason.AS_GUEST)
        note_response(entry, page.response, referrer_policies(page.document))
        return await self._plugins.first(Plugin.on_page, visit, page)

    async def admit_links(self, visit: "Visit") -> results.Result:
        """Pass the page's links through the gate, and accept the page."""
        entry, page = visit.entry, visit.page
        assert page
        if entry.is_start and "hops" in entry.facts:
            await self._crawl.scoping.start_landed(entry.first_url, entry.url)
        entry.facts["at"] = round(time.time(), 3)
        if not page.stored_row:
            self._crawl.admission.admit_links(visit, page)
        remark = Reason.WRONG_LENGTH if self._is_short(visit.response) else Reason.NONE
        remark = remark if visit.has_all_links else Reason.TOO_MANY_LINKS
        visit.delivery = page.response
        kind = results.Stored if entry.purpose is Purpose.PAGE else results.Answered
        return kind(Reason(entry.facts.get("remark", remark)))

    async def retry_or_accept(self, visit: "Visit", end: _End) -> None:
        """Set the visit's result. A failure is retried for as long as the URL has attempts left."""
        if not visit.page or visit.delivery is not visit.page.response:
            visit.page, visit.links, visit.linked = None, (), []
        if isinstance(end, Failure):
            sent_at = visit.request.meta.get(SENT_AT, 0)
            end = await self._crawl.retries.after(visit.entry, end, sent_at)
            if end.reason is Reason.NOT_HTML:
                end = results.Skipped(end.reason, _kind_of_document(visit.entry, visit.response))
            visit.has_failed = not isinstance(end, results.Retry)
            visit.delivery = visit.delivery if visit.has_failed else None
        visit.result = end

    async def _on_error(self, visit: "Visit", error: BaseException) -> _End:
        if isinstance(error, RedirectedError):
            return await self._on_redirect(visit, error)
        visit.delivery = error
        return classify(error, self._crawl.pacer.host(visit.request.url).has_responded)

    async def _on_redirect(self, visit: "Visit", redirect: RedirectedError) -> results.Result:
        crawl, entry = self._crawl, visit.entry
        visit.download = redirect
        target = await crawl.chains.target_of(entry, redirect)
        if isinstance(target, results.Result):
            result = target
        elif instead := await self._plugins.first(Plugin.on_redirect, visit, target):
            return instead
        else:
            if redirect.replacement and entry.purpose is not Purpose.SITEMAP:
                crawl.discovery.identify(redirect.replacement, target)
            result, visit.onward = await crawl.chains.follow(entry, target, redirect.fault)
        if not visit.onward:
            visit.has_failed = True
            is_too_long = entry.purpose is Purpose.REQUEST and not result.group
            if result.reason is not Reason.REDIRECTED or is_too_long:
                hops = entry.facts.get("hops", [redirect.hop])
                visit.delivery = IgnoreRequest(f"{result.reason}: {describe(hops)}")
        return result

    def _status_failure(self, visit: "Visit") -> Failure:
        entry, response = visit.entry, visit.response
        retried = [403] if is_rate_limited(response) else self._crawl.pacer.retry_statuses
        failure = status_failure(response.status, retried)
        # A site may hide its members' URLs from a guest behind a 404.
        refusals = _REFUSES_A_GUEST + (404,) * ("may_act" in entry.facts)
        if "as_guest" in entry.facts and response.status in refusals:
            failure = Failure(Reason.ACTION, f"a guest got {failure.detail}", False)
        is_handled = response.status >= 400 and self._callbacks.handles(entry, response.status)
        visit.delivery = response if is_handled else HttpError(response, failure.detail)
        return failure

    def _is_short(self, response: Response) -> bool:
        return SHORT in response.flags and self._crawl.config.fails_on_loss

    def _note_page(self, visit: "Visit", page: Page) -> None:
        facts, document, headers = page.entry.facts, page.document, visit.response.headers
        if self._crawl.config.store_html and not self._crawl.has_standard_rows:
            facts["response_headers"] = without_secrets(headers)
        if document.codec != "utf-8":
            facts["codec"] = document.codec
        if document.noindex:
            facts["noindex"] = True
        is_plain = "codec" not in facts and media_type(page.header("Content-Type")) == "text/html"
        if validators := validators_in(headers, is_plain):
            facts["validators"] = validators
        if validators := facts.get("validators", {}):
            vary = b",".join(headers.getlist("Vary")).decode("latin-1")
            validators |= {"Vary": vary} if vary else {}
            validators[REQUESTER] = self._requesters.digest(visit.request, vary)


def is_for_parse(entry: Entry, response: Response) -> bool:
    """Whether the response has a body that would go to the spider's `parse` if it were a page."""
    is_wanted = entry.callback in ("", "parse") and entry.purpose is not Purpose.SITEMAP
    return is_wanted and _has_body(response)


def note_response(entry: Entry, response: Response, in_html: Iterable[str] = ()) -> None:
    """Note a response's referrer policy, and whether its body may have been cut off."""
    if policy := referrer_policy(response.headers.getlist("Referrer-Policy"), in_html):
        entry.facts["referrer_policy"] = policy
    if OPEN_ENDED in response.flags:
        entry.facts.setdefault("remark", Reason.OPEN_ENDED)
    elif entry.facts.get("remark") == Reason.OPEN_ENDED:  # of an earlier attempt
        del entry.facts["remark"]


def _kind_of_document(entry: Entry, response: Response) -> str:
    """Return the group in which a document that was passed by is counted, or "" for other files."""
    media = document_type(*type_and_name(entry.url, response.headers), response.body)
    return KIND_OF[media] if media and _has_body(response) else ""


def _has_body(response: Response) -> bool:
    return 200 <= response.status < 300 and response.status not in _NO_CONTENT


def _was_short_before(entry: Entry) -> bool:
    return any(attempt["error"] == _SHORT.detail for attempt in entry.facts.get("attempts", ()))
