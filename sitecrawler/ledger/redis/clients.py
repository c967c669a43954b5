"""Redis clients from scrapy-redis's connection settings, and errors with no password in them."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, RedisError
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from sitecrawler.settings import SITECRAWLER_REDIS_TIMEOUT
from sitecrawler.utils.errors import RefusedError, StateError, StateUnreachableError
from sitecrawler.utils.log import logger

REDIS_ERRORS = (RedisError, RedisClusterException, OSError)
_T = TypeVar("_T")
# Redis 6.2 wraps the error of a script's command in one of its own, which has the code inside.
_TRANSIENT_CODE = re.compile(
    r"(?:^|: +-?)(?:BUSY|CLUSTERDOWN|LOADING|MASTERDOWN|MISCONF|NOREPLICAS|READONLY|TRYAGAIN)\b"
    r"|max number of clients reached"
)
_TRANSIENT = (
    redis.BusyLoadingError,
    redis.ReadOnlyError,
    redis.exceptions.ClusterDownError,
    redis.exceptions.TryAgainError,
)


def is_transient(error: BaseException) -> bool:
    """Whether the error is Redis's reply that it cannot serve the command just now."""
    return isinstance(error, _TRANSIENT) or bool(_TRANSIENT_CODE.search(str(error)))


class Clients:
    """Makes blocking and asyncio clients for the Redis that the settings name."""

    def __init__(self, settings: BaseSettings) -> None:
        self._patience = settings.getfloat("SITECRAWLER_REDIS_TIMEOUT", SITECRAWLER_REDIS_TIMEOUT)
        try:
            self._params = settings.getdict("REDIS_PARAMS")
        except (ValueError, TypeError):
            raise RefusedError('REDIS_PARAMS must be JSON such as {"host": "localhost"}.') from None
        names = [name for name in map(str, settings) if name.startswith("REDIS_")]
        self._chosen = {name: settings[name] for name in names}
        if url := settings["REDIS_URL"] or self._params.get("url"):
            self._chosen["REDIS_URL"], self.address = _checked_url(str(url).strip())
        else:
            host = str(settings["REDIS_HOST"] or self._params.get("host", "localhost")).strip()
            port = _checked_port(settings["REDIS_PORT"] or self._params.get("port", 6379))
            if "/" in host or "@" in host:
                raise RefusedError("REDIS_HOST must be a host's name alone. A URL is REDIS_URL.")
            self._chosen |= {"REDIS_HOST": host, "REDIS_PORT": port}
            self.address = self._params.get("unix_socket_path") or f"{host}:{port}"
        self.is_cluster = False

    def blocking(self) -> Any:
        """Return a client for start-up and the reading commands, and detect a cluster."""
        with self.refusing():
            client = self._retrying_client(redis.Redis, retries=0)
            mode = _mode_of(client)
            if mode == "sentinel":
                raise RefusedError(
                    f"{self.address} is a Redis Sentinel, which is not supported. Give the "
                    "address of the master: SENTINEL GET-MASTER-ADDR-BY-NAME tells it."
                )
            self.is_cluster = mode == "cluster"
            if not self.is_cluster:
                return client
            client.close()
            return self._retrying_client(redis.RedisCluster, retries=2)

    def with_retries(self, call: Callable[..., _T], *arguments: Any, **options: Any) -> _T:
        """Repeat a blocking call while its error is transient, up to the Redis timeout."""
        give_up_at, has_warned = time.monotonic() + self._patience, False
        while True:
            try:
                return call(*arguments, **options)
            except REDIS_ERRORS as error:
                if not is_transient(error) or time.monotonic() >= give_up_at:
                    raise
                if not has_warned:
                    logger.warning("Waiting for Redis at %s: %s", self.address, error)
                has_warned = True
            time.sleep(0.25)

    def asynchronous(self) -> Any:
        self._patience = 0  # from now on, a blocking call that waited would stop the event loop
        kind = redis.asyncio.RedisCluster if self.is_cluster else redis.asyncio.Redis
        return self._make(kind, redis.asyncio.retry.Retry(NoBackoff(), 0))

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Turn an error in connecting into a `CrawlError` that says what to do."""
        try:
            yield
        except redis.exceptions.NoPermissionError as error:
            raise RefusedError(f"Redis at {self.address} denies its user this: {error}.") from None
        except redis.AuthenticationError:
            raise RefusedError(
                f"Redis at {self.address} refused the user or password (authentication failed). "
                "Give them in REDIS_URL, as redis://:password@host:port, or in REDIS_PARAMS."
            ) from None
        except redis.exceptions.OutOfMemoryError as error:
            raise StateError(f"Redis at {self.address} takes no writes: {error}") from None
        except (*REDIS_ERRORS, ValueError, TypeError) as error:
            if is_transient(error):
                raise StateUnreachableError(
                    f"Redis at {self.address} takes no writes: {error} Run the same command when "
                    "it does, or wait longer with SITECRAWLER_REDIS_TIMEOUT."
                ) from None
            raise RefusedError(
                f"Cannot use Redis at {self.address}: {str(error).rstrip('.')}. "
                "Check the REDIS_ settings, and that the server is running."
            ) from None

    def _retrying_client(self, kind: Any, retries: int) -> Any:
        client = self.with_retries(self._make, kind, redis.retry.Retry(NoBackoff(), retries))
        client.execute_command = partial(self.with_retries, client.execute_command)
        return client

    def _make(self, kind: Any, retry: Any) -> Any:
        def connect(make: Any, *url: str, **params: Any) -> Any:
            # Retries are ours, replies are bytes, and a cluster's client knows no retry_on_timeout.
            params.pop("retry_on_timeout", None)
            if self.is_cluster and str(params.get("db")) == "0":
                del params["db"]
            return make(*url, **{**params, "retry": retry, "decode_responses": False})

        factory: Any = partial(connect, kind)
        factory.from_url = partial(connect, kind.from_url)
        params = {"socket_timeout": 10, "socket_connect_timeout": 5, **self._params}
        chosen = {**self._chosen, "REDIS_PARAMS": {**params, "redis_cls": factory}}
        return get_redis_from_settings(BaseSettings(chosen))


def _mode_of(client: Any) -> str:
    if server := _if_offered(partial(client.info, "server")):
        return str(server.get("redis_mode") or server.get("server_mode"))
    slot = _if_offered(partial(client.execute_command, "CLUSTER KEYSLOT", "any"))
    return "standalone" if slot is None else "cluster"


def _if_offered(command: Callable[[], Any]) -> Any:
    """Return the command's reply, or None if it is denied to this user, renamed or disabled."""
    try:
        return command()
    except redis.ResponseError as error:
        if is_transient(error):
            raise
        return None


def _checked_url(url: str) -> tuple[str, str]:
    """Validate the URL. Return it, and its address without the password."""
    scheme, separator, rest = url.partition("://")
    url = scheme.lower() + separator + rest
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("redis", "rediss", "unix") and parts.port != 0
        # An unescaped / ? or # in a password would make the rest of it pass for the host.
        is_valid = is_valid and "@" not in parts.path + parts.fragment + parts.query
    except ValueError:
        is_valid = False
    if not is_valid:
        raise RefusedError(
            "REDIS_URL must look like redis://[:password@]host:6379/0 (or rediss:// or "
            "unix://), with any / ? # or @ in the password percent-encoded."
        )
    return url, parts.netloc.rpartition("@")[2] or parts.path


def _checked_port(value: object) -> int:
    text = str(value).strip()
    if not (text.isascii() and text.isdigit() and 0 < int(text) < 65536):
        raise RefusedError("REDIS_PORT must be a number from 1 to 65535.")
    return int(text)
