"""Redis clients from scrapy-redis's connection settings, and errors with no password in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, RedisError
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from sitecrawler.model.errors import RefusedError, StateError

REDIS_ERRORS = (RedisError, RedisClusterException, OSError)


class Clients:
    def __init__(self, settings: BaseSettings) -> None:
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
        """For start-up and the reading commands. Finds out whether this is a cluster."""
        with self.refusing():
            client = self._make(redis.Redis, redis.retry.Retry(NoBackoff(), 0))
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
            return self._make(redis.RedisCluster, redis.retry.Retry(NoBackoff(), 2))

    def asynchronous(self) -> Any:
        kind = redis.asyncio.RedisCluster if self.is_cluster else redis.asyncio.Redis
        return self._make(kind, redis.asyncio.retry.Retry(NoBackoff(), 0))

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except redis.exceptions.NoPermissionError as error:
            raise RefusedError(f"Redis at {self.address} denies its user this: {error}.") from None
        except redis.AuthenticationError:
            raise RefusedError(
                f"Redis at {self.address} refused the user or password (authentication failed). "
                "Give them in REDIS_URL, as redis://:password@host:port, or in REDIS_PARAMS."
            ) from None
        except (redis.exceptions.OutOfMemoryError, redis.ReadOnlyError) as error:
            raise StateError(f"Redis at {self.address} takes no writes: {error}") from None
        except (*REDIS_ERRORS, ValueError, TypeError) as error:
            raise RefusedError(
                f"Cannot use Redis at {self.address}: {str(error).rstrip('.')}. "
                "Check the REDIS_ settings, and that the server is running."
            ) from None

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
    try:
        server = client.info("server")
        return str(server.get("redis_mode") or server.get("server_mode"))
    except redis.exceptions.NoPermissionError:  # INFO counts as dangerous
        try:
            client.execute_command("CLUSTER KEYSLOT", "any")
        except redis.ResponseError:
            return "standalone"
        return "cluster"


def _checked_url(url: str) -> tuple[str, str]:
    """The URL, and its address without the password."""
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
