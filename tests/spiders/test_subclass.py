"""A subclass's `parse`, items, settings and arguments."""

import json

import pytest

from fixtures.commands import checked
from fixtures.pages import page, tree
from fixtures.processes import Process
from fixtures.server import Reply
from sitecrawler.items import FIELDS

TITLES = [f"Page {number}" for number in range(7)]


@pytest.mark.parametrize(
    "method",
    [
        "def parse(self, response): yield {'title': response.css('h1::text').get()}",
        "def parse(self, response): return {'title': response.css('h1::text').get()}",
        "def parse(self, response): return [None, {'title': response.css('h1::text').get()}]",
        "def parse(self, response): return super().parse(response)",
        "async def parse(self, response): return await super().parse(response)",
        "async def parse(self, response): yield await super().parse(response)",
    ],
)
def test_parse_in_any_form(serve, crawl, method):
    crawl.use_spider(f"class Mine(SiteSpider):\n    {method}")
    assert "7 pages in" in crawl.run(serve(tree(7, fan=2)).url).log
    assert crawl.titles() == TITLES and crawl.table("pages") == crawl.feed()


def test_the_standard_row_is_of_the_response_that_it_is_given(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            async def parse(self, response):
                yield await super().parse(response.replace(body=b"<title>Changed</title><b>x"))
    """)
    server = serve({"/": page("home")})
    crawl.run(server.url, css_bold="b::text")
    [row] = crawl.feed()
    assert tuple(row) == (*FIELDS, "bold")
    assert (row["url"], row["title"], row["bold"]) == (server.url + "/", "Changed", "x")


def test_links_are_followed_from_a_page_that_gives_no_item(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                if response.url.endswith("/6"):
                    yield {"deep": True}
    """)
    server = serve(tree(7, fan=2))
    either.run(server.url)
    assert either.feed() == [{"deep": True}] == either.table("pages")
    assert either.verdicts(server.url)["/p/2"] == ("page", "no_item")
    assert "yielded no item" in either.command("explain", "/p/2").out
    either.command("report")
    assert "/p/6" in (either.folder / "report.html").read_text()


@pytest.mark.parametrize(
    "method",
    [
        "def parse(self, page):\n        yield self.row(page)\n        self.fail(page)",
        "def parse(self, page):\n        self.fail(page)\n        return self.row(page)",
        "async def parse(self, page):\n        return self.fail(page) or self.row(page)",
    ],
    ids=["generator", "plain", "async"],
)
@pytest.mark.parametrize("error", ["KeyError('price')", "Panic()", "SystemExit(0)", "Cancelled()"])
def test_an_exception_makes_a_dead_letter_and_its_links_are_followed(serve, crawl, method, error):
    crawl.use_spider(f"""
from asyncio import CancelledError as Cancelled
class Mine(SiteSpider):
    mended = False
    def row(self, response):
        return dict(title=response.css("h1::text").get())
    def fail(self, response):
        if response.url.endswith("/p/1") and not self.mended:
            raise {error}
    {method}
""")
    server = serve(tree(7, fan=2))
    assert "mine.py" in crawl.run_with_errors(server.url, code=5).log
    assert crawl.titles() == [title for title in TITLES if title != "Page 1"]
    [dead] = crawl.table("dead")
    assert (dead["url"], dead["reason"]) == (server.url + "/p/1", "parse_error")
    crawl.run(server.url, retry_dead=True, mended=True)
    assert crawl.titles() == TITLES


def test_a_parse_that_always_raises_is_a_failed_crawl(serve, crawl):
    crawl.use_spider("class Mine(SiteSpider):\n    def parse(self, response): yield 'text'")
    log = crawl.run_with_errors(serve(tree(3)).url, code=1).log
    assert "may yield items and Requests, not a str" in log.splitlines()[-1]


def test_several_items_of_a_page_are_each_kept_once_through_kills(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            async def parse(self, response):
                yield await super().parse(response)
                for number in range(2):
                    yield {"url": response.url, "extra": number}
    """)
    server, options = serve(tree(200)), {"SITECRAWLER_LEASE_TIMEOUT": 2}
    for requests in (50, 130):
        either.kill_after(server, requests, **options)
    for _ in ("resumed", "already finished"):
        either.run(server.url, **options)
        rows = either.table("pages")
        assert len(rows) == len({(row["url"], row.get("extra")) for row in rows}) == 600
        assert either.redis_url or either.feed() == rows


def test_a_duplicate_page_gives_none_of_its_items(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                item = {"url": response.url, "title": response.css("h1::text").get()}
                yield from (dict(item) for _ in range(300))
    """)
    server = serve({"/": page("home", "/a", "/b"), "/a": page("a"), "/b": page("a")})
    either.run(server.url, CONCURRENT_ITEMS=2)
    assert either.titles() == ["a"] * 300 + ["home"] * 300
    assert len(either.table("duplicates")) == 1


