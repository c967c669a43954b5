"""HTTP redirects and immediate refreshes, which share one count of hops."""

import re

from scrapy import Request
from scrapy.http import Response

from sitecrawler.engine.parts import Component, SettledError
from sitecrawler.extract.links import is_http, resolve
from sitecrawler.extract.media import is_html
from sitecrawler.extract.refresh import parse_refresh
from sitecrawler.fetch.cookies import carried_by
from sitecrawler.fetch.probes import content_type_of
from sitecrawler.frontier import redirects
from sitecrawler.frontier.frontier import ENTRY
from sitecrawler.model.reasons import Reason
from sitecrawler.policy.redirects import REDIRECT_STATUSES, Hop
from sitecrawler.policy.urls import escape_bytes, url_key
from sitecrawler.stages.assess import DOCUMENT, read_document

# The first few bytes rule most pages out before any parsing. NULs are UTF-16's.
_MAY_REFRESH = re.compile(rb"-\0?[eE]\0?[qQ]\0?[uU]\0?[iI]\0?[vV][\0\s=\"']+[rR]")


class RedirectMiddleware(Component):
    async def process_response(self, request: Request, response: Response) -> Request | Response:
        entry = request.meta.get(ENTRY)
        if entry is None:
            return response
        if response.status in REDIRECT_STATUSES:
            to, fault = _location(request.url, response)
        elif "sitemap" not in entry.facts and (refresh := self._refresh(request, response)):
            to, fault = refresh, Reason.NONE
        else:
            return response
        hop = Hop(
            url=request.url,
            status=response.status,
            to=self.run.gate.spelling(to),
            cookies=carried_by(request),
            sets_cookie=b"Set-Cookie" in response.headers,
        )
        target = await redirects.follow(self.run, entry, hop, fault)
        if target is None:
            raise SettledError
        # Built afresh, so that no credential or cookie of one origin reaches another.
        return self.run.request_for(target)

    def _refresh(self, request: Request, response: Response) -> str | None:
        if not self.run.config.follow_refresh or not 200 <= response.status < 300:
            return None
        url = None
        if header := response.headers.get("Refresh"):
            immediate, href = parse_refresh(escape_bytes(header))
            url = resolve(request.url, href) if immediate else None
        elif _MAY_REFRESH.search(response.body) and is_html(
            content_type_of(response), response.body
        ):
            try:
                document = request.meta[DOCUMENT] = read_document(self.run, request, response)
            except Exception:
                return None  # the spider meets the same error, and records it
            url = document.refresh_to
        return url if url and is_http(url) and url_key(url) != url_key(request.url) else None


def _location(url: str, response: Response) -> tuple[str, Reason]:
    values = response.headers.getlist("Location")
    written = escape_bytes(values[0]).strip() if values else ""
    if not written:
        return "", Reason.MISSING_LOCATION
    target = resolve(url, written)
    if target is None:
        return written[:2000], Reason.INVALID_LOCATION
    return (target, Reason.NONE) if is_http(target) else (target[:2000], Reason.NON_HTTP_LOCATION)
