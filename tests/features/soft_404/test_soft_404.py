"""URLs that do not exist and answer with no error, and real pages that look like them."""

from collections import defaultdict

import pytest

from fixtures.pages import page, prose
from fixtures.server import Reply, redirect

MISSING = "/sitecrawler-no-such-page"
NOT_FOUND = "<title>Page not found</title><h1>Sorry</h1><p>We have nothing at {}.</p>"
IN_FINNISH = "<title>Hupsis</title><h1>Hupsis</h1><p>Sivua {} ei ole.</p>"
PAYWALL = "<title>Subscribe</title><h1>Can't find it?</h1><p>Your plan was not found."
REAL = {
    "/about": page("About"),
    "/x1": page("Our team"),
    "/help/errors": page("What 404 Not Found means"),
}


def site(otherwise, *links, **more):
    pages = REAL | more.get("pages", {}) | {"/": page("Home", *REAL, *links)}
    return lambda hit: pages.get(hit.path) or otherwise(hit)


def faults(crawl, server, table):
    return {(row["url"].removeprefix(server.url), row["reason"]) for row in crawl.table(table)}


def kinds(crawl, server):
    found = defaultdict(set)
    for row in crawl.table("findings"):
        found[row["url"].removeprefix(server.url)].add(row["kind"])
    return found


def rows(crawl, server):
    return {row["url"].removeprefix(server.url) for row in crawl.feed()}


def test_a_link_that_is_redirected_to_an_error_page_is_broken_and_no_row(serve, either):
    def otherwise(hit):
        if hit.path.startswith("/404.aspx"):
            return NOT_FOUND.format("this address")
        return redirect(f"/404.aspx?path={hit.path}") if hit.path.endswith(".aspx") else None

    server = serve(site(otherwise, "/old.aspx", "/a/older.aspx"))
    either.run(server.url, fail_on="broken", code=4)
    assert faults(either, server, "broken") == {
        ("/old.aspx", "soft_404"),
        ("/a/older.aspx", "soft_404"),
    }
    assert rows(either, server) == {"/", *REAL} and kinds(either, server)["/old.aspx"] == {
        "soft_404"
    }
    assert server.counts[MISSING + ".aspx"] == 1


@pytest.mark.parametrize(("missing", "is_a_row"), [(NOT_FOUND, False), (IN_FINNISH, True)])
def test_a_page_like_a_missing_urls_is_broken_in_any_language(serve, crawl, missing, is_a_row):
    server = serve(site(lambda hit: missing.format(hit.path), "/gone"))
    crawl.run(server.url)
    assert faults(crawl, server, "broken") == {("/gone", "soft_404")}
    assert rows(crawl, server) == {"/", *REAL, *["/gone"] * is_a_row}


@pytest.mark.parametrize(("link", "is_a_row"), [("/shop/hat", False), ("/item?id=7", True)])
def test_only_one_section_may_give_soft_404s(serve, crawl, link, is_a_row):
    def otherwise(hit):
        return NOT_FOUND.format("all") if hit.path.startswith(("/shop/", "/item?")) else None

    server = serve(site(otherwise, link))
    crawl.run(server.url)
    assert faults(crawl, server, "broken") == {(link, "soft_404")}
    assert (link in rows(crawl, server)) == is_a_row


@pytest.mark.parametrize(
    "answer", [lambda: redirect("/", 301), lambda: page("Home", *REAL, "/gone", "/moved")]
)
def test_the_front_page_in_place_of_a_missing_one_is_only_a_doubt(serve, crawl, answer):
    server = serve(
        site(lambda hit: answer(), "/gone", "/moved", pages={"/moved": redirect("/about")})
    )
    crawl.run(server.url, fail_on="broken")
    assert faults(crawl, server, "unverified") == {("/gone", "soft_404")}
    assert "possible_soft_404" in kinds(crawl, server)["/gone"]
    assert rows(crawl, server) == {"/", *REAL}


def test_real_pages_that_look_like_one_keep_their_rows(serve, crawl):
    def template(text):
        return f"<title>404 Media</title><p>{prose('footer', 200)}</p><p>{text}</p>"

    def otherwise(hit):
        if hit.path.startswith("/7/"):  # the slug is ignored
            return page("Fix 404 Not Found")
        return template("There is no such page")

    pages = {"/a": template("Open on Mondays"), "/b": template("Closed in June")}
    server = serve(site(otherwise, "/7/fix", *pages, pages=pages))
    crawl.run(server.url)
    assert rows(crawl, server) == {"/", "/7/fix", *REAL, *pages}
    assert crawl.table("broken") == crawl.table("unverified") == []


