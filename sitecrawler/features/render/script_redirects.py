"""Detects redirects by script."""

from scrapy import Request
from scrapy.http import Response

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.render.markup import Markup
from sitecrawler.features.render.snapshot import Navigation, Snapshot
from sitecrawler.items import Page
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.failures import RedirectedError
from sitecrawler.net.hops import hop_to
from sitecrawler.net.meta import HTML_ONLY
from sitecrawler.net.probes import own_request, probe
from sitecrawler.page.anchors import without_anchor
from sitecrawler.page.media import HTML_TYPES, UNKNOWN_TYPES, media_type
from sitecrawler.page.summary import names_a_page
from sitecrawler.utils.headers import header
from sitecrawler.utils.url_keys import url_key
from sitecrawler.utils.urls import is_http, parse_url, resolve


class ScriptRedirects:
    """Tells a script's redirect from a mere link, a download or a tidied address."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._crawler = crawl.crawler
        self._refusal = crawl.admission.refusal_of_probe
        self._jar = crawl.jar

    async def follow(
        self, page: Page, request: Request, snapshot: Snapshot, rendered: Markup, is_scripted: bool
    ) -> str:
        """Raise `RedirectedError` if scripts redirected the page, or return any link they opened.

        `is_scripted` means that scripts made the page's content.
        """
        url, navigation = page.entry.url, snapshot.navigation
        to = resolve(url, navigation.url if navigation else snapshot.url, keeps_route=True)
        if not to or not is_http(to):
            return ""
        name = "" if navigation else page.document.anchor_parameter
        is_anchor = bool(name) and without_anchor(url, name) != url
        to = without_anchor(to, name) if name else to
        if navigation and not await self._leaves(url, to, navigation, rendered):
            return to
        if navigation or is_anchor or (is_scripted and await self._has_moved(url, to)):
            lines = [f"{pair}; Path=/" for pair in navigation.cookies if pair] if navigation else []
            response = Response(url, status=302, headers={"Set-Cookie": lines} if lines else {})
            await self._jar.take_from(request, response)
            hop = hop_to(to, request, response.replace(status=page.response.status), url)
            hop["by_script"] = True
            raise RedirectedError(hop, Reason.NONE)
        return ""

    async def _leaves(self, url: str, to: str, navigation: Navigation, rendered: Markup) -> bool:
        """Return True if a navigation takes the reader away from the page, as a redirect does."""
        if url_key(to) == url_key(url):  # a reload, which may be a check for cookies
            return rendered.is_thin and any(navigation.cookies) and not navigation.is_late
        if rendered.is_shell:
            return True
        if navigation.is_late and not rendered.is_thin:
            return False
        # A browser stays on a page that starts a download.
        if not (response := await self._probe(to)):
            return names_a_page(to) and self._refusal(to) is not Reason.ACTION
        return response.status >= 300 or _is_a_page(response)

    async def _has_moved(self, url: str, to: str) -> bool:
        """Return True if a client-side router moved to another page that can be fetched."""
        if _route_of(url) == _route_of(to) or self._refusal(to):
            return False
        if parse_url(url).without_fragment == parse_url(to).without_fragment:
            return True
        response = await self._probe(to)
        return response is not None and _is_a_page(response)

    async def _probe(self, url: str) -> Response | None:
        if self._refusal(url):
            return None
        response = await probe(self._crawler, own_request(url, {HTML_ONLY: True}))
        return response if isinstance(response, Response) else None


def _route_of(url: str) -> str:
    """Return the URL without its query, where routers keep their state."""
    return parse_url(url_key(url)).with_route_as_path.without_query.rstrip("/")


def _is_a_page(response: Response) -> bool:
    media = media_type(header(response.headers, "Content-Type"))
    is_download = header(response.headers, "Content-Disposition").startswith("attachment")
    return response.status == 200 and media in HTML_TYPES | UNKNOWN_TYPES and not is_download
