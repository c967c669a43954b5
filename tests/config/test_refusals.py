import pytest

from fixtures.commands import checked
from fixtures.pages import page, tree
from fixtures.processes import Process
from fixtures.server import Reply, redirect
from fixtures.services import free_port


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_page": 5}, "Did you mean max_pages?"),
        ({"max_pages": "-1"}, "max_pages must be a whole number"),
        ({"content": "pdf"}, "content must be text, markdown, html or none"),
        ({"css_price": "p[["}, "css_price 'p[[' is not a valid selector"),
        ({"RETRY_TIMES": "many"}, "RETRY_TIMES must be a whole number"),
        ({"SITECRAWLER_TRAP_ENABLED": 0}, "Did you mean SITECRAWLER_TRAPS_ENABLED?"),
        ({"FEED_EXPORT_BATCH_ITEM_COUNT": 2}, "needs %(batch_id)d"),
        ({"FEED_EXPORT_ENCODING": "nope"}, "encoding 'nope' is unknown"),
        ({"FEEDS": '{"%(nope)s.csv": {}}'}, "parameter with no value"),
        ({"FEEDS": '{"a.csv": "csv"}'}, "FEEDS must be JSON"),
        ({"FEED_EXPORT_INDENT": "x"}, "FEED_EXPORT_INDENT must be a whole number"),
        ({"ITEM_PIPELINES": '{"mine.Typo": 300}'}, "ITEM_PIPELINES cannot be loaded"),
        ({"REFERRER_POLICY": "none"}, "REFERRER_POLICY is wrong"),
        ({"LOG_FILE": "no/such/folder"}, "Cannot write LOG_FILE"),
        ({"REDIS_URL": "localhost"}, "REDIS_URL must look like"),
    ],
)
def test_wrong_arguments_touch_nothing(serve, crawl, options, message):
    server = serve(tree(1))
    (crawl.folder / "pages.jsonl").write_text("precious")
    assert message in crawl.run(server.url, code=2, **options).log
    assert [path.read_text() for path in crawl.folder.iterdir()] == ["precious"]
    assert not server.hits


def test_start_url_is_required(tmp_path):
    assert "start_url is required" in checked(Process(["crawl", "site"], tmp_path).result(), 2).log


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ({}, "404"),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "robots.txt forbids it"),
        ({"/": Reply("{}", headers={"Content-Type": "application/json"})}, "not an HTML page"),
        ({"/": redirect("http://other.test/x")}, "use -a start_url=http://other.test/x"),
        ({"/": redirect("/")}, "redirect_loop"),
    ],
)
def test_a_start_url_with_no_page_fails_and_can_be_tried_again(serve, crawl, site, message):
    server = serve(site)
    (crawl.folder / "pages.jsonl").write_text("precious")
    assert message in crawl.run(server.url, code=1).log
    assert (crawl.folder / "pages.jsonl").read_text() == "precious"
    server.site = {"/": page("back")}
    crawl.run(server.url)
    assert crawl.titles() == ["back"]


@pytest.mark.process
def test_a_host_that_never_responds_gets_five_attempts(serve, either):
    server = serve(lambda hit: Reply(reset=True))
    assert "unreachable" in either.run(server.url, code=1, SITECRAWLER_RETRY_DELAY=0.01).log
    assert len(server.hits) == 5
    either.name += "-refused"
    url = f"http://127.0.0.1:{free_port()}"
    assert "Connection refused" in either.run(url, code=1, SITECRAWLER_RETRY_DELAY=0.01).log


@pytest.mark.process
@pytest.mark.parametrize("pages", [1, 200])
@pytest.mark.parametrize("feed", ["file/pages.csv", "/dev/full:csv", "/dev/full:json"])
def test_an_unwritable_feed_fails(serve, crawl, feed, pages):
    (crawl.folder / "file").touch()
    assert "Cannot write" in crawl.run(serve(tree(pages)).url, feed=feed, code=1).log


def test_a_limit_that_scrapy_takes_for_none_is_not_refused(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            custom_settings = {"CLOSESPIDER_TIMEOUT": None}
    """)
    crawl.run(serve({"/": "<title>Home</title>Hello"}).url)
    assert crawl.titles() == ["Home"]
