"""Decides which of a rendered page's requests are sent, and which responses can be cached."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from sitecrawler.features.render.graphql import has_mutation, has_only_queries
from sitecrawler.utils.urls import is_http, parse_url

# Resource types of the DevTools protocol.
_CODE = ("Script", "Stylesheet")
_DATA = ("XHR", "Fetch", "Preflight")
_MEDIA = re.compile(
    r"\.(?:a?png|jpe?g|gif|webp|avif|bmp|ico|svg|woff2?|[ot]tf|eot|mp[34]|m4[avs]|m3u8|mpd|webm"
    r"|og[gv]|wav|flac|mov)$",
    re.IGNORECASE,
)
_PREFETCH = re.compile(r"(?:sec-)?purpose|.*-prefetch")
# A timestamp or a random number, which only defeats caches.
_CACHE_BUSTER = re.compile(r"(?<!\d)(?:[12]\d{9}(?:\d{3})?|0\.\d{10,})(?!\d)")
_NUMBERED = re.compile(r"(?<=/)[^/]*\d[^/]*")
_MAX_AGE = re.compile(r"max-age=0*[1-9]")


class Resource(NamedTuple):
    """A request that a page makes in the browser."""

    type: str  # in the DevTools protocol, such as "Script"
    method: str
    url: str
    headers: Mapping[str, str]  # by lower-case name
    body: bytes = b""

    @property
    def is_code(self) -> bool:
        return self.type in _CODE

    @property
    def may_bring_content(self) -> bool:
        """Whether it is code or data, and not media, a font, a frame, a beacon or a prefetch."""
        extension = parse_url(self.url).extension
        # A web worker's script has the type "Other".
        is_script = self.type == "Other" and extension in (".js", ".mjs")
        if not is_http(self.url) or not (self.is_code or self.type in _DATA or is_script):
            return False
        is_media = _MEDIA.match(extension)
        is_stream = self.headers.get("accept") == "text/event-stream"
        return not (is_media or is_stream) and not any(map(_PREFETCH.fullmatch, self.headers))

    @property
    def writes(self) -> bool:
        """Whether it certainly writes. A POST may only read, as searches and GraphQL queries do."""
        is_safe = self.method in ("GET", "HEAD", "OPTIONS", "POST")
        return not is_safe or has_mutation(self.url, self.body)

    @property
    def only_reads(self) -> bool:
        """Whether it certainly only reads. A POST does if it holds only GraphQL queries."""
        if self.writes:
            return False
        content_type = self.headers.get("content-type", "")
        return self.method != "POST" or has_only_queries(self.body, content_type)

    @property
    def poll_key(self) -> tuple[str, str, bytes]:
        """A key that is the same each time a page polls with this request."""
        url = parse_url(self.url)
        query = _CACHE_BUSTER.sub("", url.query_with_route)
        return self.method, f"{url.without_query}?{query}", self.body

    @property
    def endpoint(self) -> str:
        """The method and URL without ids or query, which other pages' requests share."""
        scheme, _, rest = parse_url(self.url).without_query.partition("//")
        return f"{self.method} {scheme}//{_NUMBERED.sub('{id}', rest)}"

    def is_reusable(self, status: int, cache_control: str, vary: str) -> bool:
        """Return True if other pages may reuse the response.

        Code is assumed to last for the crawl, and data only if its server allows caching.
        """
        varies = set(re.findall(r"[\w*-]+", vary.lower())) - {"accept-encoding", "origin"}
        if self.method != "GET" or status >= 400 or "no-store" in cache_control:
            return False
        if self.is_code:
            return varies.isdisjoint(("*", "referer"))
        return (
            not varies and "no-cache" not in cache_control and bool(_MAX_AGE.search(cache_control))
        )