def test_items_come_back_from_a_resume_as_what_they_were(serve, crawl):
    crawl.use_spider("""
        import dataclasses, datetime, decimal

        class Product(scrapy.Item):
            day = scrapy.Field(serializer=lambda day: day.strftime("%d.%m."))
            tags = scrapy.Field()

        @dataclasses.dataclass
        class Price:
            cents: decimal.Decimal
            def __post_init__(self):
                self.cents *= 100

        class Mine(SiteSpider):
            custom_settings = {"FEEDS": {
                "products.csv": {"format": "csv", "overwrite": True, "item_classes": [Product]},
                "prices.json": {"format": "json", "overwrite": True, "item_classes": [Price]},
            }}
            def parse(self, response):
                yield Product(day=datetime.date(2026, 1, 2), tags=("a", "b"))
                yield Price(decimal.Decimal("1.5"))
    """)
    server = serve({"/": page("home")})
    for _ in ("crawled", "read back"):
        crawl.run(server.url, feed=None)
        assert crawl.feed("products.csv") == [{"day": "02.01.", "tags": '["a", "b"]'}]
        assert crawl.feed("prices.json") == [{"cents": "150.0"}]
    assert crawl.table("pages") == [{"day": "2026-01-02", "tags": ["a", "b"]}, {"cents": "150.0"}]


def test_its_own_settings_and_arguments_apply(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            exclude = "/p/2"
            custom_settings = {"USER_AGENT": "mine/1", "LOG_LEVEL": "debug"}

            def __init__(self, shop, **kwargs):
                super().__init__(**kwargs)
                self.shop = shop.upper()

            @classmethod
            def from_crawler(cls, crawler, **kwargs):
                spider = super().from_crawler(crawler, **kwargs)
                spider.settings.set("ROBOTSTXT_OBEY", False, "spider")
                return spider

            def parse(self, response):
                yield {"title": response.css("h1::text").get(), "of": self.shop + self.colour}
    """)
    healthy = tree(3)
    server = serve(lambda hit: healthy(hit) or "User-agent: *\nDisallow: /")
    own = {"shop": "a", "colour": "red"}
    assert "DEBUG" in crawl.run(server.url, feed="%(shop)s.jsonl", **own).log
    assert crawl.feed("A.jsonl") == [{"title": title, "of": "Ared"} for title in TITLES[:2]]
    assert {hit.headers["User-Agent"] for hit in server.hits} == {"mine/1"}
    assert "Did you mean max_pages?" in crawl.run(server.url, max_page=1, code=2, **own).log
    as_site = ["crawl", "site", "-a", f"start_url={server.url}", "-a", "exclude=/p/2"]
    refused = Process([*as_site, "-s", f"JOBDIR={crawl.name}"], crawl.folder).result()
    assert "spider=mine" in checked(refused, 2).log


def test_start_urls_and_a_start_of_its_own(serve, crawl):
    server = serve({"/": page("home", "/a"), "/a": page("a"), "/hidden": page("hidden", "/a")})
    crawl.write(f"""
        class Mine(SiteSpider):
            start_urls = ["{server.url}", "{server.url}/hidden"]
            async def start(self):
                for url in self.start_urls:
                    yield Request(url, dont_filter=True)
    """)
    checked(Process(["runspider", "mine.py", "-O", "pages.jsonl"], crawl.folder).result())
    assert crawl.titles() == ["a", "hidden", "home"] and max(server.counts.values()) == 1


def test_it_may_ask_for_error_pages(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            handle_httpstatus_list = [404]
            def parse(self, response):
                yield {"title": f"{response.status} {response.css('h1::text').get()}"}
    """)
    server = serve({"/": page("home", "/gone"), "/gone": Reply(page("sorry"), 404)})
    crawl.run(server.url)
    assert crawl.titles() == ["200 home", "404 sorry"]
    assert crawl.verdicts(server.url)["/gone"] == ("broken", "http_error")


