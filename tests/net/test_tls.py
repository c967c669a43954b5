"""Client certificates, faulty chains, and host names that only OpenSSL refuses."""

import ssl
from datetime import datetime

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from fixtures.marks import exhaustive
from fixtures.pages import page
from fixtures.proxies import named
from fixtures.server import Reply

CERT, KEY = "SITECRAWLER_CLIENT_CERT", "SITECRAWLER_CLIENT_KEY"
PASSWORD = "SITECRAWLER_CLIENT_KEY_PASSWORD"


def presenting(leaf, *issuers):
    """Return a server's context that sends the leaf and the issuers' certificates, and no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    parts = [leaf.private_key_pem, leaf.cert_chain_pems[0], *(each.cert_pem for each in issuers)]
    with trustme.Blob(b"".join(part.bytes() for part in parts)).tempfile() as path:
        context.load_cert_chain(path)
    return context


@pytest.fixture
def client(authority, tmp_path):
    """Writes a client's certificate and key in several forms."""
    leaf = authority.issue_cert("ann@site.test")
    key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
    locked = serialization.BestAvailableEncryption(b"s3cr3t")
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    files = {
        "both.pem": leaf.private_key_and_cert_chain_pem.bytes(),
        "cert.pem": leaf.cert_chain_pems[0].bytes(),
        "locked.key": key.private_bytes(*form, locked),
        "other.key": authority.issue_cert("bob@site.test").private_key_pem.bytes(),
        "client.p12": b"\x30\x82\x09\x01\x02\x01\x03",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)


@pytest.mark.process
@pytest.mark.parametrize("version", ["TLSv1_3", *exhaustive(["TLSv1_2"])])
def test_a_site_that_demands_a_certificate_names_the_setting(serve, crawl, tls, client, version):
    context = tls(clients=ssl.CERT_REQUIRED)
    context.maximum_version = ssl.TLSVersion[version]
    server = serve({"/": page("home", "/a", "/cli/logout"), "/a": page("a")}, tls=context)
    assert CERT in crawl.run(server.url, code=1, RETRY_TIMES=0).log and not server.hits
    settings = {CERT: "cert.pem", KEY: "locked.key", PASSWORD: "s3cr3t"}
    assert "s3cr3t" not in crawl.run(server.url, "-L", "DEBUG", **settings).log
    assert crawl.titles() == ["a", "home"]
    assert crawl.verdicts(server.url)["/cli/logout"] == ("skipped", "action")


@pytest.mark.process
def test_only_the_site_is_offered_the_certificate(serve, crawl, tls, client, proxy_of):
    other = serve({"/": page("other")}, tls=tls(clients=ssl.CERT_REQUIRED))
    server = serve({"/": page("home", other.url)}, tls=tls(clients=ssl.CERT_REQUIRED))
    crawl.run(server.url, check="external", RETRY_TIMES=0, **{CERT: "both.pem"})
    assert crawl.titles() == ["home"] and not other.hits
    assert [row["reason"] for row in crawl.table("unverified")] == ["client_certificate"]
    proxy = proxy_of("https")
    crawl.another().run(server.url, proxy=proxy.url, **{CERT: "both.pem"})
    assert proxy.targets and not proxy.client_certificates


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({CERT: "none.pem"}, "No such file"),
        ({CERT: "cert.pem"}, f"holds no private key. Name the key's file in {KEY}"),
        ({CERT: "other.key"}, "holds no certificate"),
        ({CERT: "client.p12"}, "openssl pkcs12 -in client.p12"),
        ({CERT: "cert.pem", KEY: "other.key"}, "is not that of cert.pem"),
        ({CERT: "cert.pem", KEY: "locked.key"}, f"{PASSWORD} is not set"),
        ({CERT: "cert.pem", KEY: "locked.key", PASSWORD: "wrong"}, "does not open it"),
        ({KEY: "other.key"}, f"needs {CERT}"),
    ],
)
def test_a_certificate_that_cannot_be_used_is_refused(serve, crawl, client, settings, said):
    server = serve({})
    assert said in crawl.run(server.url, code=2, **settings).log and not server.hits


@pytest.mark.process
@pytest.mark.parametrize("scheme", ["socks5", *exhaustive(["http"])])
def test_a_wildcard_covers_an_underscore_and_no_more(serve, crawl, tls, proxy_of, scheme):
    untrusted = presenting((stranger := trustme.CA()).issue_cert("*.shops.test"), stranger)
    shop, forged = (serve({"/": page("shop")}, tls=x) for x in (tls("*.shops.test"), untrusted))
    wrong = [named(shop, host) for host in ("old_shop.other.test", "a_b.c.shops.test")]
    wrong.append(named(forged, "old_shop.shops.test"))
    server = serve({"/": page("home", named(shop, "old_shop.shops.test"), *wrong)})
    crawl.run(server.url, check="external", proxy=proxy_of(scheme).url)
    broken = {row["url"]: row["reason"] for row in crawl.table("broken")}
    assert broken == {url + "/": "tls_error" for url in wrong} and not crawl.table("unverified")
    assert {hit.headers["Host"] for hit in shop.hits} == {f"old_shop.shops.test:{shop.port}"}
    assert not forged.hits


@pytest.mark.process
def test_another_site_that_a_browser_could_open_is_unverified(serve, crawl, authority):
    issuer, stranger, host = authority.create_child_ca(), trustme.CA(), "127.0.0.1"
    past = {"not_before": datetime(2001, 1, 1), "not_after": datetime(2002, 1, 1)}
    contexts = {
        "sound": presenting(issuer.issue_cert(host), issuer),
        "no intermediate": presenting(issuer.issue_cert(host)),
        "expired": presenting(issuer.issue_cert(host, **past), issuer),
        "wrong host": presenting(issuer.issue_cert("other.test"), issuer),
        "self-signed": presenting(stranger.issue_cert(host), stranger),
    }
    links = [(serve({"/": page(name)}, tls=each).url, name) for name, each in contexts.items()]
    links.append((serve({"/": Reply(status=426)}).url, "upgrade"))
    crawl.run(serve({"/": page("home", *links)}).url, check="external", RETRY_TIMES=0)
    broken = {row["text"] for row in crawl.table("broken")}
    assert broken == {"expired", "wrong host", "self-signed"}
    unverified = {row["text"]: row["reason"] for row in crawl.table("unverified")}
    assert unverified == {"no intermediate": "tls_error", "upgrade": "blocked"}
