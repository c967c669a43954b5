"""The session's own requests, and what any answer shows of the session."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.config.values import Config
from sitecrawler.net.failures import status_failure
from sitecrawler.net.hops import find_hop
from sitecrawler.net.meta import ANONYMOUS, FRESH_CONNECTION, HTML_ONLY, SESSION
from sitecrawler.net.probes import probe, probe_request
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import TROUBLE, Access, page_access, redirect_access
from sitecrawler.page.document import Document, TooNestedError, parse_document
from sitecrawler.page.media import is_html
from sitecrawler.page.nesting import may_be_slow
from sitecrawler.utils.headers import header

# Of a page that may be slow to parse. Menus are at one end or the other.
_END_BYTES = 30_000


class SessionResponse(NamedTuple):
    url: str
    access: Access
    page: Document | None = None
    response: Response | None = None
    trouble: str = ""
    is_posted: bool = False


class SessionRequests:
    def __init__(self, crawler: Crawler, config: Config) -> None:
        self._crawler = crawler
        self._config = config
        self.sign_in_places: set[str] = set()

    def read(self, request: Request, response: Response) -> SessionResponse:
        url, status, known = request.url, response.status, self.sign_in_places
        if status in self._config.retry_statuses or status >= 500:
            return SessionResponse(url, TROUBLE, None, response, status_failure(status, ()).detail)
        if (found := find_hop(request, response, self._config.max_nesting)) and not found[1]:
            return SessionResponse(
                url, redirect_access(url, status, found[0]["to"], known), None, response
            )
        page = self._parse(url, response)
        if page and status == 200:
            access = page_access(url, page, known)
            return SessionResponse(
                url, access, page, response, "" if access.status else "a notice that it is down"
            )
        # A file is no page, and counts as a 204 does.
        return SessionResponse(
            url, Access(204 if status < 300 else status, asks=status == 401), page, response
        )

    async def make(
        self,
        url: str,
        role: str,
        headers: Mapping[str, str | bytes] | None = None,
        body: bytes = b"",
    ) -> SessionResponse:
        """With a body it is a POST, which is sent once whatever happens."""
        request = probe_request(url).replace(
            method="POST" if body else "GET", body=body, headers=headers
        )
        request.meta[SESSION] = role
        del request.meta[HTML_ONLY]  # an error's body may say what was wrong
        if body:
            request.meta[FRESH_CONNECTION] = True

        async def read(response: Response) -> SessionResponse:
            return self.read(request, response)._replace(is_posted=bool(body))

        result = await probe(self._crawler, request, read)
        if isinstance(result, Failure):
            return SessionResponse(url, TROUBLE, trouble=result.detail)
        return result

    async def gives_a_guest_less(
        self, url: str, than: Access, headers: Mapping[str, str | bytes] | None = None
    ) -> bool:
        """Asks without the session. A request that fails shows nothing."""
        guests = (await self.make(url, ANONYMOUS, headers)).access
        return bool(guests.status) and guests.is_less_than(than)

    def _parse(self, url: str, response: Response) -> Document | None:
        body, content_type = response.body, header(response.headers, "Content-Type")
        if body and is_html(content_type, body):
            body = body[:_END_BYTES] + body[-_END_BYTES:] if may_be_slow(body) else body
            with suppress(TooNestedError):
                return parse_document(body, url, content_type, self._config.max_nesting)
        return None
