"""Connects through an HTTP or SOCKS5 proxy, and tells the proxy's failures from the site's.

Only a crawl that has a proxy imports this module.
"""

import asyncio
import socket
import ssl
from base64 import b64decode
from collections.abc import Callable, Iterable
from typing import Any

import aiohttp
import python_socks
import yarl
from aiohttp.client_proto import ResponseHandler
from aiohttp.client_reqrep import ConnectionKey
from python_socks.async_.asyncio import Proxy

from sitecrawler.net.challenges import challenges_in
from sitecrawler.net.connections import BoundedConnector, ClosedWhileIdleError, WireRequest
from sitecrawler.net.failures import ProxyDownError, ProxyError, describe, is_tls_refusal


class ProxiedRequest(WireRequest):
    """A request through a proxy. aiohttp takes one through SOCKS for a direct request."""

    via: yarl.URL
    authorization: str  # the value of Proxy-Authorization, or empty

    def update_proxy(self, proxy: yarl.URL | None, proxy_auth: Any, proxy_headers: Any) -> None:
        assert proxy
        self.via, self.authorization = proxy, proxy_headers.get("Proxy-Authorization", "")
        is_http = proxy.scheme.startswith("http")
        if is_http and self.authorization and not self.is_ssl():  # it never goes through a tunnel
            self.headers["Proxy-Authorization"] = self.authorization
        super().update_proxy(proxy if is_http else None, proxy_auth, proxy_headers)

    @property
    def connection_key(self) -> ConnectionKey:
        key = super().connection_key
        return key._replace(proxy=self.via, proxy_headers_hash=hash(self.authorization))


async def blame_the_proxy(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """An aiohttp middleware that names the proxy in any failure that may be its doing."""
    assert isinstance(request, ProxiedRequest)
    name = _name_of(request)
    try:
        response = await send(request)
    except (aiohttp.ClientError, OSError) as error:
        if isinstance(error, ClosedWhileIdleError | TimeoutError) or is_tls_refusal(error):
            raise
        is_garbled = isinstance(error, aiohttp.ClientResponseError)  # its text has the headers
        cause = "the answer is not HTTP" if is_garbled else describe(error)
        raise ProxyError(f"the connection through {name} failed ({cause})") from None
    if request.proxy and not request.is_ssl() and (fault := _own_answer(request, response)):
        response.close()
        raise fault
    return response


def _own_answer(request: ProxiedRequest, response: aiohttp.ClientResponse) -> ProxyError | None:
    """Return an error if the answer to a plain http request shows that it is the proxy's own."""
    status, headers = response.status, response.headers
    is_own = (
        "X-Squid-Error" in headers
        or "error=" in headers.get("Proxy-Status", "")
        or headers.get("Server", "").startswith("tinyproxy")
    )
    asked = headers.getall("Proxy-Authenticate", ())
    if (status == 407 and asked) or (status == 401 and is_own):
        return _refusal(request, asked, status)
    # A bare 407 may have come from another site, which must not end the run.
    if status == 407 or (is_own and (status == 403 or status >= 500)):
        return ProxyError(f"{_name_of(request)} answered {status}")
    return None


class ProxyConnector(BoundedConnector):
    """A connector for `ProxiedRequest`s. `proxy_tls` gives the context for an https proxy."""

    def __init__(self, proxy_tls: Callable[[], ssl.SSLContext], **options: Any) -> None:
        super().__init__(**options)
        self._proxy_tls = proxy_tls

    def _get_ssl_context(self, req: aiohttp.ClientRequest) -> ssl.SSLContext | None:
        """aiohttp would use the site's context, and offer the proxy the client certificate."""
        if req.is_ssl() and not isinstance(req, ProxiedRequest):
            return self._proxy_tls()
        return super()._get_ssl_context(req)

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: Any, timeout: aiohttp.ClientTimeout
    ) -> ResponseHandler:
        assert isinstance(req, ProxiedRequest) and timeout.sock_connect
        name = _name_of(req)
        try:
            # There are two connections to make: ours to the proxy, and the proxy's to the site.
            async with asyncio.timeout(2 * timeout.sock_connect):
                if req.proxy:
                    return await super()._create_connection(req, traces, timeout)
                sock = await self._socks_tunnel(req, timeout.sock_connect)
                tls = self._get_ssl_context(req)
                host = (req.url.raw_host or "").rstrip(".") if tls else None
                _, protocol = await self._wrap_existing_connection(
                    self._factory,
                    sock=sock,
                    ssl=tls,
                    server_hostname=host,
                    req=req,
                    timeout=timeout,
                )
                return protocol
        except TimeoutError:
            raise ProxyError(f"{name} made no connection in time") from None
        except aiohttp.ClientHttpProxyError as error:
            # Drop the cause: its text includes the request's headers, and so the password.
            if error.status in (401, 407) and error.headers is not None:
                asked = error.headers.getall("Proxy-Authenticate", ())
                raise _refusal(req, asked, error.status) from None
            raise ProxyError(f"{name} answered {error.status}") from None

    async def _create_direct_connection(
        self, req: aiohttp.ClientRequest, *arguments: Any, **options: Any
    ) -> tuple[asyncio.Transport, ResponseHandler]:
        """Connect to an HTTP proxy itself."""
        name = f"the proxy {req.url.origin()}"
        try:
            return await super()._create_direct_connection(req, *arguments, **options)
        except TimeoutError:
            raise ProxyDownError(f"{name} is unreachable (no connection in time)") from None
        except aiohttp.ClientSSLError as error:
            raise ProxyDownError(f"TLS with {name} failed ({describe(error)})") from None
        except OSError as error:
            raise ProxyDownError(f"{name} is unreachable ({describe(error)})") from None

    async def _socks_tunnel(self, req: ProxiedRequest, seconds: float) -> socket.socket:
        """Return a socket that leads to the site. The proxy resolves the site's name."""
        name, via, local = _name_of(req), req.via, self._local_addr_infos
        given = b64decode(req.authorization.removeprefix("Basic ")).decode("latin-1")
        user, _, password = map(_Bytes, given.partition(":"))
        kind = python_socks.ProxyType.SOCKS5
        proxy = Proxy(kind, via.raw_host or "", via.port or 0, user, password, rdns=True)
        try:
            return await proxy.connect(
                req.url.raw_host or "", req.port or 0, seconds, local_addr=local and local[0][4]
            )
        except python_socks.ProxyConnectionError as error:
            raise ProxyDownError(f"{name} is unreachable ({describe(error)})") from None
        except python_socks.ProxyError as error:
            if "authentication" in str(error):
                raise _refusal(req) from None
            if "version" in str(error):
                raise ProxyDownError(f"{name} does not speak SOCKS5") from None
            raise ProxyError(f"{name} made no connection ({error})") from None


class _Bytes(str):
    """Text that stands for bytes, since python-socks would encode a password as ASCII."""

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return super().encode("latin-1")


def _name_of(request: ProxiedRequest) -> str:
    return f"the proxy {request.via}"


def _refusal(request: ProxiedRequest, asked: Iterable[str] = (), status: int = 0) -> ProxyDownError:
    schemes = [each.scheme for each in challenges_in(asked)]
    if schemes and "basic" not in map(str.lower, schemes):
        what = f"asks for {' or '.join(schemes)} authentication, and the crawler has only Basic"
    elif request.authorization:
        what = "refused the user or the password"
    else:
        what = "asks for a password, which goes in its URL as user:password@"
    return ProxyDownError(f"{_name_of(request)} {what}" + f" (HTTP {status})" * bool(status))
