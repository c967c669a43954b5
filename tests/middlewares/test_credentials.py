"""Credentials go only to the site, and are never shown."""

import json
import socket
from base64 import b64encode
from urllib.parse import quote

import pytest

from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect

SECRET = "s3cr3t"


def basic(user, password, encoding="utf-8"):
    return "Basic " + b64encode(f"{user}:{password}".encode(encoding)).decode()


def all_that_is_shown(crawl, result):
    crawl.command("report", "-O", "report.html")
    texts = [result.log, result.out, crawl.command("status").out, crawl.command("explain", "/").out]
    texts += [json.dumps(crawl.table(name)) for name in ("urls", "dead", "pages")]
    return "\n".join([*texts, (crawl.folder / "report.html").read_text()])


@pytest.mark.parametrize("way", ["named", "sitemap redirects", "robots.txt redirects"])
def test_headers_and_passwords_stay_on_the_site(serve, crawl, way):
    other = serve({})
    site = {"/": page("home"), "/listed": page("listed")}
    server = serve(site)
    other.site = {"/s.xml": urlset([server.url + "/listed"]), "/r": f"Sitemap: {other.url}/s.xml"}
    site |= {
        "named": {"/robots.txt": other.site["/r"]},
        "sitemap redirects": {"/robots.txt": "Sitemap: /s", "/s": redirect(other.url + "/s.xml")},
        "robots.txt redirects": {"/robots.txt": redirect(other.url + "/r")},
    }[way]
    headers = {"Cookie": f"sid={SECRET}", "X-Api-Key": SECRET, "Accept-Language": "de"}
    url = server.url.replace("//", f"//ann:{SECRET}@")
    result = crawl.run(url, "-L", "DEBUG", DEFAULT_REQUEST_HEADERS=json.dumps(headers))
    assert crawl.titles() == ["home", "listed"]
    # Over http, robots.txt and one request for the start URL go without the password.
    robots, as_a_guest, *others = server.hits
    assert "Authorization" not in robots.headers | as_a_guest.headers
    for hit in others:
        assert hit.headers.items() >= (headers | {"Authorization": basic("ann", SECRET)}).items()
    for hit in other.hits:
        assert hit.headers.keys().isdisjoint(["Cookie", "X-Api-Key", "Authorization"])
        assert hit.headers["Accept-Language"] == "de"
    assert SECRET not in all_that_is_shown(crawl, result)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_password_need_not_be_ascii(serve, crawl, encoding):
    def site(hit):
        if hit.headers.get("Authorization") != basic("ann", "pässword", encoding):
            return Reply(status=401, headers={"WWW-Authenticate": "Basic"})
        return {"/": page("home", "/a"), "/a": page("a")}.get(hit.path)

    crawl.run(serve(site).url.replace("//", "//ann:pässword@"))
    assert crawl.titles() == ["a", "home"]


@pytest.mark.parametrize("status", [401, 403])
def test_a_site_need_not_say_that_it_wants_a_password(serve, crawl, status):
    site = {"/": page("home", "/a", "/b"), "/robots.txt": "User-agent: *\nDisallow: /b"}
    site |= {"/a": page("a"), "/b": page("b")}
    server = serve(
        lambda x: site.get(x.path) if "Authorization" in x.headers else Reply(status=status)
    )
    crawl.run(server.url.replace("//", f"//ann:{SECRET}@"))
    assert crawl.titles() == ["a", "home"]


@pytest.mark.parametrize("password", ["a/b@c#d", "пароль"])
def test_a_proxys_password_may_be_any_text(serve, crawl, monkeypatch, password):
    def site(hit):
        if hit.headers.get("Proxy-Authorization") != basic("ann", password):
            return Reply(status=407)
        return page("home") if hit.path == "http://site.test/" else None

    written = quote(password, safe="")
    monkeypatch.setenv("http_proxy", serve(site).url.replace("//", f"//ann:{written}@"))
    crawl.run("http://site.test")
    assert crawl.titles() == ["home"]


@pytest.mark.process
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_refuses_is_named_without_its_password(serve, crawl, monkeypatch, scheme):
    proxy = serve(lambda _: Reply(status=407))
    monkeypatch.setenv(f"{scheme}_proxy", proxy.url.replace("//", f"//ann:{SECRET}@"))
    result = crawl.run(f"{scheme}://site.test", "-L", "DEBUG", code=1, RETRY_TIMES=0)
    shown = all_that_is_shown(crawl, result)
    assert proxy.hits and "407" in result.log
    assert SECRET not in shown and basic("ann", SECRET)[6:] not in shown


@pytest.mark.process
def test_an_ftp_feed_that_fails_is_refused_without_its_password(serve, crawl):
    server = serve({"/": page("home")})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        feed = f"ftp://ann@corp:my {SECRET}@127.0.0.1:{closed.getsockname()[1]}/pages.csv"
        result = crawl.run(server.url, "-L", "DEBUG", "-O", feed, code=1)
    assert "Cannot write the feed ftp://127.0.0.1" in result.log
    assert SECRET not in result.log and not server.hits


def test_only_its_owner_can_read_the_ledger(serve, crawl):
    server = serve(lambda _: Reply(page("home", "/a"), headers={"Set-Cookie": f"sid={SECRET}"}))
    crawl.kill_after(server, 3)
    files = list((crawl.folder / crawl.name).glob("ledger.sqlite*"))
    assert len(files) > 1 and {file.stat().st_mode & 0o077 for file in files} == {0}
