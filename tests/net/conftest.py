import os
import socket
import ssl
from contextlib import ExitStack

import pytest
import trustme

from fixtures.proxies import Proxy


class Lingering(ssl.SSLSocket):
    """Stays open after a failed handshake, or a reset could overtake the alert."""

    def do_handshake(self):
        try:
            super().do_handshake()
        except ssl.SSLError:
            while socket.socket.recv(self, 4096):
                pass
            raise


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """An authority that the crawl trusts."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return authority


@pytest.fixture
def tls(authority):
    """Makes a server's context for some names. `clients` is how it asks for their certificates."""

    def context_for(*names, clients=ssl.CERT_NONE):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(*names or ["127.0.0.1", "site.test"]).configure_cert(context)
        authority.configure_trust(context)
        context.verify_mode, context.sslsocket_class = clients, Lingering
        return context

    return context_for


@pytest.fixture
def proxy_of(tls, monkeypatch):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def start(scheme, password=None):
        context = tls(clients=ssl.CERT_OPTIONAL) if scheme == "https" else None
        return proxies.enter_context(Proxy(scheme, password, context))

    with ExitStack() as proxies:
        yield start
