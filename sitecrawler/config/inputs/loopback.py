"""Picks http or https for a loopback host with no scheme, by trying a TLS handshake."""

import socket
import ssl
from functools import lru_cache
from urllib.parse import urlsplit

from sitecrawler.net.addresses import is_loopback
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.urls import has_scheme, typed_url

_TIMEOUT = 3.0


def url_as_meant(
    text: str, must_respond: bool = False, keeps_route: bool = False, has_proxy: bool = False
) -> str | None:
    """Return `typed_url(text)`, but with http for a loopback host with no scheme and no TLS.

    With a proxy the host is the proxy's own, so nothing is tried and http is taken.
    """
    url = typed_url(text, keeps_route)
    if url is None or has_scheme(text) or not is_loopback(url):
        return url
    plain = typed_url("http://" + text.strip().removeprefix("//"), keeps_route)
    assert plain
    if has_proxy:
        return plain
    if _speaks_tls(*_address(url)):
        return url
    if must_respond and _speaks_tls(*_address(plain)) is None:
        # A wrong guess would be stored with the crawl, and its resume would then be refused.
        raise CrawlError(
            f"The start URL's host {plain.split('/')[2]} is unreachable (Connection refused). "
            "Start the server, or check the port."
        )
    return plain


def _address(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


@lru_cache(maxsize=256)
def _speaks_tls(host: str, port: int) -> bool | None:
    """Return whether the server speaks TLS, or None if nothing listens there."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # the crawl checks it
    try:
        connection = socket.create_connection((host, port), _TIMEOUT)
    except OSError:
        return None
    try:
        with connection, context.wrap_socket(connection, server_hostname=host):
            return True
    except OSError as error:
        return "ALERT" in (getattr(error, "reason", None) or "")  # only a TLS server sends alerts
