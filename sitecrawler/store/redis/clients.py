"""Redis clients from scrapy-redis's connection settings, and errors with no password in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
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
        self._settings = settings.copy()
        self._settings.frozen = False
        url = str(settings["REDIS_URL"]).strip()
        scheme, separator, rest = url.partition("://")
        url = scheme.lower() + separator + rest
        self._settings.set("REDIS_URL", url, "cmdline")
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
        self.address = parts.netloc.rpartition("@")[2] or parts.path
        self._is_cluster = False

    def blocking(self) -> Any:
        """For start-up and the reading commands. Finds out whether this is a cluster."""
        with self.refusing():
            client = self._make(redis.Redis, redis.retry.Retry(NoBackoff(), 0))
            self._is_cluster = bool(client.info("cluster").get("cluster_enabled"))
            if not self._is_cluster:
                return client
            client.close()
            return self._make(redis.RedisCluster, redis.retry.Retry(NoBackoff(), 2))

    def asynchronous(self) -> Any:
        kind = redis.asyncio.RedisCluster if self._is_cluster else redis.asyncio.Redis
        return self._make(kind, redis.asyncio.retry.Retry(NoBackoff(), 0))

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except (redis.AuthenticationError, redis.exceptions.NoPermissionError):
            raise RefusedError(
                f"Redis at {self.address} refused the user or password (authentication failed). "
                "Give them in REDIS_URL, as redis://:password@host:port"
            ) from None
        except (redis.exceptions.OutOfMemoryError, redis.ReadOnlyError) as error:
            raise StateError(f"Redis at {self.address} takes no writes: {error}") from None
        except (*REDIS_ERRORS, ValueError, TypeError) as error:
            raise RefusedError(
                f"Cannot use Redis at {self.address}: {str(error).rstrip('.')}. "
                "Check REDIS_URL, and that the server is running."
            ) from None

    def _make(self, kind: Any, retry: Any) -> Any:
        def from_url(url: str, **params: Any) -> Any:
            # Retries are ours, replies are bytes, and a cluster's client knows no retry_on_timeout.
            params.pop("retry_on_timeout", None)
            return kind.from_url(url, **{**params, "retry": retry, "decode_responses": False})

        given = self._settings.getdict("REDIS_PARAMS")
        factory = SimpleNamespace(from_url=from_url)
        params = {"socket_timeout": 10, "socket_connect_timeout": 5, **given, "redis_cls": factory}
        names = [name for name in map(str, self._settings) if name.startswith("REDIS_")]
        chosen = {name: self._settings[name] for name in names}
        return get_redis_from_settings(BaseSettings({**chosen, "REDIS_PARAMS": params}))
