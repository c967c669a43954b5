"""A user's middlewares and pipelines. None of them can strand a lease."""

import gzip
import json

import pytest

from fixtures.pages import page, tree
from fixtures.server import Reply

OTHERS = [f"Page {number}" for number in (0, 2, 3, 4, 5, 6)]
SPIDER = {"SPIDER_MIDDLEWARES": '{"mine.Mine": 500}'}
DOWNLOADER = {"DOWNLOADER_MIDDLEWARES": '{"mine.Mine": 543}', "SITECRAWLER_RETRY_DELAY": 0.01}


def test_a_spider_middleware_drops_changes_and_adds(serve, either):
    either.write("""
        class Mine:
            async def process_spider_output(self, response, result):
                async for item in result:
                    if item["title"] != "Page 1":
                        yield {"title": item["title"].upper()}
                if response.url.endswith("/6"):
                    yield response.follow("/extra")
    """)
    healthy = tree(7, fan=2)
    server = serve(lambda hit: page("extra") if hit.path == "/extra" else healthy(hit))
    either.run(server.url, **SPIDER)
    assert either.titles() == ["EXTRA", *map(str.upper, OTHERS)]
    assert either.verdicts(server.url)["/p/1"] == ("skipped", "dropped")


def test_a_spider_middleware_that_handles_an_exception_keeps_the_page(serve, crawl):
    crawl.use_spider("""
        class Mine:
            def process_spider_exception(self, response, exception):
                yield {"title": repr(exception)}

        class Failing(SiteSpider):
            def parse(self, response):
                raise KeyError(response.url[-1])
    """)
    crawl.run(serve(tree(2)).url, **SPIDER)
    assert crawl.titles() == ["KeyError('/')", "KeyError('1')"] and not crawl.table("dead")


def test_dropping_every_item_is_no_failure_of_the_site(serve, crawl):
    crawl.write("class Mine:\n    def process_item(self, item): raise DropItem('no')")
    assert (
        "3 URLs (dropped: " in crawl.run(serve(tree(3)).url, ITEM_PIPELINES='{"mine.Mine": 5}').log
    )


HOOKS = {
    "process_spider_input": (SPIDER, "def process_spider_input(self, response): hit(response)"),
    "process_spider_output": (
        SPIDER,
        "async def process_spider_output(self, response, result):\n"
        "        async for item in result: yield item\n"
        "        hit(response)",
    ),
    "process_request": (DOWNLOADER, "def process_request(self, request): hit(request)"),
    "process_response": (
        DOWNLOADER,
        "async def process_response(self, request, response): return hit(request) or response",
    ),
    "process_item": (
        {"ITEM_PIPELINES": '{"mine.Mine": 5}'},
        "def process_item(self, item): return hit(Request(item['url'])) or item",
    ),
}


@pytest.mark.parametrize("error", ["ValueError('x')", "Panic()"])
@pytest.mark.parametrize("hook", HOOKS)
def test_whatever_a_hook_raises_makes_a_dead_letter(serve, crawl, hook, error):
    settings, method = HOOKS[hook]
    crawl.write(f"""
def hit(message):
    if message.url.endswith("/p/1"):
        raise {error}
class Mine:
    {method}
""")
    server = serve(tree(7, fan=6))
    crawl.run_with_errors(server.url, **settings, code=5)
    assert crawl.titles() == OTHERS
    [dead] = crawl.table("dead")
    assert (dead["url"], dead["reason"]) == (server.url + "/p/1", "parse_error")
    assert error in dead["error"]


@pytest.mark.parametrize("hook", ["process_spider_input", "process_request", "process_response"])
def test_an_ignored_request_is_dropped(serve, crawl, hook):
    settings, method = HOOKS[hook]
    crawl.write(f"""
def hit(message):
    if message.url.endswith("/p/1"):
        raise IgnoreRequest
class Mine:
    {method}
""")
    server = serve(tree(7, fan=6))
    crawl.run(server.url, **settings)
    assert crawl.titles() == OTHERS
    assert crawl.verdicts(server.url)["/p/1"] == ("skipped", "dropped")


def test_a_panic_in_a_later_pipeline_or_a_download_handler_does_not_hang(serve, crawl):
    crawl.write("""
        from sitecrawler.net.handler import PageHandler

        class Late:
            def process_item(self, item):
                if item["title"] == "Page 2":
                    raise Panic
                return item

        class Handler(PageHandler):
            async def download_request(self, request):
                if request.url.endswith("/p/1"):
                    raise Panic
                return await super().download_request(request)
    """)
    settings = {"ITEM_PIPELINES": '{"mine.Late": 10001}', "RETRY_TIMES": 0}
    server = serve(tree(4))
    crawl.run_with_errors(
        server.url, DOWNLOAD_HANDLERS='{"http": "mine.Handler"}', **settings, code=5
    )
    assert crawl.titles() == ["Page 0", "Page 3"] and len(crawl.table("pages")) == 3


