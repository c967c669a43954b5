"""A replay gives a stored crawl's pages to the spider again, and the server sees nothing."""

import json
import shutil
from contextlib import nullcontext

import pytest

import sitecrawler
from fixtures import released
from fixtures.pages import page, prose, tree, urlset
from fixtures.pdfs import pdf
from fixtures.server import Reply, redirect
from fixtures.services import Redis

FEED = "replayed.jsonl"
VARIANT = "/guide?a=1&b=2"
MENU = ["/a", "/copy", "/old", "/missing", "/latin", "/guide"]
SITE = {
    "/": page("Home", *MENU),
    "/sitemap.xml": urlset(["/orphan"]),
    "/orphan": page("Orphan"),
    "/a": Reply(
        page("A", "/deep", head="<meta name=sku content=1>"),
        203,
        {"X-Stock": "7", "Set-Cookie": "sid=hush-hush"},
    ),
    "/copy": page("A", "/deep", head="<meta name=sku content=2>"),
    "/deep": "\ufeff" + page("Deep"),
    "/old": redirect("/new", 301),
    "/new": page("New"),
    "/latin": Reply(
        f"<title>Привет</title><p>{prose('latin')}".encode("koi8-r"),
        headers={"Content-Type": "text/html; charset=koi8-r", "Content-Language": "ru"},
    ),
    "/guide": page("Guide", (VARIANT, "Print"), body=prose("guide", 80)),
    VARIANT: page("Guide", body=prose("guide", 80)),
    "/api": Reply('{"stock": 3}', headers={"Content-Type": "application/json"}),
}
TITLE = "yield {'url': response.url, 'title': response.css('title::text').get()}"


def spider(crawl, *lines, more=""):
    body = "".join(f"\n        {line}" for line in lines)
    crawl.use_spider(f"class Mine(SiteSpider):\n    def parse(self, response):{body}\n{more}")


def replay(crawl, server, *more, code=0, **options):
    """Replay the crawl, and check that the server was not asked."""
    hits = len(server.hits)
    own = {"crawl_id": "again"} if crawl.redis_url else {"JOBDIR": "again"}
    options = {"replay": crawl.name, "feed": FEED, **own, **options}
    result = crawl.run_with_errors(options.pop("url", None), *more, code=code, **options)
    assert len(server.hits) == hits
    return result


def by_path(crawl, server, feed=FEED):
    rows = crawl.feed(feed)
    found = {row["url"].removeprefix(server.url): row for row in rows}
    assert len(found) == len(rows)
    return found


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_replay_has_the_crawls_rows_and_leaves_it_as_it_was(serve, either):
    server = serve(SITE)
    either.run(server.url, content="text", css_heading="h1::text")
    before = either.table("urls") if either.redis_url else files_in(either.folder / either.name)
    log = replay(either, server).log
    assert by_path(either, server) == by_path(either, server, "pages.jsonl")
    assert "The crawl is complete." in log and "Left out: 1 variant" in log
    after = either.table("urls") if either.redis_url else files_in(either.folder / either.name)
    assert after == before


def test_parse_gets_the_response_that_it_got_in_the_crawl(serve, crawl):
    spider(
        crawl,
        "names = ('X-Stock', 'Content-Type', 'Content-Language')",
        "yield {'url': response.url, 'status': response.status, 'text': response.text,",
        "  'headers': str([response.headers.get(name) for name in names]),",
        "  'referer': str(response.request.headers.get('Referer')),",
        "  'depth': response.meta['depth'], 'via': response.meta.get('redirect_urls')}",
    )
    crawl.run((server := serve(SITE)).url)
    replay(crawl, server)
    rows = by_path(crawl, server)
    assert rows == by_path(crawl, server, "pages.jsonl")
    assert "b'7'" in rows["/a"]["headers"] and rows["/new"]["via"] == [server.url + "/old"]
    assert "hush-hush" not in json.dumps(crawl.table("urls"))


