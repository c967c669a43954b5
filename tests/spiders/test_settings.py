"""Scrapy's settings and meta keys are honoured, or named in a warning."""

import re
import ssl
from pathlib import Path

import pytest
import scrapy
import trustme
from scrapy.settings import Settings

from fixtures.old_tls import old_tls_server
from fixtures.pages import page, tree
from fixtures.pdfs import pdf, served
from fixtures.server import Reply, redirect
from fixtures.services import ROOT

REPLACED = [
    *("core/downloader/contextfactory.py", "core/downloader/handlers/_*.py"),
    *("core/downloader/handlers/http*.py", "core/scheduler.py", "dupefilters.py"),
    *(f"downloadermiddlewares/{name}.py" for name in ("offsite", "robotstxt", "retry", "redirect")),
    *("downloadermiddlewares/httpcompression.py", "spidermiddlewares/*.py", "utils/ssl.py"),
]
# Scrapy's own marks, names that it has given up, and two that we spell in parts.
NOT_IN_OUR_SOURCE = {
    *("is_start_request", "_auth_proxy", "_scheme_proxy", "TWISTED_REACTOR_ENABLED"),
    *("DOWNLOAD_TLS_MIN_VERSION", "DOWNLOAD_TLS_MAX_VERSION"),
}


def test_all_that_the_replaced_components_read_is_known_to_ours():
    paths = [path for each in REPLACED for path in Path(scrapy.__file__).parent.glob(each)]
    theirs = "".join(path.read_text() for path in paths)
    names = {name for name in Settings() if f'"{name}"' in theirs}
    names |= set(re.findall(r'meta(?:\.get\(|\.pop\(|\[)\s*"([a-z]\w+)"', theirs))
    ours = "".join(path.read_text() for path in (ROOT / "sitecrawler").rglob("*.py"))
    assert len(names) > 50 and {name for name in names if name not in ours} <= NOT_IN_OUR_SOURCE


@pytest.mark.process  # each warning is given once in a process
def test_what_has_no_effect_is_named(serve, crawl):
    meta = {"depth_reset": True, "give_up_log_level": 10, "priority_adjust": 1, "redirect_ttl": 1}
    crawl.use_spider(f"""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                yield response.follow("/p/1", meta={meta} | {{"download_warnsize": 10}})
    """)
    settings = {
        "DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING": True,
        "HTTPX_HTTP2_ENABLED": True,
        "DNS_TIMEOUT": 5,
        "TELNETCONSOLE_ENABLED": 1,
        "SPIDER_MIDDLEWARES_BASE": "{}",
    }
    log = crawl.run(serve({"/": page("home"), "/p/1": page("one")}).url, **settings).log
    assert [name for name in meta | settings if log.count(f"{name} is ignored") != 1] == []
    assert re.findall(r"(/p/1|/) has \d+ bytes, over", log) == ["/p/1"]


@pytest.mark.parametrize(
    "settings",
    [
        {"DOWNLOAD_TLS_MIN_VERSION": "2"},
        {"DOWNLOAD_TLS_MIN_VERSION": "1.3", "DOWNLOAD_TLS_MAX_VERSION": "TLSv1.2"},
        {"DOWNLOADER_CLIENT_TLS_CIPHERS": "none such"},
        {"DOWNLOAD_BIND_ADDRESS": "192.0.2.1"},
    ],
    ids=" ".join,
)
def test_a_wrong_value_is_refused_by_name(serve, crawl, settings):
    server = serve(tree(1))
    assert next(iter(settings)) in crawl.run(server.url, code=2, **settings).log
    assert not server.hits


@pytest.mark.process
@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize(
    ("offered", "lowest", "code"),
    [("TLSv1_2", "1.2", 0), ("TLSv1_2", "TLSv1.3", 1), ("TLSv1", "TLSv1.0", 0)],
)
def test_the_lowest_tls_version_holds(serve, crawl, offered, lowest, code):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion[offered]
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    server = serve(tree(1), tls=context)
    settings = {"DOWNLOAD_TLS_MIN_VERSION": lowest, "DOWNLOAD_VERIFY_CERTIFICATES": False}
    crawl.run(server.url, code=code, RETRY_TIMES=0, **settings)
    assert server.paths == ["/"] * (code == 0)


