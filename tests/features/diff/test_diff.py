"""`diff` on crawls that know nothing of each other, and the report of a refresh."""

import shutil

import pytest
from selectolax.lexbor import LexborHTMLParser

from fixtures.editable import Shop
from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect


def test_two_hosts_are_compared_by_path_across_the_stores(serve, nights, redis_server):
    live, staging = Shop(is_live=True), Shop(is_live=True)
    servers = serve(live), serve(staging)
    for shop, server in zip((live, staging), servers, strict=True):
        shop.pages["/about"] += f"<p>See <a href={server.url}/item/7>{server.url}/item/7</a>"
    wanted = staging.edit() | {"/*": "changed"}  # the menu has a new link
    nights.redis_url = redis_server.url
    nights.crawl(servers[0].url, is_shared=False)
    nights.crawl(servers[1].url, code=5)
    # The page that kept failing might have had a link to them.
    assert nights.changes() == wanted | {"/item/1": "unchecked", "/item/3": "unchecked"} | {
        "/goods/3": "added"
    }
    del wanted["/item/4"]
    staging.pages["/item/4"] = staging.item(4)
    nights.crawl(servers[1].url)
    assert nights.changes(0, 2) == wanted and nights.changes(2, 2) == {}


SITE = {
    "/": page("Home", "/a", "/b"),
    "/a": page("A", "/a/1"),
    "/a/1": page("A1", "/a/2"),
    "/a/2": page("A2"),
    "/b": page("B"),
    "/listed": page("Listed"),
    "/sitemap.xml": urlset(["/listed"]),
}
BEHIND_A = ["/a", "/a/1", "/a/2"]
ALL = [*BEHIND_A, "/", "/b", "/listed"]


@pytest.mark.parametrize(
    ("edits", "options", "unreached"),
    [
        ({"/a": Reply(status=503)}, {"code": 5}, BEHIND_A),
        ({"/a": Reply(status=403)}, {}, BEHIND_A),
        ({"/a": redirect("/login"), "/login": page("Sign in")}, {}, BEHIND_A),
        ({"/a": ""}, {}, BEHIND_A),
        ({"/a": "<title>Just a moment...</title>Checking your browser"}, {"code": 5}, BEHIND_A),
        ({"/a": redirect("/wait"), "/wait": "<title>Down for maintenance</title>"}, {}, BEHIND_A),
        ({"/robots.txt": "User-agent: *\nDisallow: /a"}, {}, BEHIND_A),
        ({"/sitemap.xml": Reply(status=403)}, {}, ["/listed"]),
        ({}, {"max_pages": 3}, ["/a/1", "/a/2", "/listed"]),
        ({}, {"max_depth": 1}, ["/a/1", "/a/2", "/listed"]),
        ({}, {"exclude": "/a/1"}, ["/a/1", "/a/2"]),
        (dict.fromkeys(SITE), {"code": 1, "feed": None}, ALL),
    ],
)
def test_what_a_crawl_could_not_reach_is_never_removed(serve, nights, edits, options, unreached):
    server = serve(SITE)
    nights.crawl(server.url)
    server.site = SITE | edits
    nights.crawl(server.url, **options)
    block_pages = ("/login", "/wait")
    found = {path: change for path, change in nights.changes().items() if path not in block_pages}
    files = dict.fromkeys(edits.keys() & {"/robots.txt", "/sitemap.xml"}, "changed")
    assert found == dict.fromkeys(unreached, "unchecked") | (files if unreached != ALL else {})


def test_a_section_that_has_gone_is_removed_with_all_that_lay_behind_it(serve, nights):
    server = serve(SITE)
    nights.crawl(server.url)
    server.site = SITE | {"/a": Reply(status=410), "/sitemap.xml": urlset(["/b"])}
    nights.crawl(server.url)
    assert nights.changes() == dict.fromkeys([*BEHIND_A, "/listed"], "removed")


def test_which_of_two_copies_came_first_is_no_difference(serve, nights):
    pages = {"/a": page("A", "/a", "/b"), "/b": page("A", "/a", "/b")}
    server = serve(pages | {"/": redirect("/a")})
    assert list(nights.crawl(server.url).rows) == ["/a"]
    server.site["/"] = redirect("/b")
    assert list(nights.crawl(server.url).rows) == ["/b"]
    assert {path: row["what"] for path, row in nights.diff().items()} == {"/": ["redirect"]}


def test_the_report_of_a_refresh_shows_what_changed_without_the_earlier_crawl(serve, nights):
    shop = Shop()
    server = serve(shop)
    old = nights.crawl(server.url)
    wanted = shop.edit()
    shop.pages["/item/0"] += "&lt;script>alert(1)&lt;/script>"
    new = nights.refresh(server.url, code=5)
    shutil.rmtree(old.folder / old.name)
    new.command("report")
    report = LexborHTMLParser((new.folder / "report.html").read_text())
    shown = {
        row.css_first("a").text(): section.id.removesuffix("-pages")
        for section in report.css("section[id$=-pages]")
        for row in section.css("tbody tr")
    }
    assert shown == wanted
    assert "Price: $12.00\\n<script>alert(1)" in report.css_first("#changed-pages").text()
    assert report.css_first("#changes a[href='#moved-pages']").text() == "2 pages"
    assert "1 added, 2 changed" in new.command("status").out


def test_an_empty_diff_has_its_header_and_a_wrong_name_is_refused(serve, nights):
    crawl = nights.crawl(serve(Shop(1)).url)
    assert "3 unchanged" in crawl.typed("diff", crawl.name, crawl.name, "-O", "d.csv").log
    assert (crawl.folder / "d.csv").read_text("utf-8-sig").startswith("url,change,what,title,")
    assert "no crawl in nope" in crawl.typed("diff", crawl.name, "nope", "-O", "e.csv", code=2).log
    assert not (crawl.folder / "e.csv").exists()
