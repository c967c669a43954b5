"""`diff` as the check before a launch: what search engines see, on a live site and on staging."""

import json

import pytest

from fixtures.marks import exhaustive
from fixtures.migration import Manual
from fixtures.pages import page, prose, urlset
from fixtures.server import Reply, redirect
from fixtures.services import DOCUMENTATION

PATHS = [f"/p{n}" for n in range(11)]


def site(head=lambda path: "", body=lambda path: "", title=lambda path: path):
    def html(path, *links):
        return page(path, *links, head=head(path), body=body(path)).replace(
            f"<title>{path}", f"<title>{title(path)}"
        )

    return {path: html(path) for path in PATHS} | {"/": html("/", *PATHS)}


class Launch:
    """A live site and a staging site, each on a host of its own."""

    def __init__(self, serve, nights):
        self.nights, self.live, self.staging = nights, serve(site()), serve(site())

    def crawl(self, code=0, **options):
        self.nights.crawl(self.live.url, **options)
        self.nights.crawl(self.staging.url, code=code, **options)
        return self

    def diff(self, *more, code=0):
        old, new = self.nights.crawls[-2:]
        return new.read("diff", old.name, new.name, *more, code=code)

    def rows(self, *more):
        rows = json.loads(self.diff("-O", "-:json", *more).out)
        return [row | {"url": "/" + row["url"].split("/", 3)[3]} for row in rows]

    def told(self, *more):
        return sorted((row["url"], *row["what"], row["severity"]) for row in self.rows(*more))


@pytest.fixture
def launch(serve, nights):
    return Launch(serve, nights)


@pytest.mark.parametrize(
    ("manual", "pattern"),
    [
        ("postgresql-doc-15", "tutorial-*.html"),
        *exhaustive([("postgresql-doc-15", "*.html"), ("python3.11-doc", "library/*.html")]),
    ],
)
def test_a_real_site_gives_its_twenty_regressions_and_no_other(launch, manual, pattern):
    root = DOCUMENTATION[manual]
    names = sorted(str(path.relative_to(root)) for path in root.glob(pattern))
    launch.live.site, launch.staging.site = Manual(root, names), Manual(root, names)
    assert launch.crawl().rows() == []
    assert "no difference" in launch.diff("--fail-on", "any").log
    planted = launch.staging.site.plant(launch.live.url)
    launch.nights.crawl(launch.staging.url)
    rows = launch.nights.diff(0, 2)
    assert {path: (row["what"], row["severity"]) for path, row in rows.items()} == planted
    assert len(planted) == 20
    severities = [row["severity"] for row in rows.values()]
    assert severities == sorted(severities)  # errors, and then warnings
    assert [rows["/old-0"][name] for name in ("before", "after")] == [f"301 to /{names[0]}", "404"]


def test_other_spellings_of_the_same_signals_are_no_change(launch):
    data = {"@type": "Product", "name": "Hat", "offers": [{"price": 1}, {"price": 2}]}
    turned = {"offers": [{"price": "2"}, {"price": 1}], "name": "Hat", "@type": ["Product"]}
    script = "<script type=application/ld+json>{}</script>".format
    launch.live.site = site(
        lambda path: (
            f"<meta name=robots content='noarchive, nosnippet'><link rel=canonical href={path}>"
            + script(json.dumps(data))
        )
    ) | {"/robots.txt": "User-agent: *\nDisallow: /a\nDisallow: /b"}
    launch.staging.site = site(
        lambda path: (
            "<meta name=robots content=INDEX,follow,nosnippet,noarchive>"
            f"<link rel=canonical href={launch.staging.url}{path}>"
            + script(json.dumps({"@graph": [turned]}, indent=2))
        )
    ) | {"/robots.txt": "# Staging\nuser-agent:*\ndisallow:/b\n\ndisallow: /a # old"}
    assert launch.crawl().rows() == []


@pytest.mark.parametrize("fields", [{}, {"fields": "all"}])
def test_a_change_that_every_page_has_is_told_once_beside_a_pages_own(launch, fields):
    def body(path):
        return "<p>This is a test system.</p>" + "<p>Sold out</p>" * (path == "/p1")

    launch.live.site = site(
        lambda path: f"<link rel=canonical href={path}>", title=lambda path: path + " | Old"
    )
    launch.staging.site = site(
        lambda path: "<meta name=robots content=noindex><link rel=canonical href=/>",
        body,
        lambda path: path + " | New",
    )
    rows = launch.crawl(**fields).rows()
    assert [(row["url"], row["what"], row["pages"]) for row in rows] == [
        ("/*", ["robots"], 12),
        ("/*", ["canonical"], 11),
        ("/*", ["title"], 12),
        ("/*", ["text"], 12),
        ("/p1", ["text"], 1),
    ]
    assert rows[-1]["after"] == "Sold out"
    assert "12 changed" in launch.diff("-O", "rows.csv").log
    assert {row["url"] for row in launch.rows("--each-page")} == {"/", *PATHS}


