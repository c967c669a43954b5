"""Which pages go through the browser."""

import json

import pytest

from fixtures.apps import script, shell
from fixtures.marks import redis_is_exhaustive
from fixtures.pages import page, prose
from fixtures.services import DOCUMENTATION, Nginx

BANNER = "<script src=/site.js></script>"
_SITE_JS = """fetch('/ran?' + location.pathname);
    document.body.insertAdjacentHTML('beforeend',
        '<div>We use cookies. <a href=/terms>Terms</a></div>');
    if (window.reviews) reviews.innerHTML = reviews.dataset.html"""


def shop(articles, products, reviewed):
    """Every page has a banner. Products' reviews come by script, and only some have any."""

    def site(hit):
        path, number = hit.path, hit.path.rpartition("/")[2]
        if path == "/site.js":
            return script(_SITE_JS)
        if path in ("/", "/index.html"):
            links = [f"/article/{n}" for n in range(articles)]
            return page("Home", *links, "/product/0", "/index.html", body=BANNER)
        if path.startswith("/product/"):
            onward = [f"/product/{int(number) + 1}"] * (int(number) + 1 < products)
            review = f"<p>{prose('review' + number)} <a href=/author/{number}>by</a>"
            html = review if int(number) in reviewed else "<!-- -->"  # an empty value is a sign
            slot = f"<div id=reviews data-html='{html}'></div>"
            return page(path, *onward, body=slot + BANNER)
        return page(path, body=BANNER * ("article" in path)) if "." not in path else None

    return site


def rendered(server):
    return [path.partition("?")[2] for path in server.paths if path.startswith("/ran?")]


@redis_is_exhaustive
def test_a_kind_that_turns_out_to_need_it_is_gone_back_over(serve, either, browser):
    reviewed = {2, 6, 7}  # the first two samples have no review
    server = serve(shop(60, 8, reviewed))
    log = either.run(server.url, **browser).log
    pages = either.contents(server.url)
    assert {n for n in range(8) if prose(f"review{n}") in pages[f"/product/{n}"]} == reviewed
    assert {path for path in pages if "author" in path} == {f"/author/{n}" for n in reviewed}
    assert len(pages) == 1 + 60 + 8 + 3 + 1 and "/terms" in pages and "/index.html" not in pages
    assert sorted(either.table("pages"), key=json.dumps) == sorted(either.feed(), key=json.dumps)
    assert 2 <= sum("article" in path for path in rendered(server)) <= 12
    why = {row["url"].removeprefix(server.url): row["rendered"] for row in either.table("urls")}
    assert {path for path in why if why[path]} == set(rendered(server))
    assert (why["/product/2"], why["/"], why["/terms"]) == ("kind", "sample", "")
    assert f"Rendered: {len(rendered(server))} times" in log and "The crawl is complete" in log
    left = sum("article" in path and not why[path] for path in pages)
    assert f"Whatever scripts add to {left} other pages is unread" in log
    plain = next(path for path in pages if "article" in path and not why[path])
    assert "Rendered: no, as no sample" in either.command("explain", plain).out


def priced(price, count):
    """A chain of products, /p/0 onwards, whose prices a script writes."""
    code = "<p id=price></p><script>price.innerText = document.body.dataset.price</script>"
    return {
        f"/p/{n}": page(
            f"P{n}", f"/p/{min(n + 1, count - 1)}", body=f"<body data-price={price(n)}>{code}"
        )
        for n in range(count)
    }


def test_a_sample_that_seemed_to_show_nothing_is_gone_back_over_too(serve, crawl, browser):
    server = serve(priced(lambda n: "$9.99" if n < 3 else "$4.50", 4))
    crawl.run(server.url + "/p/0", **browser)
    assert ["$9.99" in text for _, text in sorted(crawl.contents(server.url).items())] == [
        *[True] * 3,
        False,
    ]


def test_what_a_selector_asks_for_counts_though_every_page_has_the_same(serve, crawl, browser):
    server = serve(priced(lambda n: "$9.99", 3))
    crawl.run(server.url + "/p/0", **browser, css_price="#price::text")
    assert [row["price"] for row in crawl.feed()] == ["$9.99"] * 3


@pytest.mark.exhaustive
def test_kinds_that_had_no_sample_are_owned_up_to(serve, crawl, browser):
    paths = [f"/{prose(str(n), 1).strip('.')}/info" for n in range(50)]
    site = {path: page(path, body="<script>idle = 1</script>") for path in paths}
    log = crawl.run(serve({**site, "/": page("Home", *paths)}).url, **browser).log
    left = sum(not row["rendered"] for row in crawl.table("urls") if "/info" in row["url"])
    assert left and f"No sample was left for the kinds of {left} pages" in log


def test_pages_that_could_not_wait_are_owned_up_to(serve, crawl, browser):
    server = serve(shop(0, 8, {2, 6, 7}))
    log = crawl.run(server.url, **browser, CLOSESPIDER_PAGECOUNT=1000).log
    assert "not complete" in log and "already in the feed" in log and "render=always" in log


def test_a_spider_that_finds_nothing_in_the_html_gets_the_page_again(serve, crawl, browser):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                for review in response.css("#reviews p::text").getall():
                    yield {"review": review.strip()}
    """)
    server = serve(shop(0, 8, {2, 6, 7}))
    crawl.run(server.url, **browser)
    assert {row["review"] for row in crawl.feed()} == {prose(f"review{n}") for n in (2, 6, 7)}
    assert crawl.verdicts(server.url)["/product/3"] == ("page", "no_item")


def test_always_renders_all_up_to_the_cap(serve, crawl, browser):
    server = serve(shop(20, 1, ()))
    crawl.run(server.url, "--render", "always", max_pages=4, content="html")
    assert [row["rendered"] for row in crawl.table("urls") if row["status"] == 200] == [
        "always"
    ] * 4
    assert all("We use cookies" in row["content"] or "terms" in row["url"] for row in crawl.feed())


def test_a_site_without_scripts_gives_the_same_rows_with_no_render(crawl, browser, tmp_path):
    def rows(name):
        return {row["url"]: row["content_hash"] for row in crawl.feed(name)}

    with Nginx(tmp_path, DOCUMENTATION["postgresql-doc-15"]) as nginx:
        crawl.typed(nginx.url, "--include", "/tutorial", "-O", "plain.jsonl")
        log = crawl.typed(nginx.url, "--include", "/tutorial", "--render").log
    assert rows("pages.jsonl") == rows("plain.jsonl") and len(crawl.feed()) > 20
    assert "Rendered: nothing" in log


@pytest.mark.exhaustive
def test_an_endless_list_of_routes_is_a_trap(serve, crawl, browser):
    code = """const n = +location.hash.split('=')[1] || 1; show(`<h1>Page ${n}</h1>
        <p>No results.</p><a href="#/list?page=${n + 1}">Next</a>`)"""
    server = serve({"/": shell(code)})
    assert "reached its end" in crawl.run(server.url, **browser).log
    assert len(server.paths) < 150 and [row["pattern"] for row in crawl.table("traps")]
