"""Manages aiohttp's sessions, and extends its requests, responses and name resolution."""

import asyncio
import socket
import ssl
from collections import Counter
from collections.abc import Callable
from functools import partial
from ipaddress import ip_address
from typing import Any, NamedTuple, cast

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.client_reqrep import ConnectionKey
from aiohttp.connector import Connection
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.error import DNSLookupError

from sitecrawler.net.addresses import Realm, realm_of_address
from sitecrawler.net.failures import TOO_PRIVATE, TooPrivateError
from sitecrawler.net.wire import TidyingConnector, current_capture
from sitecrawler.utils.files import most_connections
from sitecrawler.utils.headers import has_stand_ins, with_bytes_restored

_LONGEST_HEADER = 128 * 1024
_MOST_HEADERS = 1000
_STALE_BEFORE_GIVING_UP = 3
_USES_PER_STALE_CONNECTION = 10


class Route(NamedTuple):
    """How a connection is made. A reused one would bypass the check of another realm."""

    realm: Realm | None
    local: tuple[str, int] | None
    is_proxied: bool


class ReactorResolver(AbstractResolver):
    """An aiohttp resolver that asks the reactor, and so obeys TWISTED_DNS_RESOLVER."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        from twisted.internet import reactor

        try:
            address: str = await maybe_deferred_to_future(cast(Any, reactor).resolve(host))
        except DNSLookupError as error:
            raise socket.gaierror(socket.EAI_NONAME, str(error)) from None
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(
                hostname=host, host=address, port=port, family=family, proto=0, flags=flags
            )
        ]

    async def close(self) -> None:
        """The reactor owns the resolver."""


class ClosedWhileIdleError(aiohttp.ClientConnectionError):
    """The server closed a kept-alive connection before it responded to the next request."""


def socket_within(realm: Realm, found: aiohttp.AddrInfoType) -> socket.socket:
    """Return a socket for a resolved address, unless the address is more private than `realm`.

    The check is made here so that a name cannot resolve differently for the check and for the
    connection (DNS rebinding).
    """
    family, kind, protocol, _, address = found
    if not realm.reaches(realm_of_address(ip_address(address[0]))):
        raise TooPrivateError(TOO_PRIVATE.detail)
    return socket.socket(family, kind, protocol)


class WireResponse(aiohttp.ClientResponse):
    """An aiohttp response that keeps its connection's details after the last byte is read."""

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        self.protocol, transport = connection.protocol, connection.transport
        self.peer: Any = transport and transport.get_extra_info("peername")
        tls = transport and transport.get_extra_info("ssl_object")
        self.certificate = tls and tls.getpeercert(binary_form=True)
        try:
            return await super().start(connection)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError) as error:
            if getattr(self.protocol, "was_idle", False) and self.method in ("GET", "HEAD"):
                raise ClosedWhileIdleError from error
            raise

    @property
    def is_framed(self) -> bool:
        return "Content-Length" in self.headers or "Transfer-Encoding" in self.headers

    @property
    def was_reset(self) -> bool:
        """Whether a reset ended a body of no stated length. aiohttp takes that for its end."""
        error = None if self.protocol is None else self.protocol.exception()
        return not self.is_framed and isinstance(error, OSError)

    @property
    def unread(self) -> bytes:
        """The bytes that arrived together with an error, which aiohttp's stream withholds."""
        content = self.content
        return b"".join(content._buffer)[content._buffer_offset :]


class WireRequest(aiohttp.ClientRequest):
    """An aiohttp request that reports what it sends to the current `WireCapture`."""

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        if (capture := current_capture.get()) is None:
            return await self._send_with_raw_cookies(conn)
        cast(Any, conn.protocol).capture = capture
        raw = await self._send_with_raw_cookies(conn)
        target = str(self.url) if self.proxy and not self.is_ssl() else self.url.raw_path_qs
        capture.sent(f"{self.method} {target} HTTP/1.1", self.headers.items())
        return raw

    async def _send_with_raw_cookies(self, conn: Connection) -> aiohttp.ClientResponse:
        """Send the request with each cookie in the exact bytes that the server set."""
        protocol = conn.protocol
        if protocol is None or self.body or not has_stand_ins(self.headers.get("Cookie", "")):
            return await super().send(conn)
        transport = protocol.transport
        protocol.transport = cast(asyncio.Transport, _ByteRestoringTransport(transport))
        try:
            return await super().send(conn)
        finally:
            protocol.transport = protocol.transport and transport


class _ByteRestoringTransport:
    """A transport wrapper that restores a head's undecodable bytes as it is written."""

    def __init__(self, transport: Any) -> None:
        self._transport = transport

    def write(self, head: bytes) -> None:
        self._transport.write(with_bytes_restored(head))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class BoundedConnector(TidyingConnector):
    """A connector that keeps only so many idle connections, since each holds a file descriptor."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._most_idle = most_connections()

    def _release(self, key: ConnectionKey, protocol: Any, *, should_close: bool = False) -> None:
        """Take a connection back, and close those of the origins that were used longest ago."""
        super()._release(key, protocol, should_close=should_close)
        idle = self._conns
        if len(idle) > 1 and key in idle:
            idle[key] = idle.pop(key)
            excess = sum(map(len, idle.values())) - self._most_idle
            while excess > 0:
                for oldest, _ in idle.pop(next(iter(idle))):
                    oldest.close()
                    excess -= 1


class Sessions:
    """The aiohttp sessions, one for each combination of keep-alive and `Route`.

    An origin gets keep-alive only while few of its connections turn out stale.
    """

    def __init__(
        self, uses_reactor_resolver: bool, proxy_tls: Callable[[], ssl.SSLContext]
    ) -> None:
        self._proxy_tls = proxy_tls
        self._resolver = ReactorResolver() if uses_reactor_resolver else None
        self._uses: Counter[str] = Counter()  # requests with keep-alive, by origin
        self._stale: Counter[str] = Counter()
        self._sessions: dict[tuple[bool, Route], aiohttp.ClientSession] = {}

    def for_origin(self, origin: str, is_fresh: bool, route: Route) -> aiohttp.ClientSession:
        """Return the session to use. `is_fresh` is for the retry after a stale connection."""
        self._stale[origin] += is_fresh
        most_stale = _STALE_BEFORE_GIVING_UP + self._uses[origin] // _USES_PER_STALE_CONNECTION
        if is_fresh or self._stale[origin] >= most_stale:
            return self._session(True, route)
        self._uses[origin] += 1
        return self._session(False, route)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    def _session(self, force_close: bool, route: Route) -> aiohttp.ClientSession:
        if existing := self._sessions.get((force_close, route)):
            return existing
        realm, local, is_proxied = route
        connector: Callable[..., BoundedConnector] = BoundedConnector
        request_class, middlewares = WireRequest, []
        if is_proxied:
            from sitecrawler.net import tunnels

            connector = partial(tunnels.ProxyConnector, self._proxy_tls)
            request_class, middlewares = tunnels.ProxiedRequest, [tunnels.blame_the_proxy]
        session = aiohttp.ClientSession(
            # The downloader and the pacer set the limits.
            connector=connector(
                limit=0,
                local_addr=local,
                resolver=self._resolver,
                force_close=force_close,
                socket_factory=None if realm is None else partial(socket_within, realm),
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            middlewares=middlewares,
            request_class=request_class,
            response_class=WireResponse,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
            max_headers=_MOST_HEADERS,
        )
        # aiohttp would repeat a dropped request at once, uncounted and unpaced.
        session._retry_connection = False
        self._sessions[force_close, route] = session
        return session
