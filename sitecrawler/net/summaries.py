"""Summarizes a response that is not read as a page, and recognizes one that blocks the crawler."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from scrapy.http import Response

from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.failures import status_failure
from sitecrawler.net.meta import BLOCK_PAGE_STATUSES, is_rate_limited
from sitecrawler.page.document import Document
from sitecrawler.page.media import is_html, media_type
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.page.notices import asks_for_a_password, tests_for_robots
from sitecrawler.page.summary import (
    Form,
    ResponseSummary,
    names_a_page,
    summarize_error,
    summarize_page,
)
from sitecrawler.utils.headers import header

# A notice is small, so a large response for a spider's callback is not parsed.
_LARGEST_NOTICE = 64 * 1024
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action")
_FEW_LINKS = 5
_NOTICE_TYPES = ("text/plain", "application/json", "")

_Parse = Callable[[str, Response], Awaitable[Document]]  # as `PageParser.document`


async def summarize_response(
    url: str, response: Response, parse: _Parse, wants_page: bool, is_probe: bool = False
) -> ResponseSummary | None:
    """Return the response's summary, or None for a file, which says nothing of its host."""
    body, content_type = response.body, header(response.headers, "Content-Type")
    if response.status >= 300 or response.status == 204:
        return summarize_error(url, status_failure(response.status, ()).detail)
    if is_html(content_type, body):
        if len(body) > _LARGEST_NOTICE and not is_probe:
            return None if wants_page else ResponseSummary(Form.LONG_PAGE, url, "")
        with suppress(TooNestedError):
            return summarize_page(url, await parse(url, response))
    media = media_type(content_type)
    if is_probe or (wants_page and media in _NOTICE_TYPES and names_a_page(url)):
        return summarize_error(url, media or "a body of no type")
    return None


async def block_reason(url: str, response: Response, parse: _Parse) -> Reason:
    """Return BLOCKED for a bot challenge, SIGN_IN for a 403 with a sign-in form, or NONE."""
    if is_rate_limited(response) or any(name in response.headers for name in _CHALLENGE_HEADERS):
        return Reason.BLOCKED
    body, content_type = response.body, header(response.headers, "Content-Type")
    if response.status not in (200, 202, *BLOCK_PAGE_STATUSES) or not is_html(content_type, body):
        return Reason.NONE
    with suppress(TooNestedError):
        if len(body) > _LARGEST_NOTICE:
            response = response.replace(body=body[:_LARGEST_NOTICE])
        page = await parse(url, response)
        if tests_for_robots(page) and (response.status >= 400 or len(page.links) < _FEW_LINKS):
            return Reason.BLOCKED
        if response.status == 403 and asks_for_a_password(page):
            return Reason.SIGN_IN
    return Reason.NONE
