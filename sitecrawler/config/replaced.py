"""Names what a project asks in vain of the Scrapy components that ours replace.

The settings of most of them hold for ours too. The others are ignored with a warning, and so is an
entry in the project's lists of components that moves one of them or turns it off.
"""

from collections.abc import Iterator
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.settings import default_settings as stock
from scrapy.utils.misc import load_object

from sitecrawler import settings as ours
from sitecrawler.config.project import DEFAULTS
from sitecrawler.utils.log import logger

COMPONENT_LISTS = ("ITEM_PIPELINES", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS")
_OF_A_RESOLVER = ("DNS_TIMEOUT", "DNSCACHE_ENABLED", "DNSCACHE_SIZE")
_IGNORED = {
    "a refresh is a redirect only if it is immediate": (
        "METAREFRESH_MAXDELAY",
        "METAREFRESH_IGNORE_TAGS",
    ),
    "every failure that may pass is retried": ("RETRY_EXCEPTIONS",),
    "giving up on a URL is always a warning": ("RETRY_GIVE_UP_LOG_LEVEL",),
    "robots.txt is read by RFC 9309": ("ROBOTSTXT_PARSER",),
    "the crawl's ledger knows which URLs it has seen": ("DUPEFILTER_CLASS", "DUPEFILTER_DEBUG"),
    "the crawl's ledger orders the queue": (
        *("DEPTH_PRIORITY", "RETRY_PRIORITY_ADJUST", "REDIRECT_PRIORITY_ADJUST"),
        *("SCHEDULER_DISK_QUEUE", "SCHEDULER_MEMORY_QUEUE", "SCHEDULER_PRIORITY_QUEUE"),
        *("SCHEDULER_START_DISK_QUEUE", "SCHEDULER_START_MEMORY_QUEUE"),
        *("SCHEDULER_DEBUG", "DEPTH_STATS_VERBOSE"),
    ),
    "a shared crawl has a queue of its own, which only the command delete empties": (
        *("SCHEDULER_FLUSH_ON_START", "SCHEDULER_QUEUE_CLASS", "SCHEDULER_QUEUE_KEY"),
        *("SCHEDULER_DUPEFILTER_KEY", "SCHEDULER_SERIALIZER", "SCHEDULER_IDLE_BEFORE_CLOSE"),
    ),
    "the crawl opens no console": ("TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED"),
    "this spider has components of its own. Use the setting without _BASE": tuple(
        f"{name}_BASE" for name in (*COMPONENT_LISTS, "DOWNLOAD_HANDLERS")
    ),
    "pages are downloaded with aiohttp": (
        *("DOWNLOADER_CLIENTCONTEXTFACTORY", "DOWNLOADER_CLIENT_TLS_METHOD"),
        *("DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING", "HTTP2_MAX_FRAME_SIZE", "HTTPX_HTTP2_ENABLED"),
        *_OF_A_RESOLVER,
    ),
}
_SAME_AS_OURS = ("scrapy_redis.dupefilter.RFPDupeFilter",)
# Each class of Scrapy's whose work the crawl does itself, and what governs that work.
_GOVERNED_BY = {
    "OffsiteMiddleware": "the start URLs, subdomains and the meta key allow_offsite",
    "RobotsTxtMiddleware": "ROBOTSTXT_OBEY",
    "HttpAuthMiddleware": "HTTPAUTH_USER",
    "HttpProxyMiddleware": "HTTPPROXY_ENABLED",
    "DefaultHeadersMiddleware": "DEFAULT_REQUEST_HEADERS",
    "RetryMiddleware": "RETRY_ENABLED",
    "MetaRefreshMiddleware": "METAREFRESH_ENABLED",
    "HttpCompressionMiddleware": "COMPRESSION_ENABLED",
    "RedirectMiddleware": "REDIRECT_ENABLED",
    "CookiesMiddleware": "COOKIES_ENABLED",
    "HttpErrorMiddleware": "the spider's handle_httpstatus_list",
    "RefererMiddleware": "REFERER_ENABLED",
    "UrlLengthMiddleware": "URLLENGTH_LIMIT",
    "DepthMiddleware": "DEPTH_LIMIT",
    "FeedExporter": "FEEDS",
    "LogStats": "LOGSTATS_INTERVAL",
}


def warn_of_ignored_settings(settings: BaseSettings, has_own_resolver: bool) -> None:
    for cause, names in _IGNORED.items():
        for name in names:
            is_set = (settings.getpriority(name) or 0) > DEFAULTS
            usual = (getattr(ours, name, None), getattr(stock, name, None), *_SAME_AS_OURS)
            is_read = name in _OF_A_RESOLVER and has_own_resolver
            if is_set and not is_read and settings[name] not in usual:
                logger.warning("%s is ignored: %s.", name, cause)


def leave_out_replaced_components(settings: BaseSettings) -> None:
    """Take Scrapy's own out of the user's lists, where each would run in front of ours."""
    for name in COMPONENT_LISTS:
        listed = settings.getdict(name)
        kept = {key: order for key, order in listed.items() if _is_kept(name, key, listed)}
        if kept != listed:
            settings.set(name, kept, "cmdline")


def _is_kept(setting: str, key: Any, listed: dict[Any, Any]) -> bool:
    """Return whether an entry stays in a list of components, and warn of a replaced one."""
    path = key if isinstance(key, str) else f"{key.__module__}.{key.__name__}"
    name = path.rpartition(".")[2]
    if path.startswith("scrapy.") and name in _GOVERNED_BY:
        # A project may put ours in its place, for the sake of its plain spiders.
        if f"sitecrawler.middlewares.redirects.{name}" not in listed:
            message = "%s in %s is ignored: the crawl does that work itself, and goes by %s."
            logger.warning(message, name, setting, _GOVERNED_BY[name])
        return False
    if listed[key] is not None and not path.startswith("sitecrawler."):
        for base in _replaced_bases(load_object(key)):
            logger.warning("%s runs as well as the crawl's own %s, not in its place.", path, base)
    return True


def _replaced_bases(component: Any) -> Iterator[str]:
    for base in getattr(component, "__mro__", ()):
        if base.__module__.startswith("scrapy.") and base.__name__ in _GOVERNED_BY:
            yield base.__name__