def test_a_new_request_from_a_downloader_middleware_is_fetched(serve, either):
    either.write("""
        class Mine:
            def process_request(self, request):
                path = request.url.rpartition("/")[2]
                if path in ("old", "also-old"):
                    return Request(request.url.replace(path, "new"))
                if path == "to-no":
                    return Request(request.url.replace(path, "no"))
                if path == "signed" and "X-Key" not in request.headers:
                    return Request(request.url, headers={"X-Key": "k"})
                if path == "tagged":
                    return request.replace(url=request.url + "?via=me")
                if path == "endless":
                    return request.copy()

            def process_response(self, request, response):
                return request.replace(dont_filter=True) if response.status == 418 else response
    """)
    site = {
        "/signed": lambda hit: page("signed " + hit.headers["X-Key"]),
        "/tea": lambda hit: page("tea") if hit.nth > 1 else Reply(status=418),
        "/tagged?via=me": page("tagged"),
        "/new": page("new", "/beyond"),
        "/beyond": page("beyond"),
        "/robots.txt": "User-agent: *\nDisallow: /no",
        "/": page("home", "/old", "/also-old", "/signed", "/tea", "/tagged", "/to-no", "/endless"),
    }
    server = serve(site)
    either.run(server.url, **DOWNLOADER, code=5)
    assert either.titles() == ["beyond", "home", "new", "signed k", "tagged", "tea"]
    assert (server.counts["/new"], server.counts["/old"], server.counts["/no"]) == (1, 0, 0)
    verdicts = either.verdicts(server.url)
    assert [verdicts[path] for path in ("/old", "/to-no", "/endless")] == [
        ("redirect", "redirected"),
        ("redirect", "robots"),
        ("dead", "parse_error"),
    ]


def test_a_downloader_middleware_sees_errors_and_unpacked_bodies_and_may_respond(serve, crawl):
    crawl.write("""
        from scrapy.http import HtmlResponse

        def made_up(request, title):
            return HtmlResponse(request.url, body=f"<title>{title}</title>", encoding="utf-8")

        class Mine:
            def process_response(self, request, response):
                if response.status == 404 and "gone" in request.url:
                    return made_up(request, "mended")
                return response.replace(body=response.body.replace(b"packed", b"unpacked"))

            def process_exception(self, request, exception):
                return made_up(request, "rescued")
    """)
    packed = Reply(gzip.compress(page("packed").encode()), headers={"Content-Encoding": "gzip"})
    site = {"/": page("home", "/gone", "/reset", "/z"), "/reset": Reply(reset=True), "/z": packed}
    crawl.run(serve(site).url, DOWNLOADER_MIDDLEWARES='{"mine.Mine": 800}')
    assert crawl.titles() == ["home", "mended", "rescued", "unpacked"]


def test_a_page_that_ends_in_a_meta_tag(serve, crawl):
    cut = Reply("<title>cut</title><meta", headers={"Content-Type": "text/html"})
    crawl.run(serve({"/": page("home", "/cut"), "/cut": cut}).url)
    assert crawl.titles() == ["cut", "home"]


def test_a_panic_in_the_parser_makes_a_dead_letter(serve, crawl):
    crawl.use_spider("""
        import frostwork.encoding

        def detect(body, *more, detect=frostwork.encoding.detect_encoding, **named):
            if b"Page 1" in body:
                raise Panic
            return detect(body, *more, **named)

        frostwork.encoding.detect_encoding = detect
        class Mine(SiteSpider): pass
    """)
    crawl.run(serve(tree(7, fan=6)).url, code=5)
    assert crawl.titles() == OTHERS and [row["error"] for row in crawl.table("dead")] == ["Panic()"]


def test_scrapys_files_pipeline_works(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                yield {"file_urls": [response.urljoin("/moved.txt")]}
    """)
    moved = Reply(status=302, headers={"Location": "/file.txt"})
    server = serve({"/": page("home"), "/moved.txt": moved, "/file.txt": "text"})
    pipelines = json.dumps({"scrapy.pipelines.files.FilesPipeline": 1})
    crawl.run(server.url, ITEM_PIPELINES=pipelines, FILES_STORE="files", MEDIA_ALLOW_REDIRECTS=1)
    [file] = crawl.table("pages")[0]["files"]
    assert (crawl.folder / "files" / file["path"]).read_text() == "text"


def test_a_download_that_is_not_stored_is_retried_as_often_as_a_page(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            async def parse(self, response):
                for path in ("/flaky", "/cut", "/down", "/gone", "/once"):
                    request = Request(response.urljoin(path), meta={"dont_retry": path == "/once"})
                    fetched = await self.crawler.engine.download_async(request)
                    yield {"title": f"{path} {fetched.status}"}
    """)

    def site(hit):
        if hit.path == "/":
            return page("home", "/page")
        if hit.path in ("/gone", "/robots.txt"):
            return Reply(status=404)
        if hit.path in ("/flaky", "/cut") and server.counts[hit.path] > 1:
            return "text"
        return Reply(status=500, reset=hit.path == "/cut")

    server = serve(site)
    crawl.run_with_errors(
        server.url, sitemaps=False, RETRY_TIMES=1, SITECRAWLER_RETRY_DELAY=0.01, code=5
    )
    assert crawl.titles() == ["/cut 200", "/down 500", "/flaky 200", "/gone 404", "/once 500"]
    counts = {
        "/flaky": 2,
        "/cut": 2,
        "/down": 2,
        "/gone": 1,
        "/once": 1,
        "/page": 2 + 1,
    }  # last try
    assert {path: server.counts[path] for path in counts} == counts
