"""The components of a `SiteSpider`, in order. `scrapy shell` and other spiders keep Scrapy's.

They are set in the bases. A user's own ITEM_PIPELINES then adds to ours, and the stock ones that
ours replace are not even imported, as any set to None would be.
"""

from typing import Any

from scrapy.settings import BaseSettings
from scrapy.settings import default_settings as stock

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.credentials import refuse_a_shared_secret
from sitecrawler.config.project import add_defaults
from sitecrawler.config.replaced import leave_out_replaced_components, warn_of_ignored_settings
from sitecrawler.config.tls import CLIENT_CERT
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger

# After the usual orders, 0 to 1000, so that the ledger has each item as the feed gets it.
STORE_ORDER = 10_000


def _without(components: dict[str, int], *modules: str) -> dict[str, int]:
    return {path: order for path, order in components.items() if path.split(".")[2] not in modules}


_BASES: dict[Any, Any] = {
    "DOWNLOAD_HANDLERS_BASE": {},
    "DOWNLOADER_MIDDLEWARES_BASE": {
        **_without(
            stock.DOWNLOADER_MIDDLEWARES_BASE,
            "offsite",
            "robotstxt",
            "retry",
            "redirect",
            "cookies",
            "httpcompression",
            "httpauth",
            "httpproxy",
            "defaultheaders",
        ),
        "sitecrawler.middlewares.robots.RobotsMiddleware": 100,
        "sitecrawler.middlewares.credentials.AuthMiddleware": 300,
        "sitecrawler.middlewares.credentials.HeadersMiddleware": 400,
        "sitecrawler.middlewares.retry.RetryMiddleware": 550,
        "sitecrawler.middlewares.redirects.RedirectMiddleware": 580,
        "sitecrawler.middlewares.cookies.CookiesMiddleware": 700,
        "sitecrawler.middlewares.credentials.ProxyMiddleware": 750,
        "sitecrawler.middlewares.compression.CompressionMiddleware": 950,
    },
    # The gate and the frontier do their work, for links and for a spider's own Requests alike.
    "SPIDER_MIDDLEWARES_BASE": {},
    "ITEM_PIPELINES_BASE": {
        "sitecrawler.pipelines.dedup.DedupPipeline": 20,
        "sitecrawler.pipelines.store.StorePipeline": STORE_ORDER,
    },
    "EXTENSIONS_BASE": {
        **_without(
            stock.EXTENSIONS_BASE,
            "feedexport",
            "logstats",
            "spiderstate",
            "telnet",
            "remote_control",
        ),
        "sitecrawler.output.feeds.WholeCrawlFeeds": 0,
        "sitecrawler.output.progress.Progress": 0,
        "sitecrawler.output.summary.Summary": 0,
    },
}
_HANDLERS = dict.fromkeys(("http", "https"), "sitecrawler.net.handler.PageHandler")
# Ours takes the place of each of these with nothing lost.
_REPLACED = (stock.SCHEDULER, stock.DOWNLOADER, "scrapy_redis.scheduler.Scheduler")


def apply_defaults(settings: BaseSettings, arguments: Arguments) -> None:
    """Set our defaults, since a subclass may live in a project that has none of them."""
    add_defaults(settings)
    credentials = arguments.credentials
    if not arguments.start_urls:
        headers = settings.getdict("DEFAULT_REQUEST_HEADERS") | {**credentials.headers}
        if settings["HTTPAUTH_USER"] and not settings["HTTPAUTH_DOMAIN"]:
            headers["Authorization"] = ""
        refuse_a_shared_secret(credentials.audience, headers)
    if (credentials.cookies or credentials.login) and not settings.getbool("COOKIES_ENABLED"):
        raise RefusedError("Signing in needs cookies, and COOKIES_ENABLED is False.")


def has_own_resolver(settings: BaseSettings) -> bool:
    names = ("TWISTED_DNS_RESOLVER", "DNS_RESOLVER")
    return any(settings[name] not in (None, stock.TWISTED_DNS_RESOLVER) for name in names)


def add_middleware(settings: BaseSettings, middleware: type | str, order: int) -> None:
    """Add a downloader middleware that only some crawls have."""
    settings["DOWNLOADER_MIDDLEWARES_BASE"].set(middleware, order, "spider")


def install(settings: BaseSettings, arguments: Arguments, is_shared: bool) -> None:
    warn_of_ignored_settings(settings, has_own_resolver(settings))
    leave_out_replaced_components(settings)
    settings.setdict(_BASES, "spider")
    if settings.getdict("ITEM_PIPELINES"):
        settings["ITEM_PIPELINES_BASE"].set("sitecrawler.pipelines.store.NewItems", 21, "spider")
    if arguments.credentials.tokens:
        # It gets each response as soon as that has been decompressed.
        add_middleware(settings, "sitecrawler.middlewares.credentials.TokensMiddleware", 940)
    # A subclass may give a password in a request's meta.
    if arguments.credentials.basic or settings["HTTPAUTH_USER"] or arguments.spider.is_subclass:
        add_middleware(settings, "sitecrawler.middlewares.digest.DigestMiddleware", 310)
    if settings[CLIENT_CERT]:
        add_middleware(settings, "sitecrawler.middlewares.credentials.CertificateMiddleware", 930)
    if settings.getbool("HTTPCACHE_ENABLED"):
        from sitecrawler.net import cache

        cache.install(settings)
    handlers = _HANDLERS | settings.getdict("DOWNLOAD_HANDLERS")
    settings.set("DOWNLOAD_HANDLERS", handlers, "cmdline")
    scheduler = "redis_scheduler.FleetScheduler" if is_shared else "scheduler.LedgerScheduler"
    for name, path in (("SCHEDULER", scheduler), ("DOWNLOADER", "downloader.PoliteDownloader")):
        if settings[name] not in _REPLACED:
            logger.warning("%s is ignored: this spider needs its own.", name)
        settings.set(name, f"sitecrawler.core.{path}", "cmdline")