def test_a_change_on_half_of_the_pages_is_told_for_each(launch):
    launch.staging.site = site(lambda path: "<meta name=robots content=none>" * (path in PATHS[:6]))
    assert launch.crawl().told() == [(path, "robots", "error") for path in PATHS[:6]]


def test_what_names_the_old_host_is_a_change_even_if_it_did_so_before(launch):
    live = launch.live.url
    for server in (launch.live, launch.staging):
        server.site = site(
            lambda path: f"<link rel=canonical href={live}{path}>",
            lambda path: f"<a href={live}/p2>See</a>" * (path == "/p1"),
        )
        server.site["/p3"] += "<a href=/old>Old</a>"
        server.site |= {"/old": redirect(live + "/p2", 301), "/sitemap.xml": urlset([live + "/p2"])}
    assert launch.crawl().told() == [
        ("/*", "canonical", "error"),
        ("/old", "redirect", "error"),
        ("/p1", "links", "warning"),
        ("/sitemap.xml", "links", "warning"),
    ]


def test_a_moved_page_is_compared_with_its_successor(launch):
    def html(path, head=""):
        return page(path.removeprefix("/new"), head=f"<link rel=canonical href={path}>{head}")

    launch.live.site |= {path: html(path) for path in PATHS}
    launch.staging.site = launch.live.site | {
        **{path: redirect("/new" + path, 301) for path in PATHS[:3]},
        "/p3": redirect("/new/p3", 302),
        "/new/p0": html("/new/p0"),
        "/new/p1": html("/new/p1", "<meta name=robots content=noindex>"),
        "/new/p2": html("/p2"),
        "/new/p3": html("/new/p3"),
    }
    assert launch.crawl().told() == [
        ("/p0", "status", "notice"),
        ("/p1", "status", "robots", "error"),
        ("/p2", "status", "canonical", "error"),
        ("/p3", "redirect", "warning"),
    ]
    assert {row["change"] for row in launch.rows()} == {"moved"}


def test_a_pages_copy_does_not_repeat_its_change(launch):
    for server in (launch.live, launch.staging):
        server.site["/"] += "<a href=/p1/index.html>Again</a>"
        server.site["/p1"] += "<meta name=robots content=noindex>" * (server is launch.staging)
        server.site["/p1/index.html"] = server.site["/p1"]
    assert [row["what"] for row in launch.crawl().rows()] == [["robots"]]


def test_robots_txt_is_compared_even_if_staging_had_to_be_crawled_against_it(launch):
    launch.staging.site["/robots.txt"] = "User-agent: *\nDisallow: /"
    [row] = launch.crawl(ROBOTSTXT_OBEY=False).rows()
    assert (row["url"], row["severity"], row["pages"]) == ("/robots.txt", "error", 12)
    assert row["after"] == "Disallow: / (for *)"


def test_a_page_that_has_lost_its_text_is_a_warning_or_an_error(launch):
    launch.live.site["/p1"] += f"<p>{prose('more', 60)}</p>"
    launch.live.site["/p2"] += f"<p>{prose('more', 200)}</p>"
    assert launch.crawl().told() == [("/p1", "text", "warning"), ("/p2", "text", "error")]


def test_a_redirect_to_a_page_without_the_content_is_an_error_whatever_its_title(launch):
    launch.live.site = site(title=lambda path: "Acme")
    launch.staging.site = launch.live.site | {
        "/p0": redirect("/", 301),
        "/p1": redirect("/news", 301),
        "/p2": redirect("https://staging.example/p2", 301),
        "/p3": redirect("/rewritten", 301),
        "/news": page("News"),
        "/rewritten": launch.live.site["/p3"].replace(prose("/p3"), prose("anew")),
    }
    severities = {row["url"]: row["severity"] for row in launch.crawl().rows()}
    assert severities == {"/p0": "error", "/p1": "error", "/p2": "error", "/p3": "notice"}


def test_a_moved_page_whose_old_address_was_not_tried_signs_off_no_launch(launch):
    launch.staging.site["/new"] = launch.staging.site["/p1"]
    launch.staging.site["/"] = launch.staging.site["/"].replace('"/p1"', '"/new"')
    assert "old address of 1 moved page" in launch.crawl().diff("--fail-on", "error", code=5).log


