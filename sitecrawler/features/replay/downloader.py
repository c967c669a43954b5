"""The downloader of a replay, which by itself ensures that no request is sent.

Every download in Scrapy goes through `fetch`: a page's, a spider's own and a pipeline's. This
downloader has no download handler behind it, and none of the user's middlewares, which may fetch by
themselves. The stored pages have been through those already.
"""

from typing import TYPE_CHECKING, NoReturn

from scrapy import Request, Spider
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred

from sitecrawler.core.lookup import crawl_of
from sitecrawler.utils.log import logger

if TYPE_CHECKING:
    from sitecrawler.features.replay.answers import Answers


class OfflineDownloader(Downloader):
    """Answers from the stored crawl, or else from the HTTP cache, or else fails the request."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._answers: Answers = crawl_of(crawler).plugins.get("replay").answers
        self._has_cache = crawler.settings.getbool("HTTPCACHE_ENABLED")
        self.handlers.download_request_async = _refuse  # type: ignore[method-assign]

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        return deferred_from_coro(self._answer(request))

    async def _answer(self, request: Request) -> Response | Request:
        if response := self._answers.to(request):
            return response
        try:
            if self._has_cache:
                return await maybe_deferred_to_future(super().fetch(request))
        except IgnoreRequest as error:
            if type(error) is not IgnoreRequest:  # such as a redirect that the cache had
                raise
        raise self._answers.missing(request)


async def _refuse(request: Request) -> NoReturn:
    raise IgnoreRequest


def install(settings: BaseSettings) -> None:
    if settings.getdict("DOWNLOADER_MIDDLEWARES"):
        logger.info("A replay downloads nothing, so DOWNLOADER_MIDDLEWARES are not run.")
    offline = {
        "DOWNLOADER": OfflineDownloader,
        "DOWNLOAD_HANDLERS": {},
        "DOWNLOADER_MIDDLEWARES": {},
        # Whatever the cache has is the best answer that there is.
        "HTTPCACHE_POLICY": "scrapy.extensions.httpcache.DummyPolicy",
        "HTTPCACHE_EXPIRATION_SECS": 0,
        "HTTPCACHE_IGNORE_MISSING": True,
    }
    settings.setdict(offline, "cmdline")
