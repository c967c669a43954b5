import select
import socket
import ssl

import pytest
import trustme
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings
from scrapy.utils.defer import deferred_f_from_coro_f

from fixtures.commands import checked
from fixtures.pages import page, tree
from fixtures.processes import Process
from fixtures.server import Reply, redirect
from fixtures.waiting import wait_until
from sitecrawler.items import FIELDS


@pytest.mark.process
def test_every_page_once_breadth_first_in_every_format(serve, crawl):
    server = serve(tree(160))
    log = crawl.run(server.url, "-O", "pages.csv", "-O", "pages.json", CONCURRENT_REQUESTS=1).log
    assert server.hits[0].path == "/robots.txt"
    assert sorted(server.paths) == sorted(["/", *(f"/p/{n}" for n in range(1, 160))])
    assert "sitecrawler/" in server.hits[0].headers["User-Agent"]
    assert "Scope: all of 127.0.0.1" in log.splitlines()[0]
    for name in ("pages.jsonl", "pages.csv", "pages.json"):
        rows = crawl.feed(name)
        assert [tuple(row) for row in rows] == [FIELDS] * 160
    depths = [row["depth"] for row in rows]
    assert depths == sorted(depths) and depths[-1] == 4


def test_eight_requests_at_once(serve, crawl):
    server = serve(tree(60, fan=60, delay=0.02), stall_after=2)
    process = crawl.start(server.url)
    with server.stalled():
        wait_until(lambda: len(server.hits) >= 2 + 8)
    checked(process.result())
    assert max(hit.open_requests for hit in server.hits) == 8


@pytest.mark.parametrize("concurrency", [1, 32])
def test_max_pages_is_exact_and_a_higher_cap_goes_on(serve, either, concurrency):
    server = serve(tree(200, fan=50))
    either.run(server.url, max_pages=20, CONCURRENT_REQUESTS_PER_DOMAIN=concurrency)
    assert len(server.paths) == len(either.feed()) == 20
    assert {row["reason"] for row in either.table("skipped")} == {"page_cap"}
    either.run(server.url, max_pages=70)
    assert len(server.paths) == len(set(server.paths)) == len(either.table("pages")) == 70


def test_max_depth_goes_by_the_shortest_way_even_if_it_is_slow(serve, either):
    server = serve(
        {
            "/": page("home", "/slow", "/a"),
            "/slow": Reply(page("slow", "/x"), delay=0.5),
            "/a": page("a", "/b"),
            "/b": page("b", "/x"),
            "/x": page("x", "/y"),
            "/y": page("y", "/z"),
        }
    )
    either.run(server.url, max_depth=3)
    depths = {row["title"]: row["depth"] for row in either.feed()}
    assert depths == {"home": 0, "slow": 1, "a": 1, "b": 2, "x": 2, "y": 3}
    assert either.verdicts(server.url)["/z"] == ("skipped", "max_depth")
    assert not server.counts["/sitemap.xml"]


def test_each_skipped_url_has_its_reason(serve, crawl):
    other = serve({"/": page("other")})
    links = ["/d/ok", "/d/no", "/e", "/d/private", "/d/gone", "/d/file", "/d/" + "x" * 5000]
    server = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /d/private",
            "/": page("home", *links, other.url, "mailto:a@b.test", "http://[bad"),
            "/d/ok": page("ok"),
            "/d/file": Reply(page("file", "/d/hidden"), headers={"Content-Type": "text/plain"}),
        }
    )
    crawl.run(f"  {server.url.upper()}#top ", include="/d/", exclude="no$")
    reasons = {url[:30]: reason for url, (_, reason) in crawl.verdicts(server.url).items()}
    assert reasons == {
        "/": "",
        "/d/ok": "",
        "/sitemap_index.xml": "no_sitemap",
        "/d/no": "excluded",
        "/e": "not_included",
        "/d/private": "robots",
        "/d/gone": "http_error",
        "/d/file": "not_html",
        "/d/" + "x" * 27: "url_too_long",
        other.url + "/": "off_site",
        "mailto:a@b.test": "not_http",
        "http://[bad": "invalid_url",
        "/sitemap.xml": "no_sitemap",
    }
    assert sorted(server.paths) == ["/", "/d/file", "/d/gone", "/d/ok"]
    assert not other.hits


@pytest.mark.process
def test_urls_are_requested_as_a_browser_would(serve, crawl):
    html = '<title>é</title><a href="/é?q=é">x</a><a href="/a|b?z=1&amp;a=[2]&utm_source=x">y</a>'
    server = serve(
        {
            "/": Reply(
                html.encode("latin-1"), headers={"Content-Type": "text/html;charset=latin1"}
            ),
            "/%C3%A9?q=%E9": Reply(page("untyped", "/a%2Fb"), headers={"Content-Type": None}),
            **{f"/a{bar}b?z=1&a=[2]&utm_source=x": page("tagged") for bar in ("|", "%7C")},
        }
    )
    crawl.run(server.url)
    assert {path.replace("%7C", "|") for path in server.paths} == {
        "/",
        "/%C3%A9?q=%E9",
        "/a|b?z=1&a=[2]&utm_source=x",
        "/a%2Fb",
    }
    assert crawl.titles() == ["tagged", "untyped", "é"]