def test_an_edited_parse_gets_the_pages_that_gave_no_row(serve, crawl):
    spider(
        crawl,
        "if 'guide' in response.url or 'orphan' in response.url: return",
        "assert 'new' not in response.url",
        "yield {'title': response.css('title::text').get()}",
    )
    crawl.write("class Picky:\n def process_item(self, item):\n"
                "  if item['title'] == 'Deep': raise DropItem\n"
                "  assert item['title'] != 'Home'\n  return item", "picky.py")  # fmt: skip
    server = serve(SITE)
    crawl.run_with_errors(server.url, code=5, ITEM_PIPELINES='{"picky.Picky": 5}')
    assert crawl.titles() == ["A", "Привет"]

    spider(crawl, "yield {'url': response.url, 'sku': response.css('[name=sku]').get()}")
    assert "The crawl is complete." in replay(crawl, server).log
    pages = {"/", "/a", "/copy", "/deep", "/new", "/orphan", "/latin", "/guide"}
    assert by_path(crawl, server).keys() == pages
    replay(crawl, server, keep="all")
    assert by_path(crawl, server).keys() == pages | {VARIANT}


def test_each_run_starts_afresh_and_an_exception_keeps_the_last_feed(serve, crawl):
    crawl.run((server := serve(tree(30))).url)

    def run(line, code=0):
        spider(crawl, line)
        return replay(crawl, server, JOBDIR="", code=code).log

    run("yield {'url': response.url, 'edit': 1}")
    run("yield {'url': response.url, 'edit': 'two'}")
    assert [row["edit"] for row in crawl.feed(FEED)] == ["two"] * 30
    for _ in range(2):
        log = run("yield {'url': response.url, 'edit': 1 / ('/p/17' not in response.url)}", 5)
    assert "Traceback" in log and "ZeroDivisionError" in log and f"{server.url}/p/17" in log
    assert [row["edit"] for row in crawl.feed(FEED)] == ["two"] * 30
    assert len(list(crawl.folder.glob(f"*{FEED}*"))) == 2
    assert len(list((crawl.folder / "crawls").iterdir())) == 1


def test_requests_for_stored_pages_are_answered(serve, crawl):
    more = """
    def detail(self, response, source):
        yield {'url': response.url + '#' + source, 'title': response.css('title::text').get()}
    def failed(self, failure):
        yield {'url': failure.request.url, 'status': failure.value.response.status}
    """
    spider(
        crawl,
        "if response.meta['depth'] == 0:",
        "    for path in ('/a', '/old', '/missing'):",
        "        yield response.follow(path, self.detail, errback=self.failed,",
        "                              cb_kwargs={'source': 'home'})",
        "if response.url.endswith('/a'): yield response.follow('/deep', meta={'parent': 'a'})",
        "yield {'url': response.url, 'parent': response.meta.get('parent')}",
        more=more,
    )
    crawl.run((server := serve({**SITE, "/copy": page("Other")})).url)
    replay(crawl, server)
    rows = by_path(crawl, server)
    assert rows == by_path(crawl, server, "pages.jsonl")
    assert (rows["/deep"]["parent"], rows["/missing"]["status"]) == ("a", 404)
    assert rows["/new#home"]["title"] == "New"


OWN_REQUESTS = """
    from scrapy.pipelines.files import FilesPipeline

    class Fetches:
        def process_request(self, request):
            assert not hasattr(self.crawler.spider, "replay")

        @classmethod
        def from_crawler(cls, crawler):
            cls.crawler = crawler
            return cls()

    class Mine(SiteSpider):
        custom_settings = {
            "ITEM_PIPELINES": {FilesPipeline: 5},
            "DOWNLOADER_MIDDLEWARES": {Fetches: 1},
        }

        async def start(self):
            yield Request(self.site + "/api", self.signed_in, "POST")

        def signed_in(self, response):
            pass

        def parse(self, response):
            if response.url.endswith("/a") and self.wants == "more":
                yield response.follow("/api", self.stock)
                yield {"url": response.url, "file_urls": [response.urljoin("/api")]}
            else:
                yield {"url": response.url}

        def stock(self, response):
            yield {"url": response.url, **response.json()}
"""


