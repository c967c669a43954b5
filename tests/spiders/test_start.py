"""A spider's own `start()`."""

import pytest

from fixtures.pages import page, tree, urlset
from fixtures.server import Reply, redirect


@pytest.mark.parametrize("error", ["ValueError", "Panic"])
def test_a_start_that_raises_fails_the_crawl(serve, crawl, error):
    crawl.use_spider(f"""
        class Mine(SiteSpider):
            async def start(self):
                yield Request(self.start_url)
                raise {error}
    """)
    assert "start() raised" in crawl.run_with_errors(serve(tree(3)).url, code=1).log


@pytest.mark.parametrize("then", ["pass", "yield response.follow('/a')"])
def test_start_may_sign_in_before_the_start_url_is_fetched(serve, either, then):
    either.use_spider(f"""
        class Mine(SiteSpider):
            async def start(self):
                yield Request(self.start_url + "/login", self.form)

            def form(self, response):
                yield Request(response.url, self.signed_in, "POST", body="password")

            def signed_in(self, response):
                {then}
    """)
    pages = {"/": page("home", "/a"), "/a": page("a", "/"), "/orphan": page("orphan")}
    pages |= {"/sitemap.xml": urlset(["/orphan"]), "/robots.txt": ""}

    def site(hit):
        if hit.path == "/login":
            return Reply(page("login"), headers={"Set-Cookie": "in=1" if hit.body else None})
        is_in = "Cookie" in hit.headers or hit.path == "/robots.txt"
        return pages[hit.path] if is_in else redirect("/login")

    either.run(serve(site).url)
    assert either.titles() == ["a", "home", "orphan"]


def test_start_may_give_the_start_url_its_arguments(serve, either):
    either.use_spider("""
        class Mine(SiteSpider):
            async def start(self):
                yield Request(self.start_url, cb_kwargs={"title": "root"})

            def parse(self, response, title="other"):
                yield {"title": title}
    """)
    either.run(serve(tree(2)).url)
    assert either.titles() == ["other", "root"]


def test_start_may_yield_in_another_order_at_a_resume(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            async def start(self):
                for path in self.paths:
                    yield Request(f"{self.start_url}/{path}", self.took, dont_filter=True)

            def parse(self, response):
                pass

            def took(self, response):
                yield {"title": response.url[-1]}
    """)
    server = serve(lambda hit: page("any"))
    for paths in ("abb", "bcba"):
        crawl.run(server.url, paths=paths)
    assert crawl.titles() == list("abbc")


def test_one_from_start_that_cannot_be_stored_fails_the_crawl(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            async def start(self):
                yield Request(self.start_url, lambda response: None)
    """)
    log = crawl.run_with_errors(serve(tree(1)).url, code=1).log
    assert "cannot be stored" in log.splitlines()[-1]
