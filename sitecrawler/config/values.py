"""The settings that the crawl reads, checked once."""

import math
import re
import socket
from functools import cached_property
from typing import Any, TypeVar

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from sitecrawler import settings as defaults
from sitecrawler.config.arguments import Arguments
from sitecrawler.config.components import STORE_ORDER
from sitecrawler.config.referrers import Referrers
from sitecrawler.config.replaced import COMPONENT_LISTS
from sitecrawler.config.secrets import is_secret_header
from sitecrawler.config.tls import CLIENT_CERT, tls_context
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.retry import Backoff
from sitecrawler.page.actions import followed_actions
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.files import most_connections
from sitecrawler.utils.suggestions import did_you_mean

_Number = TypeVar("_Number", int, float)


def local_address(value: Any) -> tuple[str, int] | None:
    """DOWNLOAD_BIND_ADDRESS and the meta key bindaddress take a host, or a host and a port."""
    if not value:
        return None
    host, port = (value, 0) if isinstance(value, str) else value
    return host, int(port)


class Config:
    """The checked settings of a run. A feature reads its own with `number` and `flag`."""

    def __init__(self, settings: BaseSettings) -> None:
        self.settings = settings
        self._refuse_unknown()
        self._refuse_missing_components()
        number, flag = self.number, self.flag

        self.concurrency = number("CONCURRENT_REQUESTS_PER_DOMAIN", int, 1)
        self.total_concurrency = min(number("CONCURRENT_REQUESTS", int) or 1024, most_connections())
        self.fleet_concurrency = number("SITECRAWLER_FLEET_CONCURRENCY", int, 1)
        self.delay = number("DOWNLOAD_DELAY", float)
        self.delay_jitter = number("DOWNLOAD_DELAY_JITTER", float)
        priority = settings.getpriority
        if (priority("RANDOMIZE_DOWNLOAD_DELAY") or 0) > (priority("DOWNLOAD_DELAY_JITTER") or 0):
            self.delay_jitter = 0.5 * flag("RANDOMIZE_DOWNLOAD_DELAY")
        self.obey_robots = flag("ROBOTSTXT_OBEY")
        self.robots_agent = str(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"])
        self.referrers = Referrers(settings, flag("REFERER_ENABLED"))
        self.max_hops = number("REDIRECT_MAX_TIMES", int) if flag("REDIRECT_ENABLED") else 0
        self.follow_refresh = flag("METAREFRESH_ENABLED")

        self.backoff = Backoff(
            attempts=1 + (number("RETRY_TIMES", int) if flag("RETRY_ENABLED") else 0),
            delay=number("SITECRAWLER_RETRY_DELAY", float),
            factor=number("SITECRAWLER_RETRY_FACTOR", float, 1),
            jitter=number("SITECRAWLER_RETRY_JITTER", float),
        )
        self.retry_statuses = self._statuses()
        self.retry_after_max = number("SITECRAWLER_RETRY_AFTER_MAX", float)
        self.cooldown = number("SITECRAWLER_BREAKER_COOLDOWN", float, 0.01)
        self.outage_timeout = number("SITECRAWLER_OUTAGE_TIMEOUT", float)

        self.timeout = number("DOWNLOAD_TIMEOUT", float, 0.01)
        number("SITECRAWLER_CONNECT_TIMEOUT", float, 0.01)  # the download handler reads it
        self.fails_on_loss = flag("DOWNLOAD_FAIL_ON_DATALOSS")
        self.max_size = number("DOWNLOAD_MAXSIZE", int)
        self.sitemap_max_size = number("SITECRAWLER_SITEMAP_MAXSIZE", int, 1)
        self.max_nesting = number("SITECRAWLER_MAX_NESTING", int, 1)
        self.max_links = number("SITECRAWLER_MAX_LINKS", int, 1)
        self.max_url_length = number("URLLENGTH_LIMIT", int)

        self.followed_actions = self._followed_actions()
        self.soft_404 = flag("SITECRAWLER_SOFT_404_ENABLED")
        self.store_html = flag("SITECRAWLER_STORE_HTML")
        self.lease_timeout = number("SITECRAWLER_LEASE_TIMEOUT", float, 1)
        self.redis_timeout = number("SITECRAWLER_REDIS_TIMEOUT", float)
        number("LOGSTATS_INTERVAL", float)
        self.concurrent_items = number("CONCURRENT_ITEMS", int, 1)
        names = (name for reason in Reason for name in reason.settings)
        self.limits = {name: str(settings[name]) for name in names if settings[name] != ""}
        number("DOWNLOAD_WARNSIZE", int)
        flag("DOWNLOAD_VERIFY_CERTIFICATES")
        flag("HTTPCACHE_ENABLED")
        flag("HTTPPROXY_ENABLED")
        tls_context(settings)
        self._refuse_foreign_address()
        if settings["FEED_EXPORT_INDENT"] is not None:
            number("FEED_EXPORT_INDENT", int, -1)
        number("FEED_EXPORT_BATCH_ITEM_COUNT", int)
        if (settings["HTTPAUTH_USER"] or settings["HTTPAUTH_PASS"]) and not settings.getpriority(
            "HTTPAUTH_DOMAIN"
        ):
            raise RefusedError(
                "HTTPAUTH_USER needs -s HTTPAUTH_DOMAIN=HOST, the host to sign in to."
            )

    def signs_in(self, arguments: Arguments) -> bool:
        """Whether the crawl's requests name a user, by an argument or by a setting."""
        headers = self.settings.getdict("DEFAULT_REQUEST_HEADERS").items()
        has_secret = any(value and is_secret_header(name, str(value)) for name, value in headers)
        is_set = bool(self.settings["HTTPAUTH_USER"] or self.settings[CLIENT_CERT])
        return arguments.credentials.name_a_user or has_secret or is_set

    @cached_property
    def has_own_pipelines(self) -> bool:
        """Whether a pipeline of the user's gets items before they are stored."""
        orders = self.settings.getdict("ITEM_PIPELINES").values()
        return any(order is not None and int(order) <= STORE_ORDER for order in orders)

    @property
    def may_alter_items(self) -> bool:
        """Whether a component of the user's gets them before they are stored."""
        return self.has_own_pipelines or bool(self.settings.getdict("SPIDER_MIDDLEWARES"))

    def _refuse_foreign_address(self) -> None:
        value = self.settings["DOWNLOAD_BIND_ADDRESS"]
        try:
            if address := local_address(value):
                family = socket.getaddrinfo(address[0], 0)[0][0]
                with socket.socket(family) as trial:
                    trial.bind((address[0], 0))
        except (OSError, ValueError, TypeError):
            raise RefusedError(
                f"DOWNLOAD_BIND_ADDRESS must be an address of this machine, not {value!r}."
            ) from None

    def _refuse_unknown(self) -> None:
        known = [name for name in vars(defaults) if name.startswith("SITECRAWLER_")]
        for name in map(str, self.settings):
            if name.startswith("SITECRAWLER_") and name not in known:
                hint = did_you_mean(name, known).strip() or f"Ours are {', '.join(known)}."
                raise RefusedError(f"Unknown setting {name}. {hint}")

    def _refuse_missing_components(self) -> None:
        for name in COMPONENT_LISTS:
            try:
                for path, order in self.settings.getdict(name).items():
                    if order is not None:
                        load_object(path)
            except (ImportError, NameError, ValueError, TypeError) as error:
                raise RefusedError(f"{name} cannot be loaded: {error}.") from None

    def number(self, name: str, kind: type[_Number], least: float = 0) -> _Number:
        value = self.settings[name]
        try:
            number = kind(value)
        except (TypeError, ValueError):
            pass
        else:
            if least <= number < math.inf:
                return number
        noun = "whole number" if kind is int else "number"
        raise RefusedError(f"{name} must be a {noun}, {least:g} or more, not {value!r}.")

    def flag(self, name: str) -> bool:
        try:
            return self.settings.getbool(name)
        except ValueError:
            value = self.settings[name]
            raise RefusedError(f"{name} must be True or False, not {value!r}.") from None

    def _statuses(self) -> frozenset[int]:
        try:
            return frozenset(map(int, self.settings.getlist("RETRY_HTTP_CODES")))
        except ValueError:
            raise RefusedError("RETRY_HTTP_CODES must be a list such as 500,503.") from None

    def _followed_actions(self) -> str | None:
        name = "SITECRAWLER_FOLLOW_ACTIONS"
        try:
            return followed_actions(str(self.settings[name] or ""))
        except re.error as error:
            raise RefusedError(
                f"{name} must be True, False or a regular expression: {error}."
            ) from None