def test_pages_that_differ_only_in_their_numbers_are_no_soft_404s(serve, crawl):
    def readings(hit):
        first = 404 if hit.path == "/rain/may" else len(hit.path)
        return "<title>Readings</title>" + "".join(f"<p>{first + day} mm" for day in range(9))

    server = serve(site(readings, "/rain/may"))
    crawl.run(server.url)
    assert "/rain/may" in rows(crawl, server) and crawl.table("broken") == []


def test_an_error_page_with_a_requests_id_is_broken_but_keeps_its_row(serve, crawl):
    server = serve(site(lambda hit: NOT_FOUND.format(f"request {len(server.hits)}"), "/gone"))
    crawl.run(server.url)
    assert faults(crawl, server, "broken") == {("/gone", "soft_404")}
    assert "/gone" in rows(crawl, server)


@pytest.mark.parametrize(
    ("prefix", "link"), [("/", "/blue-hat"), ("/en/shop/", "/en/shop/hat"), ("/item/9", "/item/99")]
)
def test_an_error_page_with_changing_text_is_known_by_its_headline(serve, crawl, prefix, link):
    def otherwise(hit):
        text = NOT_FOUND.format(prose(hit.path, 900))
        return text if hit.path.startswith(prefix) else None

    server = serve(site(otherwise, link))
    crawl.run(server.url)
    assert faults(crawl, server, "broken") == {(link, "soft_404")} and link in rows(crawl, server)


@pytest.mark.parametrize(
    "otherwise",
    [
        lambda hit: (
            "<title>Acme</title><a href=/>Home</a><div id=app></div><script src=/app.js></script>"
        ),
        lambda hit: page("Age") if hit.path.startswith("/age") else redirect("/age?to=" + hit.path),
        lambda hit: PAYWALL if hit.path.startswith("/news/") else None,
    ],
    ids=["shell", "gate", "paywall"],
)
def test_what_stands_before_any_url_breaks_no_link(serve, crawl, otherwise):
    server = serve(site(otherwise, "/news/a"))
    crawl.run(server.url)
    assert crawl.table("broken") == [] and len(rows(crawl, server)) == len(REAL) + 2


def test_a_site_whose_pages_show_their_names_is_not_asked(serve, crawl):
    server = serve({"/": page("Home", "/about-us"), "/about-us": page("About us | Shop")})
    crawl.run(server.url)
    assert MISSING not in server.counts


@pytest.mark.parametrize(
    ("options", "robots", "asked"),
    [
        ({}, "", [MISSING]),
        ({"folder": True}, "", ["/docs" + MISSING]),
        ({}, "User-agent: *\nDisallow: /\nAllow: /docs/$\nAllow: /docs/x", []),
        ({"max_pages": 50}, "", []),
        ({"SITECRAWLER_SOFT_404_ENABLED": False}, "", []),
    ],
)
def test_the_site_is_asked_once_and_only_where_it_may_be(serve, crawl, options, robots, asked):
    pages = {f"/docs/x{n}": page(prose(n, 2)) for n in range(5)}
    text = Reply(robots, headers={"Content-Type": "text/plain"})
    server = serve(pages | {"/docs/": page("Home", *pages), "/robots.txt": text})
    crawl.run(server.url + "/docs/", **options)
    assert [hit.path for hit in server.hits if MISSING in hit.path] == asked


def test_a_resume_with_the_check_off_gives_the_page_its_row(serve, crawl):
    server = serve(site(lambda hit: NOT_FOUND.format("all"), "/gone"))
    crawl.run(server.url)
    crawl.run(server.url, SITECRAWLER_SOFT_404_ENABLED=False)
    assert rows(crawl, server) == {"/", "/gone", *REAL}


def test_a_page_that_has_become_a_soft_404_is_removed(serve, nights):
    server = serve(site(lambda hit: NOT_FOUND.format("all"), "/p", pages={"/p": page("P")}))
    nights.crawl(server.url)
    server.site = site(lambda hit: NOT_FOUND.format("all"), "/p")
    nights.crawl(server.url)
    assert [(row["change"], row["severity"]) for row in nights.diff().values()] == [
        ("removed", "error")
    ]