def test_closing_the_spider_keeps_the_page_and_can_be_resumed(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            async def parse(self, response):
                yield await super().parse(response)
                if response.meta["depth"] == 0:
                    raise CloseSpider("finished")
    """)
    server = serve(tree(300))
    assert "(finished) with work left" in crawl.run(server.url, code=3).log
    assert "State:    stopped" in crawl.command("status").out
    crawl.run(server.url)
    assert len(crawl.feed()) == 300 and server.counts["/"] == 1


def test_runspider_has_the_exit_codes_of_crawl(serve, crawl):
    crawl.use_spider("class Mine(SiteSpider): pass")
    assert "gave no page" in crawl.run(serve({}).url, code=1).log
    assert "max_pages must be" in crawl.run("site.test", max_pages="x", code=2).log
    crawl.write("class Mine(")
    assert "Cannot load mine.py" in crawl.run("site.test", code=2).log


def test_a_subclass_works_in_a_project_without_our_settings(serve, crawl, run_scrapy):
    crawl.write("class Mine(SiteSpider): pass")
    run_scrapy("runspider", "mine.py", "-a", f"start_url={serve(tree(7)).url}", "-O", "x.json")
    assert len(json.loads((crawl.folder / "x.json").read_text())) == 7


@pytest.mark.parametrize(
    "command", [["parse", "-c", "parse"], ["fetch"], ["shell", "-c", "spider"]]
)
def test_scrapys_debugging_commands_borrow_it_for_one_url(serve, crawl, command):
    crawl.write("class Mine(SiteSpider):\n    name = 'mine'")
    server, options = serve(tree(3)), ["--spider", "mine", "-s", "SPIDER_MODULES=mine"]
    out = checked(Process([*command, server.url, *options], crawl.folder).result()).out
    assert ("<Mine" if "shell" in command else "Page 0") in out and server.paths == ["/"]


def test_pages_that_differ_only_in_what_the_spider_reads_are_no_duplicates(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                data = response.css("script::text").get("")
                yield {"title": data, "url": response.url, "slug": response.url.split("/")[3]}
    """)
    data = {"/a": "[1]", "/copy": "[1]", "/b": "[2]"}
    site = {path: page("shop", body=f"<script>{text}</script>") for path, text in data.items()}
    crawl.run(serve({"/": page("home", *site), **site}).url)
    assert crawl.titles() == ["", "[1]", "[2]"]


def test_export_has_a_column_for_every_field_of_every_item(serve, crawl):
    crawl.use_spider("class Mine(SiteSpider):\n    def parse(*_): return [{'a': 1}, {'b': 2}]")
    crawl.run(serve(tree(1)).url)
    crawl.command("export", "pages", "-O", "all.csv")
    assert crawl.feed("all.csv") == [{"a": "1", "b": ""}, {"a": "", "b": "2"}]


def test_an_item_that_the_feed_cannot_take_is_named(serve, crawl):
    crawl.use_spider("class Mine(SiteSpider):\n    def parse(self, _): return {'n': range(2)}")
    assert "cannot take the item {'n': range(0, 2)}" in crawl.run(serve(tree(1)).url, code=1).log


def test_columns_that_its_parse_never_asks_for_are_named(serve, either):
    either.use_spider("class Mine(SiteSpider):\n    def parse(self, response): yield {'n': 1}")
    server, columns = serve(tree(3)), ["--content", "text", "--css-head", "h1::text"]
    for _ in range(2):
        log = either.run(server.url, *columns).log
        assert "(content, head) were not made" in log and "never matched" not in log
    rows = either.table("pages", *columns)
    assert sorted(row["head"] for row in rows) == TITLES[:3] and all(x["content"] for x in rows)


def test_a_selector_of_a_row_that_it_does_ask_for_may_never_match(serve, crawl):
    crawl.use_spider("class Mine(SiteSpider): pass")
    log = crawl.run(serve(tree(3)).url, css_x="blink").log
    assert "css_x=blink never matched" in log and "super().parse" not in log


@pytest.mark.process  # Scrapy warns that the attribute user_agent is deprecated
def test_an_argument_that_should_be_a_setting_is_named(serve, crawl):
    crawl.use_spider("class Mine(SiteSpider):\n    job = 'its own'")
    server = serve(tree(1))
    log = crawl.run(server.url, delay=1, job="a", user_agent="mine/1").log
    assert "delay has no effect on the crawl. Use -s DOWNLOAD_DELAY=..., or" in log
    assert log.count("has no effect") == 1
    assert {hit.headers["User-Agent"] for hit in server.hits} == {"mine/1"}
