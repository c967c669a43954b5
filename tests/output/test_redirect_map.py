import pytest

from fixtures.marks import exhaustive
from fixtures.pages import page
from fixtures.server import Reply, redirect
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.ledger.sqlite.archive import SqliteArchive
from sitecrawler.output.redirects import _works, mismatches
from sitecrawler.utils.url_keys import is_same_url

QUICK = {"SITECRAWLER_RETRY_DELAY": 0.01, "SITECRAWLER_BREAKER_COOLDOWN": 0.02}


def write_map(crawl, rows):
    (crawl.folder / "map.csv").write_text("old,new\n" + "".join(f"{a},{b}\n" for a, b in rows))
    return {"url_list": "map.csv", **QUICK}


def matches(crawl):
    return [row["matches"] for row in crawl.table("redirects") if row["expected"]]


@pytest.mark.parametrize(
    ("store", "follow"),
    [("crawl", "true"), ("shared", "false"), *exhaustive([("crawl", "false"), ("shared", "true")])],
)
def test_every_row_of_a_move_to_another_domain_gets_its_verdict(serve, request, store, follow):
    crawl = request.getfixturevalue(store)
    new = serve({path: page(path, "/never", "/two") for path in ("/one", "/two", "/caf%C3%A9")})
    new.site |= {
        "/through": redirect("/two", 301),
        "/members": Reply(status=401),
        "/a.pdf": Reply(b"%PDF", headers={"Content-Type": "application/pdf"}),
        "/robots.txt": "User-agent: *\nDisallow: /closed",
    }
    moved = ("/one", "/two", "/through", "/lost", "/caf%C3%A9", "/members", "/a.pdf", "/closed")
    old = serve({path: redirect(new.url + path, 301) for path in moved})
    old.site |= {
        "/twice": redirect("/two"),
        "/stays": page("stays"),
        "/loop": redirect("/loop"),
        "/robots.txt": "User-agent: *\nDisallow: /private",
    }
    rows = [
        ("/one", new.url + "/one#top", True),
        ("/one", new.url + "/two", False),
        ("/one", new.url + "/one/", False),
        ("/one?utm_source=x", new.url + "/one", False),
        ("/twice", new.url + "/two", True),
        ("/through", new.url + "/through", False),
        ("/lost", new.url + "/lost", False),
        ("/café", new.url + "/caf%c3%a9", True),
        ("/a.pdf", new.url + "/a.pdf", True),
        ("/stays", "/stays", True),
        ("/stays", new.url + "/one", False),
        ("/gone", "/gone", False),
        ("/loop", new.url + "/one", False),
        ("/private", new.url + "/one", None),
        ("/closed", new.url + "/closed", None),
        ("/members", new.url + "/members", None),
        ("/one", "to do", None),
        ("/retired", "", None),
    ]
    options = write_map(crawl, [(old.url + path, to) for path, to, _ in rows])
    log = crawl.run(None, "-H", "X-Key: k", follow=follow, **options).log
    table = crawl.table("redirects")
    assert [row["matches"] for row in table[: len(rows)]] == [row[2] for row in rows]
    assert not any(row["expected"] or row["url"] == old.url + "/one" for row in table[len(rows) :])
    assert list(table[4].items())[-2:] == [("expected", new.url + "/two"), ("matches", True)]
    assert (table[4]["final_url"], table[4]["hops"]) == (new.url + "/two", 2)
    line = "Redirects: 5 of 17 in the map match, 8 do not, 4 not checked (and 1 row with no new"
    assert line in log and line in crawl.command("status").out
    assert {"/one", "/one?utm_source=x"} <= set(old.counts) and "/private" not in old.counts
    assert not {"/never", "/closed", "/sitemap.xml"} & set(new.counts)
    assert not any("X-Key" in hit.headers for hit in new.hits)


@pytest.mark.parametrize("follow", ["true", "false"])
@pytest.mark.parametrize("status", [302, *exhaustive([301])])
def test_a_site_that_only_redirects_to_one_page_is_not_blocked(serve, crawl, follow, status):
    new = serve({"/": page("new", "/never")})
    old = serve(lambda hit: redirect(new.url + "/", status))
    options = write_map(crawl, [(path, new.url) for path in ["/", *map("/{}".format, range(30))]])
    log = crawl.run(old.url, follow=follow, fail_on="redirects,incomplete", **options).log
    assert "Redirects: 31 of 31 in the map match\n" in log and "Warning" not in log
    assert [row["matches"] for row in crawl.table("redirects")] == [True] * 31
    assert "/never" not in new.counts


@pytest.mark.parametrize("follow", ["true", "false"])
def test_an_end_that_a_link_met_first_is_asked_all_the_same(serve, crawl, follow):
    new = serve({"/a": page("a"), "/b": page("b")})
    old = serve({"/": page("home", new.url + "/a", "/hop"), "/hop": redirect(new.url + "/b")})
    options = write_map(crawl, [(old.url, "")]) | {"follow": follow}
    crawl.run(None, **options)
    assert not new.page_hits
    old.site |= {"/1": redirect(new.url + "/a", 301), "/2": redirect("/hop", 301)}
    write_map(
        crawl, [(old.url, ""), (old.url + "/1", new.url + "/a"), (old.url + "/2", new.url + "/b")]
    )
    crawl.run(None, **options)
    assert matches(crawl) == [True, True] and {"/a", "/b"} == set(new.paths)


