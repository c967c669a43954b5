"""The attributes that Scrapy gives a meaning on a spider: each holds, or is named in a warning."""

import ipaddress

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.scope import name_of, site_of
from sitecrawler.utils.log import logger
from sitecrawler.utils.urls import is_http, resolve

_AS_SETTINGS = {
    "download_delay": "DOWNLOAD_DELAY",
    "max_concurrent_requests": "CONCURRENT_REQUESTS_PER_DOMAIN",
    "download_timeout": "DOWNLOAD_TIMEOUT",
    "download_maxsize": "DOWNLOAD_MAXSIZE",
    "download_warnsize": "DOWNLOAD_WARNSIZE",
    "user_agent": "USER_AGENT",
    "http_user": "HTTPAUTH_USER",
    "http_pass": "HTTPAUTH_PASS",
    "http_auth_domain": "HTTPAUTH_DOMAIN",
}
_UNREAD = {
    "start_requests": "Scrapy no longer calls it. Write async def start()",
    "rules": "every link is followed, and every page goes to parse. Use include and exclude",
    "sitemap_urls": "give each sitemap as a start URL",
    "sitemap_rules": "every page goes to parse. Use include and exclude",
}


def apply_attributes(spider: Spider, settings: BaseSettings) -> None:
    """Make settings of the attributes that stand for them, and name those that nothing reads."""
    for attribute, name in _AS_SETTINGS.items():
        if hasattr(spider, attribute):
            settings.set(name, getattr(spider, attribute), SETTINGS_PRIORITIES["spider"] - 1)
    if "user_agent" in dir(spider):  # Scrapy's middleware would put it before --user-agent
        vars(spider)["user_agent"] = settings["USER_AGENT"]
    for attribute, cause in _UNREAD.items():
        is_called = attribute == "start_requests" and _has_own_start(spider)
        if getattr(spider, attribute, None) and not is_called:
            logger.warning("The spider's %s is ignored: %s.", attribute, cause)


def compare_with_scope(spider: Spider, arguments: Arguments) -> None:
    """Say where `allowed_domains` and `start_urls` would give another scope than the crawl's."""
    scope = arguments.scope
    urls = [resolve("about:blank", url) or "" for url in _listed(spider, "start_urls")]
    if outside := [url for url in urls if is_http(url) and url not in scope]:
        message = "start_url takes the place of start_urls, whose %s is out of scope."
        logger.warning(message, name_of(site_of(outside[0])))
    allowed = {_host_of(domain) for domain in _listed(spider, "allowed_domains")}
    if not allowed:
        return
    hosts = {site_of(url)[0] for url in arguments.start_urls}
    missing = sorted(each for each in allowed if not scope.has_host(each, with_subdomains=False))
    extra = sorted(
        host for host in hosts if not any(f".{host}".endswith(f".{each}") for each in allowed)
    )
    message = "allowed_domains is ignored, as the start URLs set the scope. %s"
    if missing:
        logger.warning(message, f"To crawl {', '.join(missing)} too, add a start URL there.")
    if extra:
        logger.warning(message, f"It also has {', '.join(extra)}.")
    if not (missing or extra or arguments.subdomains) and any(map(_may_have_subdomains, allowed)):
        logger.info(message, "For the subdomains that it allows, set subdomains = True.")


def _has_own_start(spider: Spider) -> bool:
    return not type(spider).start.__module__.startswith("sitecrawler.")


def _listed(spider: Spider, attribute: str) -> list[str]:
    value = getattr(spider, attribute, None) or ()
    return value.split() if isinstance(value, str) else [str(each) for each in value if each]


def _host_of(domain: str) -> str:
    url = resolve("about:blank", domain if "://" in domain else f"http://{domain}")
    return site_of(url)[0] if url and is_http(url) else domain


def _may_have_subdomains(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host != "localhost"
    return False
