"""Sends each request through the crawl's proxy, and ends the run if that proxy cannot be used.

The proxy is on a request only while it is sent. So its password reaches no cache and no stored
request, and a resume may have another proxy.
"""

import time
from collections.abc import Callable
from urllib.request import getproxies, proxy_bypass

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from sitecrawler import settings
from sitecrawler.config.proxy import Proxy, read_proxy
from sitecrawler.config.values import Config
from sitecrawler.ledger.ending import Ending, proxy_down
from sitecrawler.net.failures import ProxyDownError, StoppingError
from sitecrawler.net.hosts import SHORT_OUTAGE
from sitecrawler.net.meta import CRAWLS_PROXY
from sitecrawler.net.pacing import Pacer
from sitecrawler.net.tokens import Download
from sitecrawler.utils.log import logger


class Proxies:
    """Chooses `--proxy` or else the environment's, unless a request has the meta key `proxy`."""

    def __init__(
        self, given: Proxy | None, config: Config, pacer: Pacer, stop: Callable[[Ending], None]
    ) -> None:
        self._given = given
        self._variables = getproxies() if config.flag("HTTPPROXY_ENABLED") else {}
        self._encoding = config.settings["HTTPPROXY_AUTH_ENCODING"]
        self._pacer = pacer
        self._stop = stop
        self._cooldown = config.cooldown
        is_default = config.outage_timeout == settings.SITECRAWLER_OUTAGE_TIMEOUT
        self._patience = SHORT_OUTAGE if is_default else config.outage_timeout
        self._have_worked: set[Proxy] = set()
        self._down_since: dict[Proxy, float] = {}

    async def send(self, request: Request, download: Download) -> Response:
        proxy = None if "proxy" in request.meta else self._choose(request)
        if not (proxy or request.meta.get("proxy")):
            request.headers.pop("Proxy-Authorization", None)
            return await download(request)
        response = await (self._through(proxy, request, download) if proxy else download(request))
        response.ip_address = None  # the proxy's address says nothing of the site
        return response

    def _choose(self, request: Request) -> Proxy | None:
        if not (self._given or self._variables):
            return None
        url = urlparse_cached(request)
        if url.scheme not in ("http", "https"):
            return None
        name = url.scheme if url.scheme in self._variables else "all"
        if self._given or name not in self._variables or proxy_bypass(url.hostname or ""):
            return self._given
        try:
            return read_proxy(self._variables[name])
        except ValueError as error:
            raise self._end(f"the proxy in {name}_proxy {error}") from None

    async def _through(self, proxy: Proxy, request: Request, download: Download) -> Response:
        """Download the request. While the proxy is down it waits, at no cost to its URL."""
        request.meta.update({"proxy": proxy.address, CRAWLS_PROXY: True})
        if proxy.credentials:
            request.headers["Proxy-Authorization"] = proxy.authorization(self._encoding)
        try:
            while True:
                began = time.time()
                try:
                    response = await download(request)
                except ProxyDownError as error:
                    await self._wait_for(proxy, error)
                else:
                    self._have_worked.add(proxy)
                    if began > self._down_since.get(proxy, began):
                        del self._down_since[proxy]
                    return response
        finally:
            del request.meta["proxy"], request.meta[CRAWLS_PROXY]
            request.headers.pop("Proxy-Authorization", None)

    async def _wait_for(self, proxy: Proxy, error: ProxyDownError) -> None:
        now, is_news = time.time(), proxy not in self._down_since
        left = self._down_since.setdefault(proxy, now) + self._patience - now
        if proxy not in self._have_worked or left <= 0:
            raise self._end(str(error)) from None
        if is_news:
            logger.warning("Waiting for up to %g s, as %s", self._patience, error)
        await self._pacer.sleep(min(self._cooldown, left))

    def _end(self, cause: str) -> StoppingError:
        self._stop(proxy_down(cause, bool(self._have_worked)))
        self._pacer.close()
        return StoppingError()
