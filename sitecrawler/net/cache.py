"""Adapts the storage of Scrapy's HTTP cache. Only a crawl with the cache imports this module."""

from functools import partial
from pathlib import Path

from scrapy import Request, Spider
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object
from scrapy.utils.project import data_path

from sitecrawler.net.meta import LEASE, ROLE, SESSION, STOPPED, wants_body


def install(settings: BaseSettings) -> None:
    try:
        data_path(settings["HTTPCACHE_DIR"])
    except NotConfigured:  # outside a project, where Scrapy would silently disable the cache
        folder = Path(".scrapy", settings["HTTPCACHE_DIR"]).absolute()
        settings.set("HTTPCACHE_DIR", str(folder), "cmdline")
    settings.set("HTTPCACHE_STORAGE", partial(Storage, settings["HTTPCACHE_STORAGE"]), "cmdline")


class Storage:
    """A wrapper of the configured cache storage, which keeps the cache from changing any outcome.

    A response whose body was left unread is stored as the response to a HEAD, and serves only
    requests that would leave it unread too. When the crawl requests a URL again, it doubts the
    first response. So that request goes to the site, and its response replaces the cached one.
    """

    def __init__(self, path: str, settings: BaseSettings) -> None:
        self._storage = load_object(path)(settings)
        self._is_offline = settings.getbool("HTTPCACHE_IGNORE_MISSING")
        self._asked: set[bytes] = set()

    def open_spider(self, spider: Spider) -> None:
        self._storage.open_spider(spider)

    def close_spider(self, spider: Spider) -> None:
        self._storage.close_spider(spider)

    def retrieve_response(self, spider: Spider, request: Request) -> Response | None:
        if _depends_on_the_session(request) or self._is_repeat(spider, request):
            return None
        found: Response | None = self._storage.retrieve_response(spider, request)
        if found or request.method != "GET":
            return found
        found = self._storage.retrieve_response(spider, request.replace(method="HEAD"))
        if found is None:
            return None
        is_enough = not wants_body(request, found.status, found.headers)
        return found.replace(flags=[STOPPED]) if is_enough else None

    def store_response(self, spider: Spider, request: Request, response: Response) -> None:
        if _depends_on_the_session(request):
            return
        if STOPPED not in response.flags:
            self._storage.store_response(spider, request, response)
        elif request.method == "GET" and not response.body:
            self._storage.store_response(spider, request.replace(method="HEAD"), response)

    def _is_repeat(self, spider: Spider, request: Request) -> bool:
        if self._is_offline or not (LEASE in request.meta or ROLE in request.meta):
            return False
        fingerprint = spider.crawler.request_fingerprinter.fingerprint(request)
        is_repeat = fingerprint in self._asked
        self._asked.add(fingerprint)
        return is_repeat


def _depends_on_the_session(request: Request) -> bool:
    """The cache cannot tell a guest from a signed-in user, and would store the password."""
    return SESSION in request.meta