@pytest.mark.process
def test_a_server_with_no_secure_renegotiation_is_crawled(crawl, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(crawl.folder / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(crawl.folder / "authority.pem"))
    leaf = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    with old_tls_server(leaf, page("old")) as url:
        crawl.run(url)
    assert crawl.titles() == ["old"]


@pytest.mark.process
def test_each_request_leaves_from_its_bindaddress(serve, crawl):
    crawl.write("""
        class Bind:
            def process_request(self, request):
                given = {"1": "127.0.0.3", "2": ("127.0.0.4", 0)}
                request.meta["bindaddress"] = given.get(request.url[-1])
    """)
    server = serve(tree(4))
    settings = {"DOWNLOADER_MIDDLEWARES": '{"mine.Bind": 1}', "DOWNLOAD_BIND_ADDRESS": "127.0.0.2"}
    crawl.run(server.url, CONCURRENT_REQUESTS=1, **settings)
    assert [server.clients[f"/p/{n}"][-1] for n in (1, 2, 3)] == ["3", "4", "2"]


@pytest.mark.process
def test_names_are_looked_up_by_the_users_resolver(serve, crawl):
    crawl.write("""
        from scrapy.resolver import CachingThreadedResolver
        from twisted.internet import defer, error

        class Staging(CachingThreadedResolver):
            def getHostByName(self, name, timeout=()):
                if name == "gone.localhost":
                    return defer.fail(error.DNSLookupError(name))
                return defer.succeed("127.0.0.1")
    """)
    server, settings = serve(tree(3)), {"TWISTED_DNS_RESOLVER": "mine.Staging", "DNS_TIMEOUT": 5}
    assert "is ignored" not in crawl.run(f"http://shop.localhost:{server.port}", **settings).log
    assert len(crawl.feed()) == 3
    gone = crawl.run(f"http://gone.localhost:{server.port}", code=1, JOBDIR="gone", **settings)
    assert "DNS lookup failed" in gone.log


def test_a_middleware_may_send_requests_to_a_url_with_no_path(serve, crawl):
    pages = {"/": page("home", "/a", "/b"), "/a": page("a"), "/b": redirect("http://site.test/c")}
    pages |= {"/c": page("c")}
    proxy = serve({f"/?url=http://site.test{path}": reply for path, reply in pages.items()})
    crawl.write(f"""
        class Through:
            def process_request(self, request):
                if not request.url.startswith("{proxy.url}?url="):
                    target = request.url.replace("{proxy.url}", "http://site.test")
                    return request.replace(url="{proxy.url}?url=" + target)
    """)
    crawl.run("http://site.test/", DOWNLOADER_MIDDLEWARES='{"mine.Through": 1}')
    assert sorted(row["url"] for row in crawl.feed()) == [
        "http://site.test" + path for path in ("/", "/a", "/c")
    ]


def test_a_pages_referrer_policy_holds_for_its_links(serve, either):
    def declaring(name, header=None, head=""):
        html = page(name, f"/{name}/to", head=head)
        return Reply(html, headers={"Referrer-Policy": header})

    site = {
        "/plain": declaring("plain"),
        "/none": declaring("none", "no-referrer"),
        "/list": declaring("list", "no-referrer, Origin, new-policy"),
        "/tag": declaring("tag", "unsafe-url", "<meta content='never' name=referrer>"),
    }
    site |= {f"{path}/to": page(path) for path in site} | {"/": page("home", *site)}
    site |= {"/none/to": redirect("/none/on"), "/none/on": page("on")}
    server = serve(site)
    either.run(server.url)
    sent = {hit.path: hit.headers.get("Referer") for hit in server.hits if hit.nth == 1}
    assert [sent[path] for path in ("/none/to", "/none/on", "/tag/to")] == [None] * 3
    assert (sent["/plain/to"], sent["/list/to"]) == (server.url + "/plain", server.url + "/")


def test_a_policy_holds_for_checks_and_own_requests_unless_their_meta_has_one(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                yield response.follow("/own", self.no)
                yield response.follow("/meta", self.no, meta={"referrer_policy": "origin"})
            def no(self, response):
                return []
    """)
    home = Reply(page("home", body="<img src=/a.png>"), headers={"Referrer-Policy": "no-referrer"})
    server = serve({"/home": home})
    crawl.run(server.url + "/home", check="assets")
    sent = {hit.path: hit.headers.get("Referer") for hit in server.hits if hit.nth == 1}
    assert [sent["/own"], sent["/a.png"], sent["/meta"]] == [None, None, server.url + "/"]


def test_the_cache_works_outside_a_project_and_changes_no_outcome(serve, crawl):
    site = {
        "/moved": redirect("/a"),
        "/gone": Reply("Gone", 404),
        "/a.pdf": served(pdf("Text", title="pdf")),
        "/flaky": lambda hit: Reply(status=500) if hit.nth == 1 else page("flaky"),
        "/bounce": lambda hit: (
            page("bounce") if "Cookie" in hit.headers else redirect("/bounce", Set_Cookie="a=1")
        ),
    }
    server = serve({"/": page("home", *site), "/a": page("a"), **site})
    settings = {"HTTPCACHE_ENABLED": True, "SITECRAWLER_RETRY_DELAY": 0.01}
    crawl.run(server.url, **settings)
    first, titles = crawl.verdicts(server.url), ["a", "bounce", "flaky", "home"]
    assert crawl.titles() == titles and (crawl.folder / ".scrapy/httpcache").is_dir()

    server.hits.clear()
    crawl.name = "second"
    crawl.run(server.url, **settings)
    assert crawl.verdicts(server.url) == first and not server.hits

    crawl.run(server.url, JOBDIR="third", documents="pdf", **settings)
    assert crawl.titles() == [*titles, "pdf"] and server.paths == ["/a.pdf"]
