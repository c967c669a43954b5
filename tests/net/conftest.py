import os
import ssl
from contextlib import ExitStack

import pytest
import trustme

from fixtures.proxies import Proxy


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
        context.verify_mode = clients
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
