"""The look of an answer that is not read as a page, and of a probe's."""

from collections.abc import Callable
from contextlib import suppress

from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.failures import classify, ends_the_run, status_failure
from sitecrawler.net.hops import find_hop
from sitecrawler.net.meta import BLOCK_PAGE_STATUSES, COOKIES_OF, is_rate_limited, probe_request
from sitecrawler.page.document import parse_document
from sitecrawler.page.media import is_html, media_type
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.page.notices import asks_for_a_password, tests_for_robots
from sitecrawler.page.summary import (
    Form,
    ResponseSummary,
    names_a_page,
    summarize_error,
    summarize_page,
    summarize_redirect,
)
from sitecrawler.utils.headers import header
from sitecrawler.utils.urls import origin_of

_MOST_HOPS = 5
# A notice is small, so a large answer for a spider's callback is not parsed.
_LARGEST_NOTICE = 64 * 1024
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action")
_FEW_LINKS = 5
_NOTICE_TYPES = ("text/plain", "application/json", "")


def summarize_response(
    url: str, response: Response, max_nesting: int, wants_page: bool, is_probe: bool = False
) -> ResponseSummary | None:
    """None for a file, which tells nothing of its host's state."""
    body, content_type = response.body, header(response.headers, "Content-Type")
    if response.status >= 300 or response.status == 204:
        return summarize_error(url, status_failure(response.status, ()).detail)
    if is_html(content_type, body):
        if len(body) > _LARGEST_NOTICE and not is_probe:
            return None if wants_page else ResponseSummary(Form.LONG_PAGE, url, "")
        with suppress(TooNestedError):
            return summarize_page(url, parse_document(body, url, content_type, max_nesting))
    media = media_type(content_type)
    if is_probe or (wants_page and media in _NOTICE_TYPES and names_a_page(url)):
        return summarize_error(url, media or "a body of no type")
    return None


def wall_in(url: str, response: Response, max_nesting: int) -> Reason:
    """What stands in the URL's place, if it is a challenge or, with a 403, a sign-in form."""
    if is_rate_limited(response) or any(name in response.headers for name in _CHALLENGE_HEADERS):
        return Reason.BLOCKED
    body, content_type = response.body, header(response.headers, "Content-Type")
    if response.status not in (200, 202, *BLOCK_PAGE_STATUSES) or not is_html(content_type, body):
        return Reason.NONE
    with suppress(TooNestedError):
        page = parse_document(body[:_LARGEST_NOTICE], url, content_type, max_nesting)
        if tests_for_robots(page) and (response.status >= 400 or len(page.links) < _FEW_LINKS):
            return Reason.BLOCKED
        if response.status == 403 and asks_for_a_password(page):
            return Reason.SIGN_IN
    return Reason.NONE


class Looker:
    def __init__(self, crawler: Crawler, refusal: Callable[[str], Reason], max_nesting: int):
        self._crawler = crawler
        self._refusal = refusal
        self._max_nesting = max_nesting

    async def __call__(self, url: str, follows: bool) -> ResponseSummary:
        """Redirects are followed so that a cookie which has run out is set again."""
        first: ResponseSummary | None = None
        at, passed = url, list[str]()
        try:
            for _ in range(_MOST_HOPS):
                request = probe_request(at)
                request.meta[COOKIES_OF], passed = passed, [*passed, at]
                response = await self._crawler.engine.download_async(request)
                if not (found := find_hop(request, response, self._max_nesting)):
                    look = summarize_response(url, response, self._max_nesting, True, is_probe=True)
                    assert look
                    return look if look.is_page else first or look
                hop, fault = found
                first, at = first or summarize_redirect(url, hop["status"], hop["to"]), hop["to"]
                if fault or not follows or self._refusal(at):
                    break
        except BaseException as error:
            if ends_the_run(error):
                raise
            return summarize_error(url, classify(error, host_has_answered=True).detail)
        assert first
        return first

    async def is_everywhere(self, page: ResponseSummary) -> bool:
        """Whether another URL of its host gives the same: one that it links to, or robots.txt."""
        origin = origin_of(page.url)
        links = (url for url in sorted(page.links) if url.startswith(origin + "/"))
        others = (url for url in links if url != page.url and not self._refusal(url))
        return page.is_like(await self(next(others, origin + "/robots.txt"), True))
