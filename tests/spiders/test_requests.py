"""A spider's own Requests."""

import threading

import pytest

from fixtures.commands import checked
from fixtures.pages import page, tree
from fixtures.server import Reply, redirect
from fixtures.traps import generate
from fixtures.waiting import wait_until

QUICK = {"SITECRAWLER_RETRY_DELAY": 0.01}


def as_json(text):
    return Reply(text, headers={"Content-Type": "application/json"})


def test_they_are_gated_redirected_retried_and_awaited(serve, either):
    other = serve({"/x": "elsewhere"})
    either.use_spider(f"""
        class Mine(SiteSpider):
            def parse(self, response):
                for url in ("/no", "{other.url}/x", "/skip", "/once", "/once", "/via", "/flaky"):
                    yield response.follow(url, self.took, cb_kwargs={{"asked": url}})
                yield response.follow("/to-no", self.took, cb_kwargs={{"asked": "/to-no"}})
                yield response.follow("/step/1", self.step)

            def took(self, response, asked):
                yield {{"title": f"{{asked}} {{response.json()}}"}}

            def step(self, response):
                number = response.json()
                yield {{"title": f"step {{number:02}}"}}
                if number < 20:
                    yield response.follow(f"/step/{{number + 1}}", self.step)
    """)
    server = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /no",
            "/": page("home", "/a"),
            "/a": page("a"),
            "/once": as_json("1"),
            "/via": redirect("/once"),
            "/to-no": redirect("/no/way"),
            "/flaky": lambda hit: as_json("3") if hit.nth == 3 else Reply(status=503),
            **{f"/step/{n}": as_json(str(n)) for n in range(1, 21)},
        }
    )
    either.run(server.url, exclude="skip", **QUICK)
    steps = [f"step {number:02}" for number in range(1, 21)]
    assert either.titles() == ["/flaky 3", "/once 1", "/via 1", *steps]
    assert not other.hits and {"/no", "/no/way", "/skip"}.isdisjoint(server.paths)
    assert (server.counts["/via"], server.counts["/once"]) == (1, 2)
    verdicts = either.verdicts(server.url)
    assert [verdicts[url] for url in ("/no", other.url + "/x", "/skip", "/step/20")] == [
        ("skipped", "robots"),
        ("skipped", "off_site"),
        ("skipped", "excluded"),
        ("callback", ""),
    ]
    assert f"GET {server.url}/step/3, for step" in either.command("explain", "/step/3").out


def test_a_post_with_its_data_survives_a_kill(serve, either):
    either.use_spider("""
        import datetime

        class Product(scrapy.Item):
            name = scrapy.Field()
            price = scrapy.Field()

        class Mine(SiteSpider):
            def parse(self, response):
                yield scrapy.http.JsonRequest(
                    response.urljoin("/price"),
                    self.price,
                    data={"id": "é"},
                    headers={"X-Token": "t"},
                    cookies={"a": "b"},
                    cb_kwargs={"product": Product(name="pen"), "pair": (1, b"\\xff")},
                    meta={**response.meta, "day": datetime.date(2026, 1, 2)},
                )

            def price(self, response, product, pair):
                assert pair == (1, b"\\xff") and response.meta["day"].month == 1
                assert isinstance(product, Product) and response.meta["depth"] == 1
                product["price"] = response.text
                yield product
    """)
    price = lambda hit: Reply("9", until=lambda: hit.nth > 1)  # noqa: E731
    server, options = serve({"/": page("home"), "/price": price}), {"SITECRAWLER_LEASE_TIMEOUT": 2}
    process = either.start(server.url, **options)
    wait_until(lambda: server.counts["/price"])
    wait_until(lambda: either.verdicts(server.url).get("/") == ("page", "no_item"))
    process.kill()
    either.run(server.url, **options)
    assert either.table("pages") == [{"name": "pen", "price": "9"}] and server.counts["/"] == 1
    hit = server.page_hits[-1]
    assert (hit.method, hit.body) == ("POST", b'{"id": "\\u00e9"}')
    assert (hit.headers["X-Token"], hit.headers["Cookie"]) == ("t", "a=b")