def test_responses_that_were_not_stored_fail_the_replay_unless_the_cache_has_them(serve, crawl):
    crawl.use_spider(OWN_REQUESTS)
    server = serve({"/": page("Home", "/a"), "/a": page("A"), "/api": SITE["/api"]})
    own = {"site": server.url, "wants": "more"}
    crawl.run(server.url, **own, HTTPCACHE_ENABLED=True, FILES_STORE="first")
    replay(crawl, server, **own, HTTPCACHE_ENABLED=True, FILES_STORE="second")
    rows = by_path(crawl, server)
    assert rows["/api"]["stock"] == 3 and rows["/a"]["files"]

    log = replay(crawl, server, **own, FILES_STORE="third", code=5).log
    assert f"1 request of the spider's own, such as {server.url}/api" in log
    assert "1 download by a pipeline" in log and "HTTPCACHE_ENABLED" in log
    assert by_path(crawl, server) == rows

    # What start() asks for has led to no item, so none is lost.
    log = replay(crawl, server, site=server.url, wants="less", FILES_STORE="third").log
    assert "1 request that had led to no item could not be replayed" in log
    assert by_path(crawl, server).keys() == {"/", "/a"}


def test_a_crawl_whose_parse_always_raised_is_replayed(serve, crawl):
    spider(crawl, "raise KeyError")
    crawl.run_with_errors((server := serve(SITE)).url, code=1)
    spider(crawl, TITLE)
    log = replay(crawl, server).log
    assert by_path(crawl, server).keys() >= {"/", "/deep", "/new", "/orphan", "/latin", "/guide"}
    assert "The crawl is complete." in log and "may be variants" in log


def test_pages_without_html_fail_the_replay(serve, crawl):
    crawl.run((server := serve(tree(5))).url, SITECRAWLER_STORE_HTML=False)
    log = replay(crawl, server, feed="pages.jsonl", code=5).log
    assert "5 pages whose HTML was not stored could not be replayed" in log
    assert len(crawl.feed()) == 5


def test_an_unfinished_crawl_is_replayed_and_filtered(serve, crawl):
    spider(crawl, TITLE, "yield from response.follow_all(css='a')")
    crawl.run((server := serve(tree(40))).url, max_pages=10)
    log = replay(crawl, server, url=server.url).log
    assert by_path(crawl, server) == by_path(crawl, server, "pages.jsonl")
    assert "the stored crawl is not complete" in log and "URLs (not_crawled" in log
    replay(crawl, server, max_depth=1, exclude="/p/2")
    assert by_path(crawl, server).keys() == {"/", "/p/1", "/p/3", "/p/4", "/p/5"}


@pytest.mark.exhaustive
def test_a_spider_that_follows_every_link_itself(serve, crawl):
    more = "    check = 'all'\n    start_urls = ['http://other.test/']"
    follow = 'yield from response.follow_all(css=\'a[href^="/"], a[href^="?"]\')'
    spider(crawl, "if response.url.endswith('/file'): return", TITLE, follow, more=more)
    crawl.run((server := serve(released.larger_site())).url, check="none", RETRY_TIMES=0)
    assert "The spider's check has no effect" in replay(crawl, server).log
    assert by_path(crawl, server) == by_path(crawl, server, "pages.jsonl")


def test_a_list_of_several_sites_with_a_pdf(serve, crawl):
    document = Reply(pdf("A paper"), headers={"Content-Type": "application/pdf"})
    server, other = serve(SITE), serve({"/paper": document})
    urls = [server.url + path for path in ("/old", "/new", "/missing", "/a")]
    (crawl.folder / "urls.txt").write_text("\n".join([*urls, other.url + "/paper"]))
    options = {"url_list": "urls.txt", "follow": False, "documents": "pdf", "css_h": "h1"}
    crawl.run(None, **options)
    replay(crawl, server, **options)
    assert by_path(crawl, server) == by_path(crawl, server, "pages.jsonl")
    assert len(crawl.feed(FEED)) == 3


