"""Finds the redirect in a response: a 3xx status or an immediate refresh."""

import re

from scrapy import Request
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.cookies import carried_by
from sitecrawler.net.failures import is_interruption
from sitecrawler.net.redirects import REDIRECT_STATUSES, Hop, describe
from sitecrawler.page.document import parse_document
from sitecrawler.page.media import decode, is_html
from sitecrawler.page.nesting import may_be_slow
from sitecrawler.page.refresh import may_refresh_at_once, parse_refresh
from sitecrawler.utils.headers import header
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import escape_bytes, url_key
from sitecrawler.utils.urls import is_http, parse_url, resolve, route_in

REDIRECTS = "sitecrawler/redirects"  # the stat that counts hops

# The first few bytes rule most pages out before any parsing. NULs are UTF-16's.
_HEAD_BYTES = 60_000
_MAY_REFRESH = re.compile(rb"-\0?[eE]\0?[qQ]\0?[uU]\0?[iI]\0?[vV][\0\s=\"']+[rR]")


def find_hop(
    request: Request, response: Response, max_nesting: int, keeps_routes: bool = False
) -> tuple[Hop, Reason] | None:
    """Return the hop and its Location's fault, if any. A `max_nesting` of 0 ignores refreshes."""
    url = request.url if keeps_routes else parse_url(request.url).without_fragment
    if response.status in REDIRECT_STATUSES:
        to, fault = redirect_location(url, response, keeps_routes)
    elif max_nesting and (refresh := _refresh(url, response, max_nesting, keeps_routes)):
        to, fault = refresh, Reason.NONE
    else:
        return None
    hop = hop_to(to, request, response, url)
    location = response.headers.getlist("Location")[:1] if response.status >= 300 else []
    if location and b"#" in location[0]:
        hop["fragment"] = escape_bytes(location[0]).strip().partition("#")[2][:2000]
    return hop, fault


def hop_to(to: str, request: Request, response: Response, url: str) -> Hop:
    hop = Hop(
        url=url,
        status=response.status,
        to=to,
        cookies=carried_by(request),
        sets_cookie=b"Set-Cookie" in response.headers,
    )
    if request.method != "GET":
        hop["method"] = request.method
    return hop


def record_hop(stats: StatsCollector, hops: list[Hop], decision: str) -> None:
    """Count a chain's last hop, and log it at DEBUG with what was made of it."""
    hop = hops[-1]
    cause = "script" if "by_script" in hop else "refresh" if hop["status"] else "a middleware"
    stats.inc_value(REDIRECTS)
    logger.debug(
        "Redirect %d (%s): %s -> %s: %s",
        len(hops),
        hop["status"] if hop["status"] >= 300 else cause,
        hop["url"],
        hop["to"] or "nowhere",
        decision,
    )


def warn_of_chain(hops: list[Hop], fault: Reason) -> None:
    """Log a chain that reaches no page, such as a loop."""
    logger.warning("Gave up on %s (%s): %s", hops[0]["url"], fault, describe(hops))


def redirect_location(
    url: str, response: Response, keeps_routes: bool = False
) -> tuple[str, Reason]:
    """Return the URL that a redirect leads to, and what is wrong with it."""
    values = response.headers.getlist("Location")
    written = escape_bytes(values[0]).strip() if values else ""
    if not written:
        return "", Reason.MISSING_LOCATION
    # A browser keeps the fragment, unless the Location has its own.
    target = resolve(url, written + route_in(url) * ("#" not in written), keeps_route=keeps_routes)
    if target is None:
        return written[:2000], Reason.INVALID_LOCATION
    return (target, Reason.NONE) if is_http(target) else (target[:2000], Reason.NON_HTTP_LOCATION)


def _refresh(url: str, response: Response, max_nesting: int, keeps_routes: bool) -> str | None:
    if not 200 <= response.status < 300 or not is_http(url):
        return None
    to, content_type = None, header(response.headers, "Content-Type")
    if any(refresh := response.headers.getlist("Refresh")):
        immediate, href = parse_refresh(escape_bytes(refresh[-1]))
        to = resolve(url, href, keeps_route=keeps_routes) if immediate else None
    elif _MAY_REFRESH.search(response.body) and is_html(content_type, response.body):
        try:
            # A large page is parsed later, where it can be stopped.
            body = response.body[:_HEAD_BYTES] if may_be_slow(response.body) else response.body
            if may_refresh_at_once(decode(body, content_type, url)[0]):
                page = parse_document(body, url, content_type, max_nesting, None, keeps_routes)
                to = page.refresh_to
        except BaseException as error:  # extraction meets the same error, and records it
            if is_interruption(error):
                raise
    return to if to and is_http(to) and url_key(to) != url_key(url) else None