def test_new_paths_belong_to_the_last_start_url(serve, crawl):
    new = serve({"/": page("home"), "/b": page("b")})
    old = serve({"/": redirect(new.url, 301), "/a": redirect(new.url + "/b", 301)})
    options = write_map(crawl, [("/", "/"), ("/a", "/b")]) | {"follow": "false"}
    crawl.run(None, old.url, new.url, **options)
    assert matches(crawl) == [True, True]
    (alone := crawl.another()).run(old.url, **options)
    assert matches(alone) == [False, False]


def test_fail_on_needs_each_row_to_match_and_a_resume_takes_a_corrected_map(serve, crawl):
    site = serve({"/a": redirect("/x", 301), "/b": redirect("/y", 301)})
    site.site |= {"/x": page("x"), "/y": page("y")}
    a, b, flags = site.url + "/a", site.url + "/b", {"follow": "false", "fail_on": "redirects"}
    log = crawl.run(
        None, code=4, max_pages=1, **flags, **write_map(crawl, [(a, "/x"), (b, "/x")])
    ).log
    assert matches(crawl) == [True, None] and f"Unchecked redirect: {b}" in log
    assert f"there is no answer from {b} (page_cap)" in log
    log = crawl.run(None, code=4, url_list="map.csv", **flags).log
    assert f"Wrong redirect: {b}\n    expected {site.url}/x\n    it ends at {site.url}/y" in log
    archive = SqliteArchive(str(crawl.folder / crawl.name))
    assert [row.url for row in mismatches(archive)] == [b]
    archive.close()
    requests = len(site.hits)
    crawl.run(None, **flags, **write_map(crawl, [(a, "/x"), (b, "/y")]))
    assert matches(crawl) == [True, True] and len(site.hits) == requests
    assert "needs a redirect map" in crawl.another().run(site.url, code=2, **flags).log


def test_a_crawl_of_the_old_urls_alone_resumes_with_their_map(serve, crawl):
    site = serve({"/a?y=1&x=2": redirect("/x", 301), "/b": redirect("/x", 301), "/x": page("x")})
    (crawl.folder / "map.csv").write_text(url := site.url + "/a?y=1&x=2")
    assert "Redirects:" not in crawl.run(None, url_list="map.csv").log
    crawl.run(None, **write_map(crawl, [(url, "/x")]))
    crawl.run(None, **write_map(crawl, [(url, "/x"), (site.url + "/b", "/x")]))
    assert [row["matches"] for row in crawl.table("redirects")] == [True, True]


def test_a_dead_end_is_asked_again_on_a_resume(serve, crawl):
    site = serve({"/a": redirect("/x", 301), "/b": redirect("/y", 301), "/c": page("c")})
    site.site |= {"/x": Reply(status=500), "/y": Reply(reset=True)}
    options = write_map(
        crawl, [(site.url + a, b) for a, b in [("/a", "/x"), ("/b", "/y"), ("/c", "")]]
    )
    crawl.run(None, code=5, **options)
    assert matches(crawl) == [False, None]
    site.site |= {"/x": page("x"), "/y": page("y")}
    crawl.run(None, **options)
    assert matches(crawl) == [True, True]


def test_a_killed_crawl_knows_what_it_has_not_checked(serve, crawl):
    site = serve(
        lambda hit: redirect(hit.path + "/", 301) if hit.path[-1].isdigit() else page(hit.path),
        stall_after=20,
    )
    options = write_map(crawl, [(f"{site.url}/{n}", f"/{n}/") for n in range(60)])
    process = crawl.start(None, follow="false", **options)
    with site.stalled():
        process.kill()
    process.result()
    assert False not in (found := matches(crawl)) and found.count(None) >= 50
    assert f"{found.count(None)} not checked" in crawl.command("status").out
    crawl.run(None, follow="false", **options)
    assert matches(crawl) == [True] * 60


def test_a_soft_404_does_not_work():
    assert _works(Entry("", "", Outcome.BROKEN, Reason.SOFT_404, facts={"status": 200})) is False


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("/a%2cb%7E?to=%2Fx+y", "/a,b~?to=/x%20y#top", True),
        ("/a?", "/a", True),
        ("/a%2Fb", "/a/b", False),
        ("/A", "/a", False),
        ("/a?utm_source=x", "/a", False),
        ("/a?x=1%26y=2", "/a?x=1&y=2", False),
    ],
)
def test_what_counts_as_the_expected_url(one, other, is_same):
    assert is_same_url("https://site.test" + one, "https://site.test" + other) is is_same
    assert not is_same_url("https://site.test" + one, "http://site.test" + one)