def test_refusals(serve, crawl):
    crawl.run((server := serve(tree(3))).url)
    (other := crawl.another()).run(server.url)
    for options, named in [
        ({"JOBDIR": f"./{crawl.name}/"}, "Leave -s JOBDIR out"),
        ({"JOBDIR": other.name}, "holds a crawl"),
        ({"replay": "nowhere"}, "There is no crawl in nowhere"),
        ({"url": "http://other.test/"}, "another site"),
        ({"render": True}, "-a render"),
        ({"since": other.name}, "-a since"),
        ({"check": "all"}, "-a check"),
        ({"warc": "a.warc.gz"}, "-a warc"),
        ({"follow": False}, "-a follow=false"),
        ({"fail_on": "broken"}, "-a fail_on=broken"),
        ({"login_url": "/in", "login_user": "me"}, "-a login_url"),
    ]:
        assert named in replay(crawl, server, code=2, **options).log
    assert len(other.table("pages")) == 3 and not (crawl.folder / "again").exists()


@pytest.mark.process
def test_from_python(serve, crawl, monkeypatch):
    crawl.run((server := serve(tree(3))).url)
    server.stop()
    monkeypatch.chdir(crawl.folder)
    again = sitecrawler.crawl(replay=crawl.name, css_heading="h1::text")
    assert [row["heading"] for row in again.table("pages")] == ["Page 0", "Page 1", "Page 2"]
    assert again.complete


@pytest.mark.exhaustive
def test_a_rendered_page_needs_no_browser(serve, crawl, browser):
    server = serve({"/": "<div id=a></div><script>a.innerHTML = '<h1>By a script</h1>'</script>"})
    spider(crawl, "yield {'h1': response.css('h1::text').get(), 'flags': response.flags}")
    crawl.run(server.url, **browser)
    replay(crawl, server, **browser, SITECRAWLER_BROWSER="/no/browser")
    assert crawl.feed(FEED) == crawl.feed() == [{"h1": "By a script", "flags": ["rendered"]}]


@pytest.mark.parametrize("release", sorted(x.name for x in released.FOLDER.glob("format-*")))
@pytest.mark.parametrize(
    "state", ["finished", pytest.param("killed", marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize("store", ["sqlite", pytest.param("redis", marks=pytest.mark.exhaustive)])
def test_released_formats(serve, crawl, release, state, store):
    with Redis(crawl.folder / "redis") if store == "redis" else nullcontext() as redis:
        crawl.redis_url = redis and redis.url
        tables = released.restore(release, state, crawl, redis and redis.client)
        replay(crawl, serve({}))
    rows = {row["url"]: row for row in crawl.feed(FEED)}
    assert [rows[row["url"]] for row in tables["pages"]] == tables["pages"] != []


def test_a_replay_gives_no_all_clear_on_links(serve, crawl):
    home = page("Home", "/missing", head="<meta name=description content=Ours>")
    crawl.run((server := serve({"/": home})).url)
    log, where = replay(crawl, server).log, f"broken URLs are in {crawl.name}, not in a replay."
    assert where in log and "export again pages" in log.partition("Next:")[2]
    assert f"the latest crawl here, {crawl.name}\n" in crawl.read("report").log

    shutil.rmtree(crawl.folder / crawl.name)
    assert "the latest crawl here, again\n" in crawl.read("report").log
    report = (crawl.folder / "report.html").read_text()
    assert where in report and "a replay judges no link" in report


def test_a_failed_replay_is_not_said_to_resume(serve, crawl):
    crawl.run((server := serve(tree(3))).url)
    spider(crawl, "assert not response.url.endswith('/1')", TITLE)
    advice = replay(crawl, server, code=5).log.partition("Next:")[2]
    assert "starts afresh" in advice and "resume" not in advice
