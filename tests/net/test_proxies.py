"""A proxy carries everything, keeps its password, and takes the blame for its own failures."""

import gzip
import json
from base64 import b64encode
from urllib.parse import quote

import pytest

import sitecrawler
from fixtures.marks import exhaustive
from fixtures.pages import page, urlset
from fixtures.proxies import named
from fixtures.server import Reply
from fixtures.services import free_port
from fixtures.waiting import wait_until
from sitecrawler.config.proxy import read_proxy

SECRET = "s3cr3t"
PASSWORD = f"pä/ss@{SECRET}:#"
QUICK = {"SITECRAWLER_RETRY_DELAY": 0.01, "SITECRAWLER_BREAKER_COOLDOWN": 0.05}
process = pytest.mark.process


def all_that_is_kept(crawl):
    files = [each for each in crawl.folder.rglob("*") if each.is_file()]
    read = (gzip.open if each.suffix == ".gz" else open for each in files)
    kept = []
    for opener, path in zip(read, files, strict=True):
        with opener(path, "rb") as file:
            kept.append(file.read().decode("latin-1"))
    return "\n".join([*kept, json.dumps(crawl.table("urls"))])


@pytest.mark.parametrize(
    ("text", "address", "credentials"),
    [
        ("host:3128", "http://host:3128", ""),
        ("ann:a/b@c#d@Host:3128/", "http://host:3128", "ann:a/b@c#d"),
        ("SOCKS5H://ann:a%40%25b@[::1]", "socks5://[::1]:1080", "ann:a@%b"),
        ("https://key@host", "https://host:443", "key:"),
    ],
)
def test_a_proxy_is_read_as_it_is_meant(text, address, credentials):
    proxy = read_proxy(text)
    assert (proxy.address, proxy.credentials) == (address, credentials)
    assert "ann" not in repr(proxy)


@pytest.mark.parametrize(
    "url", [f"socks4://ann:{SECRET}@h:1", f"h:8080:ann:{SECRET}", f"ann:{SECRET}@", "h:99999", ""]
)
def test_a_proxy_that_cannot_be_used_is_refused(serve, crawl, url):
    server = serve({})
    log = crawl.run(server.url, f"--proxy={url}", code=2).log
    assert log.startswith("--proxy ") and "socks5" in log and SECRET not in log
    assert not server.hits


@process
@pytest.mark.parametrize(
    ("scheme", "is_secure"),
    [
        *(("socks5", False), ("socks5", True), ("http", False), ("https", True)),
        *exhaustive([("http", True), ("https", False)]),
    ],
)
def test_everything_goes_through_it(serve, crawl, proxy_of, tls, scheme, is_secure):
    proxy, other = proxy_of(scheme, PASSWORD), serve({"/": page("other")})
    site = {"/a": page("a"), "/listed": page("listed")}
    server = serve(site, tls=tls() if is_secure else None)
    site["/"] = page("home", "/a", named(other, "other.test"), other.url + "/private")
    site["/sitemap.xml"] = urlset([named(server) + "/listed"])
    flags = ["--proxy", proxy.url_with(quote(PASSWORD, safe="")), "-L", "DEBUG"]
    options = {"check": "external", "warc": "site.warc.gz", "HTTPCACHE_ENABLED": True}
    result = crawl.run(named(server), *flags, **options)
    assert crawl.titles() == ["a", "home", "listed"] and "/robots.txt" in server.counts
    assert set(proxy.targets) == {("site.test", server.port), ("other.test", other.port)}
    assert other.paths == ["/"] and crawl.table("broken") == []
    assert [row["reason"] for row in crawl.table("unverified")] == ["private_address"]
    assert not any("Proxy-Authorization" in hit.headers for hit in server.hits + other.hits)
    kept = all_that_is_kept(crawl) + result.log
    assert "<title>listed" in kept and "CONNECT " not in kept and "WARC-IP-Address" not in kept
    assert SECRET not in kept and b64encode(f"ann:{PASSWORD}".encode()).decode() not in kept