def test_a_post_is_redirected_as_a_browser_would(serve, crawl):
    other = serve({"/": "elsewhere"})
    crawl.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                for path in ("/form", "/see", "/again", "/away"):
                    for body in ("a=1", "a=2"):
                        yield Request(
                            response.urljoin(path), self.done, "POST", {"Authorization": "x"}, body,
                            meta={"allow_offsite": path == "/away"},
                        )

            def done(self, response):
                yield {"title": f"{response.meta['redirect_urls'][0][-4:]} {response.text}"}
    """)

    def echo(hit):
        return f"{hit.method} {hit.body.decode()}"

    site = {
        "/": page("home"),
        "/form": lambda hit: redirect("/form") if hit.body else echo(hit),
        "/see": redirect("/echo", 303),
        "/again": redirect("/echo", 307),
        "/away": redirect(other.url, 307),
        "/echo": echo,
    }
    crawl.run(serve(site).url)
    twice = ["/see GET ", "away elsewhere", "form GET "]
    assert crawl.titles() == sorted([*twice, *twice, "gain POST a=1", "gain POST a=2"])
    assert not [hit for hit in other.hits if "Authorization" in hit.headers]


def test_an_errback_gets_the_final_failure_and_retry_dead_replaces_its_items(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                for path in ("/gone", "/down", "/loop"):
                    yield response.follow(path, self.took, errback=self.failed)
                yield response.follow("/once", self.took, meta={"dont_retry": True})
                yield response.follow("/mine", self.took, meta={"handle_httpstatus_list": [404]})
                yield response.follow("/stay", self.took, meta={"handle_httpstatus_all": True})

            def took(self, response):
                yield {"title": f"{response.url[-5:]} {response.status}"}

            def failed(self, failure):
                yield {"title": f"{failure.request.url[-5:]} {failure.type.__name__}"}
    """)
    down = Reply(status=500)
    site = {"/": page("home"), "/loop": redirect("/loop"), "/stay": redirect("/")}
    server = serve(site | {"/down": down, "/once": down})
    either.run(server.url, **QUICK, code=5)
    others = ["/gone HttpError", "/loop IgnoreRequest", "/mine 404", "/stay 302"]
    assert either.titles() == ["/down HttpError", *others]
    assert (server.counts["/down"], server.counts["/once"]) == (5, 1)
    assert (server.url + "/gone", server.url + "/") in {
        (row["url"], row["source"]) for row in either.table("broken")
    }
    server.site["/down"] = "mended"
    either.run(server.url, retry_dead=True, code=5)
    assert sorted(row["title"] for row in either.table("pages")) == ["/down 200", *others]
    assert either.redis_url or either.titles() == ["/down 200", *others]


def test_a_request_for_parse_is_the_page_itself(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response, came_from="nowhere"):
                if response.url.endswith(".json"):
                    yield {"title": response.text}
                    return
                title = response.css("h1::text").get()
                yield {"title": f"{title} from {came_from}"}
                yield from response.follow_all(css="a", cb_kwargs={"came_from": title})
                yield response.follow("/data.json")
    """)
    site = {"/": page("home", "/a", "/"), "/a": page("a", "/b", "/"), "/b": page("b", "/a")}
    server = serve(site | {"/data.json": as_json("[]")})
    either.run(server.url)
    assert either.titles() == ["[]", "a from home", "b from a", "home from nowhere"]
    assert max(server.counts.values()) == 1


def test_following_every_link_does_not_undo_the_traps(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                yield from response.follow_all(css="a")
    """)
    site = generate("pagination_empty", 1000)
    assert "reached its end" in crawl.run(serve(site).url, max_pages=1000).log
    assert not site.missing


def test_dont_filter_repeats_a_request_but_a_resume_does_not(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            async def start(self):
                yield Request(self.start_url + "/api", self.took, "POST", dont_filter=True)

            def parse(self, response):
                yield response.follow("/api", self.took, dont_filter=True)

            def took(self, response):
                yield {"title": response.request.method}
    """)
    healthy = tree(4)
    server = serve(lambda hit: healthy(hit) or "answer")
    for _ in range(2):
        either.run(server.url)
        assert sorted(row["title"] for row in either.table("pages")) == ["GET"] * 4 + ["POST"]


def test_an_endless_chain_of_them_ends_at_the_cap(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                yield response.follow("/api", self.parse, dont_filter=True)
    """)
    server = serve(lambda hit: page("same"))
    assert "max_pages=12" in crawl.run(server.url, max_pages=12).log
    assert server.counts["/api"] == 11