def test_a_broken_link_is_new_only_on_the_pages_that_lacked_it(launch):
    launch.live.site["/p1"] += "<a href=/dead?v=1>Dead</a>"
    launch.staging.site["/p1"] += "<a href=/dead?v=2>Dead</a>"
    launch.staging.site["/p2"] += "<a href=/dead?v=1>Dead</a>"
    assert launch.crawl().told() == [("/p1", "links", "notice"), ("/p2", "text", "links", "error")]


def test_a_row_for_every_page_has_all_that_they_share(launch):
    def data(path):
        kind = "Product" if path == "/p5" else "WebPage"
        return f'<script type=application/ld+json>{{"@type": "{kind}"}}</script>'

    launch.live.site = site(data)
    launch.staging.site = site(
        body=lambda path: "<a href=/privacy></a>" + "<a href=/terms></a>" * (path != "/")
    )
    rows = {row["what"][0]: row for row in launch.crawl().rows() if row["severity"] == "error"}
    assert "/privacy" in rows["links"]["after"] and "/terms" in rows["links"]["after"]
    assert sorted(rows["structured_data"]["before"].split()) == ["Product", "WebPage"]


def test_another_host_in_place_of_the_sites_own_is_an_error_on_one_host_too(serve, nights):
    def pages(host):
        return site(body=lambda path: f"<a href={host}/p2>See</a>" * (path == "/p1")) | {
            "/sitemap.xml": urlset(host + path for path in PATHS)
        }

    server = serve({})
    server.site = pages(server.url)
    nights.crawl(server.url)
    server.site = pages("https://staging.example")
    server.site["/p3"] += "<a href=https://partner.example/p2>A partner</a>"
    nights.crawl(server.url)
    severities = {path: row["severity"] for path, row in nights.diff().items()}
    assert severities == {"/p1": "error", "/sitemap.xml": "error", "/p3": "notice"}


def test_lesser_losses_are_warnings(launch):
    for server, paths in ((launch.live, PATHS), (launch.staging, PATHS[:9])):
        server.site["/sitemap.xml"] = urlset(server.url + path for path in paths)
    launch.live.site["/p1"] += "<meta property=og:image content=https://cdn.example/a.png>"
    launch.live.site["/p2"] += "<a href=/p3>Next</a>"
    launch.staging.site["/p2"] += "<a rel=nofollow href=/p3>Next</a>"
    launch.staging.site["/"] = launch.staging.site["/"].replace('<a href="/p4">more</a>', "")
    assert [row for row in launch.crawl().told() if row[0] != "/"] == [
        ("/p1", "og", "warning"),
        ("/p2", "links", "warning"),
        ("/p4", "links", "warning"),
        ("/sitemap.xml", "links", "warning"),
    ]


def test_a_robots_txt_that_fails_is_an_error(launch):
    launch.staging.site["/robots.txt"] = Reply(status=500)
    told = launch.crawl(code=5, ROBOTSTXT_OBEY=False).told()
    assert told == [("/robots.txt", "robots.txt", "error")]


def test_fail_on_takes_a_severity_a_change_or_a_name(launch):
    launch.staging.site["/p1"] = page("/p1").replace("h1>", "h2>")
    launch.crawl()
    for value, code in {
        "error": 0,
        "broken": 0,
        "warning": 4,
        "any": 4,
        "removed,robots": 0,
        "h1": 4,
        "changed": 4,
    }.items():
        launch.diff("--fail-on", value, code=code)
    log = launch.diff("-O", "rows.csv", "--fail-on", "warning", code=4).log
    assert f"warning {launch.staging.url}/p1 h1" in log
    assert (launch.nights.folder / "rows.csv").exists()
    assert "Did you mean" in launch.diff("--fail-on", "eror", code=2).log
    assert "empty" in launch.diff("--fail-on", "", code=2).log


@pytest.mark.parametrize(
    ("edits", "options", "code"),
    [
        ({}, {"max_pages": 4}, 5),
        ({}, {"SITECRAWLER_STORE_HTML": False}, 5),
        ({"/p1": Reply(status=401)}, {}, 4),
    ],
)
def test_what_could_not_be_compared_signs_off_no_launch(launch, edits, options, code):
    launch.staging.site |= edits
    launch.nights.crawl(launch.live.url)
    launch.nights.crawl(launch.staging.url, **options)
    assert "No error" not in launch.diff("--fail-on", "error", code=code).log


def test_a_refresh_needs_no_column_to_show_a_new_noindex(serve, either_nights):
    server = serve(site())
    either_nights.crawl(server.url)
    server.site["/p1"] = Reply(server.site["/p1"], headers={"X-Robots-Tag": "noindex"})
    either_nights.refresh(server.url)
    assert {path: row["after"] for path, row in either_nights.diff().items()} == {"/p1": "noindex"}
