"""Sends the session's own requests, and reads what any response shows of the session."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.reader import is_for_parse
from sitecrawler.features.login.access import without_routes
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.failures import status_failure
from sitecrawler.net.hops import find_hop
from sitecrawler.net.meta import ANONYMOUS, FRESH_CONNECTION, HTML_ONLY, LEASE, SESSION
from sitecrawler.net.probes import probe, probe_request
from sitecrawler.net.retry import Failure
from sitecrawler.page.access import TROUBLE, Access, redirect_access
from sitecrawler.page.document import Document
from sitecrawler.page.job import Extraction
from sitecrawler.page.media import is_html
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.utils.headers import header

ACCESS, MENU = "access", "menu"  # the names of page tasks


class SessionResponse(NamedTuple):
    """A response, with what it shows of the session. `trouble` says why it shows nothing."""

    url: str
    access: Access
    page: Document | None = None
    response: Response | None = None
    trouble: str = ""
    is_posted: bool = False
    menu: Mapping[str, int] = {}  # as `menu_in` gives it, while it is wanted


class SessionRequests:
    """The sender of sign-in and check requests, and the reader of the guard's responses."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._parser = crawl.parser
        self._crawler = crawl.crawler
        self._config = crawl.config
        self.sign_in_places: set[str] = set()  # known sign-in pages, as `place_of` gives them

    async def read(self, request: Request, response: Response) -> SessionResponse:
        url, status, known = request.url, response.status, self.sign_in_places
        if status in self._config.retry_statuses or status >= 500:
            return SessionResponse(url, TROUBLE, None, response, status_failure(status, ()).detail)
        if (found := find_hop(request, response, self._config.max_nesting)) and not found[1]:
            return SessionResponse(
                url, redirect_access(url, status, found[0]["to"], known), None, response
            )
        parsed = await self._parse(request, response)
        page = without_routes(parsed.document) if parsed else None
        if parsed and page and status == 200:
            access = parsed.results[ACCESS]
            trouble = "" if access.status else "a notice that it is down"
            menu = parsed.results.get(MENU, {})
            return SessionResponse(url, access, page, response, trouble, menu=menu)
        # A file is no page, and counts as a 204.
        return SessionResponse(
            url, Access(204 if status < 300 else status, asks=status == 401), page, response
        )

    async def send(
        self,
        url: str,
        role: str,
        headers: Mapping[str, str | bytes] | None = None,
        body: bytes = b"",
    ) -> SessionResponse:
        """Send a request in the given role. With a body it is a POST, which is never repeated."""
        request = probe_request(url).replace(
            method="POST" if body else "GET", body=body, headers=headers
        )
        request.meta[SESSION] = role
        del request.meta[HTML_ONLY]  # an error's body may say what was wrong
        if body:
            request.meta[FRESH_CONNECTION] = True

        async def read(response: Response) -> SessionResponse:
            return (await self.read(request, response))._replace(is_posted=bool(body))

        result = await probe(self._crawler, request, read)
        if isinstance(result, Failure):
            return SessionResponse(url, TROUBLE, trouble=result.detail)
        return result

    async def gives_a_guest_less(
        self, url: str, than: Access, headers: Mapping[str, str | bytes] | None = None
    ) -> bool:
        """Return whether the URL gives less without the session. A failed request gives False."""
        guests = (await self.send(url, ANONYMOUS, headers)).access
        return bool(guests.status) and guests.is_less_than(than)

    async def _parse(self, request: Request, response: Response) -> Extraction | None:
        """Parse the response as its visit would, so that the visit need not."""
        if response.body and is_html(header(response.headers, "Content-Type"), response.body):
            entry: Entry | None = request.meta.get(LEASE)
            is_for_row = bool(
                entry and entry.purpose is not Purpose.CHECK and is_for_parse(entry, response)
            )
            with suppress(TooNestedError):
                entry = entry or Entry("", request.url)
                return await self._parser.parse_ahead(entry, response, is_for_row)
        return None