@pytest.mark.process
def test_certificates_are_verified(serve, crawl, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = serve({"/": page("secure")}, tls=context)
    assert "certificate" in crawl.run(server.url, code=1).log
    assert not server.hits
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    crawl.run(server.url.removeprefix("https://"))
    assert crawl.titles() == ["secure"]


@pytest.mark.process
@pytest.mark.parametrize("subdomains", [False, True])
def test_scope_through_a_proxy(serve, crawl, monkeypatch, subdomains):
    hosts = ["www.site.test", "blog.site.test", "site.test:81", "evilsite.test"]
    links = [f"http://{host}/" for host in hosts]
    proxy = serve(lambda hit: page(hit.headers["Host"], *links) if hit.path[-1] == "/" else None)
    monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//user:secret@"))
    crawl.run("http://site.test", subdomains=subdomains)
    assert crawl.titles() == ["blog.site.test"] * subdomains + ["site.test", "www.site.test"]
    assert all("Proxy-Authorization" in hit.headers for hit in proxy.hits)


@pytest.mark.process
def test_credentials_in_the_start_url_are_used_and_never_shown(serve, crawl):
    server = serve(lambda hit: page("in") if "Authorization" in hit.headers else Reply(status=401))
    log = crawl.run(server.url.replace("//", "//me:hunter2@"), "-L", "DEBUG").log
    assert crawl.titles() == ["in"]
    assert "hunter2" not in log + str(crawl.feed())
    assert "Enabled extensions" in log and "listening on" not in log


@deferred_f_from_coro_f
async def test_runs_from_a_script_and_counts_in_stats(serve, tmp_path):
    server = serve({"/": page("home", "/gone", "/same"), "/same": page("home", "/gone", "/same")})
    settings = Settings({"JOBDIR": str(tmp_path)})
    settings.setmodule("sitecrawler.settings")
    runner = AsyncCrawlerRunner(settings)
    crawler = runner.create_crawler("site")
    await runner.crawl(crawler, start_url=server.url, sitemaps=False, max_pages=10)
    stats = crawler.stats.get_stats()
    assert stats["finish_reason"] == "finished"
    assert [stats[f"sitecrawler/outcome/{name}"] for name in ("page", "duplicate", "broken")] == [
        1
    ] * 3
    assert stats["sitecrawler/reason/duplicate_content"] == stats["item_scraped_count"] == 1


@pytest.mark.parametrize(
    ("tagged", "rule", "options"),
    [
        ("/a?utm_source=x", "Disallow: /*?", {}),
        ("/a?utm_source=x", "", {"exclude": r"\?"}),
        ("/a;jsessionid=12AB", "", {}),
    ],
)
@pytest.mark.parametrize("plain_link_on", ["/", "/b"])
def test_a_refused_spelling_does_not_cost_the_page(
    serve, either, tagged, rule, options, plain_link_on
):
    links = {"/": [tagged, "/b"], "/b": [], "/a": []}
    links[plain_link_on].append("/a")
    site = {path: page(path, *hrefs) for path, hrefs in links.items()}
    server = serve(site | {"/robots.txt": f"User-agent: *\n{rule}"})
    either.run(server.url, **options)
    assert either.titles() == ["/", "/a", "/b"]
    assert (server.counts["/a"], server.counts[tagged]) == (1, not (rule or options))


def test_a_delayed_refresh_header_is_a_link(serve, crawl):
    home = Reply(page("home"), headers={"Refresh": "3; url=/after"})
    crawl.run(serve({"/": home, "/after": page("after")}).url)
    assert crawl.titles() == ["after", "home"]


@pytest.mark.parametrize(("policy", "sent"), [("no-referrer", None), ("origin", "/")])
def test_the_referrer_policy_holds(serve, crawl, policy, sent):
    server = serve({"/from": page("from", "/to"), "/to": page("to")})
    crawl.run(server.url + "/from", REFERRER_POLICY=policy)
    assert server.page_hits[-1].headers.get("Referer") == (sent and server.url + sent)


@pytest.mark.process
def test_a_cookie_causes_no_download_of_the_suffix_list(serve, crawl, monkeypatch):
    proxy = serve(lambda hit: Reply(page("home"), headers={"Set-Cookie": "a=b; Domain=site.test"}))
    with socket.create_server(("127.0.0.1", 0)) as watcher:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{watcher.getsockname()[1]}")
        monkeypatch.setenv("TLDEXTRACT_CACHE", str(crawl.folder / "cache"))
        crawl.run("http://site.test")
        assert not select.select([watcher], [], [], 0)[0]
    assert proxy.hits[-1].headers["Cookie"] == "a=b"


def test_scrapys_own_commands_still_work(serve, tmp_path):
    url = serve({"/": redirect("/a"), "/a": page("target")}).url
    shell = Process(["shell", url, "-c", "response.css('h1::text').get()"], tmp_path)
    assert checked(shell.result()).out.strip() == "target"