@pytest.mark.parametrize("fault", ["callback=lambda response: None", "meta={'r': response}"])
def test_one_that_cannot_be_stored_makes_a_dead_letter_that_says_so(serve, crawl, fault):
    crawl.use_spider(f"""
        class Mine(SiteSpider):
            def parse(self, response):
                yield {{"url": response.url}}
                if response.url.endswith("/1"):
                    yield response.follow("/x", {fault})
    """)
    assert "cannot be stored" in crawl.run(serve(tree(7, fan=2)).url, code=5).log
    assert len(crawl.feed()) == 6 and len(crawl.table("dead")) == 1


def test_a_callback_that_is_gone_at_the_resume_makes_a_dead_letter(serve, crawl):
    spider = """
        class Mine(SiteSpider):
            def parse(self, response):
                yield response.follow("/x", self.{0})
            def {0}(self, response):
                yield dict(title="x")
    """
    server = serve({"/": page("home"), "/x": "x"})
    crawl.use_spider(spider.format("before"))
    crawl.run(server.url, max_pages=1)
    crawl.use_spider(spider.format("after"))
    assert "'before' not found" in crawl.run(server.url, code=5).log


def test_an_idle_handler_may_add_requests(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            @classmethod
            def from_crawler(cls, crawler, **kwargs):
                spider = super().from_crawler(crawler, **kwargs)
                crawler.signals.connect(spider.idle, signals.spider_idle)
                return spider

            def idle(self):
                self.crawler.engine.crawl(Request(self.start_url + "/last"))
    """)
    server = serve({"/": page("home", "/a"), "/a": page("a"), "/last": page("last")})
    either.run(server.url)
    assert server.paths == ["/", "/a", "/last"] and len(either.feed()) == 3


def test_get_retry_request_gives_up(serve, crawl):
    crawl.use_spider("""
        from scrapy.downloadermiddlewares.retry import get_retry_request

        class Mine(SiteSpider):
            def parse(self, response):
                yield get_retry_request(response.request, spider=self) or {"title": "gave up"}
    """)
    server = serve({"/": page("home")})
    crawl.run(server.url, RETRY_TIMES=3, max_pages=50)
    assert crawl.titles() == ["gave up"] and server.counts["/"] == 4


@pytest.mark.parametrize("options", [{}, {"next_selector": "a"}])
def test_a_row_that_goes_through_several_requests_is_no_duplicate_of_itself(serve, crawl, options):
    crawl.use_spider("""
        class Mine(SiteSpider):
            async def parse(self, response):
                row = await super().parse(response)
                for sku in "12":
                    url = response.url + "?sku=" + sku
                    yield Request(url, self.add, cb_kwargs={"row": row})

            def add(self, response, row):
                yield {**row, "title": row["title"] + response.text}
    """)
    home = page("home", "/copy")
    server = serve(lambda hit: hit.path[-1] if "sku" in hit.path else home)
    crawl.run(server.url, sitemaps=False, **options)
    assert crawl.titles() == ["home1", "home2"]
    assert [row["kind"] for row in crawl.table("duplicates")].count("exact") == 2


def test_it_gets_a_file_that_a_link_has_led_to_before_and_any_priority_works(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            def parse(self, response):
                if response.url.endswith(".json"):
                    yield {"title": response.text}
                elif response.url.endswith("/"):
                    yield response.follow("/late", self.late, priority=-(2**70))

            def late(self, response):
                yield response.follow("/d.json", priority=2**70)
    """)

    has_skipped = threading.Event()
    site = {"/": page("home", "/d.json"), "/d.json": as_json("[]")}
    server = serve(site | {"/late": Reply(until=has_skipped.is_set)})
    process = either.start(server.url)
    wait_until(lambda: server.counts["/d.json"])
    wait_until(lambda: either.verdicts(server.url).get("/d.json") == ("skipped", "not_html"))
    has_skipped.set()
    checked(process.result())
    assert either.titles() == ["[]"]
