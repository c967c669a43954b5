import gzip
import select
import socket
import ssl

import pytest
import trustme
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings
from scrapy.utils.defer import deferred_f_from_coro_f

from fixtures.commands import checked
from fixtures.pages import page, sitemap_index, tree, urlset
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


def test_duplicates_are_dropped_and_their_links_followed(serve, either):
    index = page("index", "child")
    server = serve(
        {
            "/": page("home", "/a/", "/b/", "/cheap", "/dear", "/cat", "/dog"),
            "/a/": index + "<script>1</script>",
            "/b/": index.replace("<p>", "\n <p> ") + "<input type=hidden value=9>",
            "/a/child": page("a child"),
            "/b/child": page("b child"),
            "/cheap": page("item", body="9.99"),
            "/dear": page("item", body="99.9"),
            "/cat": page("photo", body="<img src=cat.jpg>"),
            "/dog": page("photo", body="<img src=dog.jpg>"),
        }
    )
    either.run(server.url)
    expected = ["a child", "b child", "home", "index", "item", "item", "photo", "photo"]
    assert either.titles() == expected
    [exact] = [row for row in either.table("duplicates") if row["kind"] == "exact"]
    assert {exact["url"], exact["original"]} == {server.url + "/a/", server.url + "/b/"}


def test_robots_txt_may_redirect_and_covers_hops(serve, crawl):
    elsewhere = serve({"/rules": "\ufeffuser-agent: SiteCrawler\r\ndisallow: /no\r\nallow: /not"})
    server = serve(
        {
            "/robots.txt": redirect(elsewhere.url + "/rules"),
            "/": page("home", "/no", "/not", "/via"),
            "/not": page("not"),
            "/via": redirect("/no/way"),
        }
    )
    crawl.run(server.url)
    assert sorted(server.paths) == ["/", "/not", "/via"]
    crawl.run(server.url, ROBOTSTXT_OBEY=False)
    assert sorted(server.paths[3:]) == ["/no", "/no/way"]


def test_the_body_of_a_missing_robots_txt_is_no_rules(serve, crawl):
    server = serve({"/robots.txt": Reply("User-agent: *\nDisallow: /", 404), "/": page("home")})
    crawl.run(server.url)
    assert crawl.titles() == ["home"]


def test_sitemaps_of_every_kind(serve, either):
    site = {"/": page("home", "/index.xml"), **{f"/{name}": page(name) for name in "abcd"}}
    server, elsewhere = serve(site), serve({})
    url = server.url
    elsewhere.site["/more.xml"] = urlset([f"{url}/d", f"{elsewhere.url}/page"])
    site["/robots.txt"] = f"Sitemap: {url}/index.xml\nSitemap: {elsewhere.url}/more.xml"
    index = sitemap_index([f"{url}/index.xml", f"{url}/1.xml.gz", f"{url}/2.txt"])
    site["/index.xml"] = Reply(index, headers={"Content-Type": "text/xml"})
    site["/1.xml.gz"] = Reply(gzip.compress(("\n " + urlset([f"\n {url}/a \n"])).encode()))
    site["/2.txt"] = f"\ufeff{url}/b\r\n\r\n  {url}/c"
    either.run(url)
    assert either.titles() == ["a", "b", "c", "d", "home"]
    assert elsewhere.paths == ["/more.xml"]


def test_sitemaps_are_read_only_as_the_queue_needs_them(serve, crawl):
    def site(hit):
        if hit.path == "/sitemap.xml":
            return sitemap_index(f"/map/{n}" for n in range(50))
        if hit.path.startswith("/map/"):
            return urlset(f"{hit.path[4:]}/{n}" for n in range(100))
        return page(hit.path)

    server = serve(site)
    crawl.run(server.url, max_pages=30)
    assert len(crawl.feed()) == 30
    assert sum(path.startswith("/map/") for path in server.paths) == 1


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


def test_a_users_own_pipelines_add_to_ours(serve, crawl):
    (crawl.folder / "mine.py").write_text(
        "import datetime\n"
        "from scrapy.exceptions import DropItem\n"
        "class Mine:\n"
        "    def process_item(self, item):\n"
        "        if item['title'] == 'Page 1':\n"
        "            raise DropItem('no')\n"
        "        return {**item, 'day': datetime.date(2026, 1, 2)}\n"
    )
    server = serve(tree(8))
    crawl.run(server.url, ITEM_PIPELINES='{"mine.Mine": 15}', DEPTH_LIMIT=1)
    assert [row["day"] for row in crawl.feed()] == ["2026-01-02"] * 5
    assert crawl.verdicts(server.url)["/p/1"] == ("skipped", "dropped")


@pytest.mark.parametrize(("value", "rows"), [("'same'", 1), ("None", 3)])
def test_pages_are_compared_by_the_items_hash(serve, crawl, value, rows):
    (crawl.folder / "mine.py").write_text(
        "class Mine:\n"
        "    def process_item(self, item):\n"
        f"        return item | dict(content_hash={value})\n"
    )
    crawl.run(serve(tree(3)).url, ITEM_PIPELINES='{"mine.Mine": 15}')
    assert len(crawl.feed()) == rows


def test_a_users_pipeline_may_rewrite_urls_and_drop_an_original(serve, crawl):
    (crawl.folder / "mine.py").write_text(
        "from scrapy.exceptions import DropItem\n"
        "class Mine:\n"
        "    def process_item(self, item):\n"
        "        if item['url'].endswith('/print'):\n"
        "            raise DropItem('no')\n"
        "        return {'url': item['url'].rpartition('/')[2]}\n"
    )
    site = {"/": page("home", "/print", "/a", "/copy")}
    server = serve(site | dict.fromkeys(["/print", "/a", "/copy"], page("a")))
    crawl.run(server.url, ITEM_PIPELINES='{"mine.Mine": 15}', CONCURRENT_REQUESTS=1)
    assert crawl.feed() == [{"url": ""}, {"url": "a"}]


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


@pytest.mark.parametrize(
    "named", [page("Not found"), redirect("/"), redirect("/named"), "<rss><link>/</link></rss>"]
)
def test_the_usual_sitemap_is_tried_when_the_named_one_is_of_no_use(serve, crawl, named):
    site = {"/": page("home"), "/robots.txt": "Sitemap: /named", "/named": named}
    crawl.run(serve(site | {"/sitemap.xml": urlset(["/orphan"]), "/orphan": page("orphan")}).url)
    assert crawl.titles() == ["home", "orphan"]


def test_each_subdomains_sitemap_is_read(serve, crawl, monkeypatch):
    site = {
        "http://site.test/": page("home", "http://blog.site.test/"),
        "http://blog.site.test/": page("blog"),
        "http://blog.site.test/robots.txt": "Sitemap: /posts.xml",
        "http://blog.site.test/posts.xml": urlset(["/orphan"]),
        "http://blog.site.test/orphan": page("orphan"),
    }
    monkeypatch.setenv("http_proxy", serve(site).url)
    crawl.run("http://site.test", subdomains=True)
    assert crawl.titles() == ["blog", "home", "orphan"]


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