@process
def test_the_flag_goes_before_the_environment_also_for_loopback(
    serve, crawl, proxy_of, monkeypatch
):
    proxy, server = proxy_of("http"), serve({"/": page("home")})
    monkeypatch.setenv("http_proxy", (unused := proxy_of("http")).url)
    monkeypatch.setenv("no_proxy", "*")
    # Only the proxy can be asked what its own loopback has.
    crawl.run(f"127.0.0.2:{server.port}", proxy=proxy.url.removeprefix("http://"))
    assert crawl.titles() == ["home"] and len(proxy.targets) == len(server.hits)
    assert not unused.targets


@process
@pytest.mark.parametrize("name", ["all_proxy", *exhaustive(["http_proxy", "HTTP_PROXY"])])
def test_the_environment_may_name_socks(serve, crawl, proxy_of, monkeypatch, name):
    proxy, near, far = proxy_of("socks5"), serve({"/": page("near")}), serve({"/": page("far")})
    monkeypatch.setenv(name, proxy.url.replace("socks5", "socks5h"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    crawl.run(near.url, named(far))
    assert crawl.titles() == ["far", "near"] and set(proxy.targets) == {("site.test", far.port)}


@process
def test_a_request_may_have_its_own(serve, crawl, proxy_of):
    given, own = proxy_of("http", "other"), proxy_of("socks5", SECRET)
    server = serve({"/": page("home"), "/own": page("own")})
    crawl.use_spider(f"""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                yield {{"title": response.url[-3:], "meta": str(response.meta)}}
                meta = {{"proxy": "{own.url_with(SECRET)}"}}
                yield response.follow("/own", self.parse, meta=meta)
    """)
    crawl.run(named(server), proxy=given.url_with("other"))
    assert len(own.targets) == server.counts["/own"] == 1 and SECRET not in str(crawl.feed())


@process
def test_python_takes_it(serve, tmp_path, proxy_of):
    proxy, server = proxy_of("socks5"), serve({"/": page("home")})
    done = sitecrawler.crawl(named(server), {"JOBDIR": str(tmp_path / "job")}, proxy=proxy.url)
    assert [row["title"] for row in done.table("pages")] == ["home"]


def test_the_browser_and_the_sign_in_go_through_it(serve, crawl, proxy_of, browser):
    proxy = proxy_of("socks5", SECRET)
    script = "fetch('/data').then(r => r.text()).then(t => document.body.append(t))"
    form = "<form method=post><input name=user><input type=password name=pw></form>"

    def site(hit):
        if hit.method == "POST":
            return Reply(status=302, headers={"Location": "/", "Set-Cookie": "session=1"})
        home = f"<title>app</title><body><a href=/logout>Log out</a><script>{script}</script>"
        if "Cookie" not in hit.headers:
            return form if hit.path in ("/", "/login") else None
        return {"/": home, "/data": "Words from a script"}.get(hit.path)

    options = {**browser, "render": "always", "login_url": "/login", "login_user": "ann"}
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("SITECRAWLER_LOGIN_PASSWORD", "x")
        crawl.run(named(serve(site)), proxy=proxy.url_with(SECRET), **options)
    assert "Words from a script" in crawl.feed()[0]["content"]


@process
@pytest.mark.parametrize(
    ("scheme", "site", "fault", "said"),
    [
        ("socks5", "http", "down", "is unreachable (Connection refused)"),
        ("socks5", "http", "wrong", "refused the user or the password"),
        ("http", "http", "down", "is unreachable (Connection refused)"),
        ("http", "http", "none", "asks for a password"),
        ("http", "https", "wrong", "refused the user or the password"),
        *exhaustive([("socks5", "https", "none", "asks for a password")]),
        *exhaustive([("https", "http", "untrusted", "certificate verify failed")]),
    ],
)
def test_one_that_does_not_serve_us_is_named_and_costs_no_url(
    serve, crawl, proxy_of, tls, monkeypatch, scheme, site, fault, said
):
    proxy = proxy_of(scheme, "right")
    server = serve({"/": page("home")}, tls=tls() if site == "https" else None)
    url = proxy.url if fault == "none" else proxy.url_with(f"a/{SECRET}")
    url = url.replace(str(proxy.port), str(free_port())) if fault == "down" else url
    with monkeypatch.context() as environment:
        if fault == "untrusted":
            environment.delenv("SSL_CERT_FILE")
        log = crawl.run(server.url, "--proxy", url, code=1).log
    assert f"the proxy {scheme}://127.0.0.1:" in log and said in log and SECRET not in log
    assert proxy.refusals <= 1 and not server.hits
    assert {row["outcome"] for row in crawl.table("urls")} == {"queued"}
    crawl.run(server.url, proxy=proxy.url_with("right"))
    assert crawl.titles() == ["home"]


def test_the_command_to_resume_with_has_no_password(serve, crawl):
    proxy = serve({"http://site.test/": page("home", "/a")})
    url = proxy.url.replace("//", f"//ann:{SECRET}/@/@")
    log = crawl.run("http://site.test", "--proxy", url, max_pages=1).log
    assert SECRET not in log
    proxy.stop()
    log = crawl.run("http://site.test", "--proxy", url, code=1).log
    assert "to resume, run the same command" in log and SECRET not in log


def test_what_the_crawler_cannot_do_is_named_as_that(serve, crawl, monkeypatch):
    proxy = serve(lambda _: Reply(status=407, headers={"Proxy-Authenticate": "Negotiate, NTLM"}))
    log = crawl.run("http://site.test", proxy=proxy.url, code=1).log
    assert "asks for Negotiate or NTLM authentication, and the crawler has only Basic" in log
    monkeypatch.setenv("http_proxy", f"socks4://ann:{SECRET}@127.0.0.1:{proxy.port}")
    log = crawl.run("http://site.test", code=1).log
    assert "the proxy in http_proxy has the scheme socks4" in log and SECRET not in log


@pytest.mark.parametrize(
    "own",
    [
        Reply(status=500, headers={"Server": "tinyproxy/1.11.1"}),
        Reply(status=403, headers={"X-Squid-Error": "ERR_ACCESS_DENIED 0"}),
        Reply(status=502, headers={"Proxy-Status": "p; error=dns_error"}),
        Reply(status=407),
    ],
)
def test_its_own_error_page_is_not_the_sites(serve, crawl, own):
    site = {"http://site.test/": page("home", "http://other.test/")}
    proxy = serve(lambda hit: own if "other" in hit.path else site.get(hit.path))
    crawl.run("http://site.test", proxy=proxy.url, check="external")
    assert [row["reason"] for row in crawl.table("unverified")] == ["proxy_error"]
    assert crawl.table("broken") == []


@process
@pytest.mark.parametrize("scheme", ["socks5", *exhaustive(["http"])])
def test_a_link_that_it_does_not_reach_is_not_called_broken(serve, crawl, proxy_of, scheme):
    closed = f"https://other.test:{free_port()}/"
    server = serve({"/": page("home", closed, "/gone")})
    crawl.run(named(server), proxy=proxy_of(scheme).url, check="external", **QUICK)
    assert [row["url"] for row in crawl.table("broken")] == [named(server) + "/gone"]
    [row] = crawl.table("unverified")
    assert (row["url"], row["reason"]) == (closed, "proxy_error") and "the proxy" in row["detail"]


@process
@pytest.mark.parametrize(
    ("scheme", "returns"),
    [("socks5", False), ("http", True), *exhaustive([("socks5", True), ("http", False)])],
)
def test_one_that_dies_loses_nothing(serve, crawl, proxy_of, scheme, returns):
    paths = [f"/{word}" for word in "abcdefghijklmnopqrstuvwxyz"]
    site = {"/": page("home", *paths), **{path: page(path) for path in paths}}
    proxy, server = proxy_of(scheme), serve(site, stall_after=12)
    patience = {"SITECRAWLER_OUTAGE_TIMEOUT": 200 if returns else 0.2, "LOG_FILE": "log"}
    other = serve({"/": Reply(page("other"), until=lambda: server.stall_after is None)})
    running = crawl.start(server.url, other.url, "--proxy", proxy.url, **patience, **QUICK)
    with server.stalled():
        proxy.stop()
    log = crawl.folder / "log"
    if returns:
        wait_until(lambda: f"the proxy {proxy.url} is unreachable" in log.read_text())
        proxy.start()
    result = running.result()
    assert result.code == (0 if returns else 3), result.log
    if not returns:
        assert f"since the proxy {proxy.url} is" in result.log
        assert f"--proxy {proxy.url}" in result.log.partition("to resume, run")[2]
        assert "proxy, and this one has none" in crawl.run(server.url, other.url).log
    assert len(crawl.feed()) == 28 and crawl.table("broken") == crawl.table("dead") == []
