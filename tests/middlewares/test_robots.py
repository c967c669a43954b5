"""How a crawl fetches and obeys robots.txt."""

import pytest

from fixtures.pages import page
from fixtures.server import Reply, redirect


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


@pytest.mark.parametrize("status", [403, 404])
def test_a_missing_robots_txt_allows_all_whatever_its_encoding_claims(serve, crawl, status):
    missing = Reply("No such file", status, {"Content-Encoding": "gzip"})
    server = serve({"/": page("home"), "/robots.txt": missing})
    crawl.run(server.url, SITECRAWLER_OUTAGE_TIMEOUT=1)
    assert crawl.titles() == ["home"] and server.counts["/robots.txt"] == 1


def test_robots_txt_is_matched_byte_by_byte_and_by_the_products_name(serve, crawl):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: MyBot/1.0\nDisallow: /*?\nDisallow: /да"
    allowed, forbidden = ["/Who%3F", "/%ED%E5"], ["/a?b", "/%E4%E0"]
    site = {path: page(path) for path in allowed + forbidden}
    site |= {"/": page("home", *site), "/robots.txt": Reply(rules.encode("cp1251"))}
    server = serve(site)
    crawl.run(server.url, USER_AGENT="Mozilla/5.0 (X11) MyBot/1.0")
    assert sorted(server.paths) == sorted(["/", *allowed])


@pytest.mark.process
@pytest.mark.parametrize("status", [200, 404])
def test_robots_txt_may_have_a_wrong_length(serve, crawl, status):
    robots = Reply("User-agent: *\nDisallow: /no", status, {"Content-Length": 900})
    server = serve({"/": page("home", "/no"), "/no": page("no"), "/robots.txt": robots})
    crawl.run(server.url)
    assert crawl.titles() == ["home"] + ["no"] * (status == 404)
