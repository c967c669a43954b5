"""Builds Scrapy requests from ledger entries, and serializes a spider's requests for the ledger."""

from functools import cache
from typing import Any

from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict

from sitecrawler.config.values import Config
from sitecrawler.ledger import plain
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.net.meta import (
    ANONYMOUS,
    COOKIES_OF,
    FAILED_AT,
    GUEST,
    HTML_ONLY,
    LEASE,
    OR_SITEMAP,
    PREFIX,
    SESSION,
)
from sitecrawler.net.redirects import Hop, method_after
from sitecrawler.utils.log import logger
from sitecrawler.utils.urls import parse_url

# Meta keys that describe one download, and are copied when a spider passes response.meta on.
_OF_ONE_DOWNLOAD = frozenset(
    {"depth", "download_latency", "download_slot", "verbatim_url", "cached_response"}
    | {"redirect_reasons", "redirect_times", "redirect_ttl", "redirect_urls"}
)
# Keys of Request.meta that belong to the components which ours replace.
_IGNORED = {
    "depth_reset": "depth is counted from the start URL",
    "give_up_log_level": "giving up on a URL is always a warning",
    "priority_adjust": "the crawl's ledger orders the queue",
    "redirect_ttl": "REDIRECT_MAX_TIMES limits every chain",
}
_CREDENTIALS = ("Authorization", "Cookie")
_DEFAULTS = {"method": "GET", "encoding": "utf-8"}


class UnstorableError(ValueError):
    """A spider's request cannot be serialized for the ledger."""


def dump(request: Request, spider: Spider) -> dict[str, Any]:
    """Return the request as plain data, without its URL, which the entry has."""
    for key in _IGNORED.keys() & request.meta.keys():
        _warn_of(key)
    try:
        fields = request.to_dict(spider=spider)
        fields["headers"] = {
            name.decode("latin-1"): [value.decode("latin-1") for value in values]
            for name, values in request.headers.items()
        }
        fields["meta"] = {
            key: value
            for key, value in request.meta.items()
            if key not in _OF_ONE_DOWNLOAD and not str(key).startswith(PREFIX)
        }
        fields["_class"] = type(request) is not Request and plain.path_of(type(request))
        del fields["url"]
        return {
            name: plain.encode(value)
            for name, value in fields.items()
            if value and value != _DEFAULTS.get(name)
        }
    except (ValueError, TypeError, RecursionError) as error:
        raise UnstorableError(
            f"{request} cannot be stored: {error}. Its callbacks must be methods of the spider, "
            "and its meta and cb_kwargs plain data or items"
        ) from None


@cache
def _warn_of(key: str) -> None:
    logger.warning("The meta key %s is ignored: %s.", key, _IGNORED[key])


def after_hop(stored: dict[str, Any], hop: Hop) -> dict[str, Any]:
    """Return a stored request as it goes to the hop's target, without another origin's secrets."""
    fields = {name: value for name, value in stored.items() if name != "cookies"}
    dropped: tuple[str, ...] = ()
    if method_after(hop) != fields.get("method", "GET"):
        dropped += ("Content-",)
        for name in ("method", "body", "_class", "dumps_kwargs"):
            fields.pop(name, None)
    if not hop["to"].startswith(parse_url(hop["url"]).origin + "/"):
        dropped += _CREDENTIALS
    headers = fields.get("headers", {})
    fields["headers"] = {name: headers[name] for name in headers if not name.startswith(dropped)}
    return fields


class RequestBuilder:
    """Builds the Scrapy request for a leased entry."""

    def __init__(self, spider: Spider, config: Config) -> None:
        self.link_meta: dict[str, Any] = {HTML_ONLY: True}  # for a request that follows a link
        self._spider = spider
        self._config = config

    def for_lease(self, entry: Entry) -> Request:
        """Build a new request for each hop and attempt, so no middleware's changes carry over."""
        meta: dict[str, Any] = {LEASE: entry, "verbatim_url": True, "depth": entry.depth}
        if entry.purpose is Purpose.SITEMAP:
            meta["download_maxsize"] = self._config.sitemap_max_size
        elif not entry.callback and not hasattr(self._spider, "handle_httpstatus_list"):
            meta |= self.link_meta
            if entry.may_list_urls:
                meta[OR_SITEMAP] = self._config.sitemap_max_size
        if attempts := entry.facts.get("attempts"):
            retries = entry.meta.get("retry_times", 0) + len(attempts)
            meta |= {FAILED_AT: attempts[-1]["at"], "retry_times": retries}
        if setters := entry.facts.get("cookies_of"):
            meta[COOKIES_OF] = setters
        if "as_guest" in entry.facts:
            meta |= {GUEST: True, SESSION: ANONYMOUS}
        if hops := entry.facts.get("hops"):
            meta["redirect_times"] = len(hops)
            meta["redirect_urls"] = [hop["url"] for hop in hops]
            meta["redirect_reasons"] = [hop["status"] for hop in hops]
        if "request" in entry.facts:
            request = self._load(entry.facts["request"], entry.url, meta)
        else:
            request = Request(entry.url, meta=meta, dont_filter=True)
        self._config.referrers.add_to(request, entry.referrer, entry.facts.get("linked_under", ""))
        return request

    def _load(self, stored: dict[str, Any], url: str, meta: dict[str, Any]) -> Request:
        fields = plain.decode(stored)
        fields |= {"url": url, "meta": fields.get("meta", {}) | meta}
        fields["headers"] = {
            name: [value.encode("latin-1") for value in values]
            for name, values in fields.get("headers", {}).items()
        }
        kind = plain.loaded_class(fields.pop("_class", ""))
        if kind and issubclass(kind, Request):
            fields["_class"] = kind
        return request_from_dict(fields, spider=self._spider)
